// Real faults, hangs and refusals.
#include <csignal>

#include "programs/debug.h"

namespace mycudart::test {
namespace {

using testing::ContainsRegex;

struct Plant {
  const char* name;
  int error;
  const char* headline;
  const char* kernel;
  const char* line;  // Its mark.
};
void PrintTo(const Plant& plant, std::ostream* out) { *out << plant.name; }

class FaultOnAGpu : public testing::TestWithParam<Plant>, protected InFolder {};

TEST_P(FaultOnAGpu, IsASuspectUnderRunAndIsNamedByDebug) {
  SKIP_WITHOUT_GPU();
  const Plant& plant = GetParam();
  const std::string error = std::to_string(plant.error) + "\n";
  for (const Words& environment : {Words{}, Words{"CUDA_LAUNCH_BLOCKING=1"}}) {
    const Outcome alone = RunThere({kFaultsDefault, plant.name}, environment);
    EXPECT_EQ(alone.out, (environment.empty() ? "" : "at the launch: ") + error);
    EXPECT_THAT(alone.err, plant.error == 710
                               ? testing::Matcher<std::string>(HasSubstr(Marked("check")))
                               : "");
  }
  for (const Words& command :
       {Words{kCommand, "run", "--fast", kFaultsDefault}, Words{kFaultsOurs}}) {
    const Outcome outcome = RunThere(command + Words{plant.name});
    EXPECT_EQ(outcome.out, error);
    EXPECT_THAT(outcome.err, HasSubstr(std::string("  ") + plant.kernel + "<<<"));
  }
  for (const char* program : {kFaultsDefault, kFaultsOurs}) {
    const Outcome outcome = RunThere({kCommand, "debug", program, plant.name});
    EXPECT_NE(outcome.status, 0);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(
        outcome.err,
        AllOf(HasSubstr(plant.headline), ContainsRegex("\n  at [^\n]*" + Marked(plant.line) + "\n"),
              ContainsRegex("launched from [^\n]*" + Marked(std::string("launch ") + plant.name))));
    std::cout << outcome.err;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Planted, FaultOnAGpu,
    testing::Values(
        Plant{"far_back", 700, "illegal address in scatter<float>, block (2,0,0)", "scatter<float>",
              "scatter"},
        Plant{"repeated", 700, "only this one has", "scatter<float>", "scatter"},
        Plant{"graph", 700, "in scatter<float>, kernel 2 of graph 1", "scatter<float>", "scatter"},
        Plant{"brief", 700, "illegal address in brief", "brief", "brief"},
        Plant{"aside", 700, "illegal address in brief", "brief", "brief"},
        Plant{"event", 700, "illegal address in brief", "brief", "brief"},
        Plant{"misaligned", 716, "misaligned address in scatter<float>", "scatter<float>",
              "scatter"},
        Plant{"assertion", 710, "failed assertion in check, block (0,0,0) thread (0,0,0)", "check",
              "check"},
        Plant{"trap", 719, "trap in trap", "trap", "trap"},
        Plant{"instruction", 715, "illegal instruction in barrier", "barrier", "barrier"}),
    testing::PrintToStringParamName());

struct PythonPlant {
  const char* name;
  const char* package;
  const char* kernel;
  const char* debug;
};
void PrintTo(const PythonPlant& plant, std::ostream* out) { *out << plant.name; }

class PythonFaultOnAGpu : public testing::TestWithParam<PythonPlant>, protected InFolder {};

TEST_P(PythonFaultOnAGpu, IsASuspectUnderRunAndIsNamedByDebug) {
  SKIP_WITHOUT_GPU();
  const PythonPlant& plant = GetParam();
  if (!Succeeds(
          {"python3", "-c",
           std::string("import importlib.util as u; assert u.find_spec('") + plant.package + "')"}))
    GTEST_SKIP() << "It needs " << plant.package;
  const Words python = {"python3", TestSource("framework_faults.py"), plant.name};
  const Words environment = {"XLA_PYTHON_CLIENT_PREALLOCATE=false"};
  const std::string line = Marked(std::string("launch ") + plant.name, "framework_faults.py");
  const std::string traced_line =
      "framework_faults.py\", line " + line.substr(line.find(':') + 1) + ",";
  // Which call meets the fault is a matter of timing.
  EXPECT_THAT(RunThere(python, environment).err, HasSubstr("Traceback"));
  EXPECT_THAT(RunThere(python, environment + Words{"CUDA_LAUNCH_BLOCKING=1"}).err,
              HasSubstr(traced_line));
  const Outcome run = RunThere(Words{kCommand, "run"} + python, environment);
  EXPECT_THAT(run.err, ContainsRegex(std::string("\n +[0-9]+  [^\n]*") + plant.kernel));
  const Outcome debug = RunThere(Words{kCommand, "debug"} + python, environment);
  EXPECT_NE(debug.status, 0);
  EXPECT_THAT(debug.err,
              AllOf(ContainsRegex(std::string("mycudart: [a-z ]* in [^\n]*") + plant.kernel),
                    ContainsRegex(plant.debug), HasSubstr(line)));
  std::cout << run.err << debug.err;
}

INSTANTIATE_TEST_SUITE_P(
    Planted, PythonFaultOnAGpu,
    testing::Values(PythonPlant{"torch_index", "torch", "index", "failed assertion"},
                    PythonPlant{"torch_graph", "torch", "index", "kernel 2 of graph 1"},
                    PythonPlant{"triton_store", "triton", "poke",
                                "\n  at [^\n]*framework_faults.py:"},
                    PythonPlant{"cupy_cublas", "cupy", "gemm", "illegal address"},
                    PythonPlant{"jax_pallas", "jax", "poke", "illegal address"}),
    testing::PrintToStringParamName());

// The driver gives up on its dump in about half of these runs.
TEST(AssertionOnAGpu, OfManyThreadsBehindOtherWorkIsNamedInEveryRun) {
  SKIP_WITHOUT_GPU();
  const InFolder there;
  for (int run = 0; run < 6; ++run) {
    const Outcome outcome =
        there.RunThere({kCommand, "debug", run % 2 == 0 ? kFaultsDefault : kFaultsOurs, "many"});
    EXPECT_EQ(outcome.status, 128 + SIGABRT);
    EXPECT_THAT(outcome.err, HasSubstr("Assertion `value > 0` failed"));
    EXPECT_THAT(
        outcome.err.substr(outcome.err.find("mycudart: ")),
        ContainsRegex("(failed assertion in check.*|not ended:\n +1  check<<<32, 128[^\n]*)" +
                      Marked("launch many")));
  }
}

// On a GPU that is shared, making the context can take as long as the timeout.
TEST(HangOnAGpu, IsReportedAndEndsByItselfOrAtTheTimeoutWithItsLineAlone) {
  SKIP_WITHOUT_GPU();
  const InFolder there;
  const auto waits = AllOf(HasSubstr("in cuCtxSynchronize for"), HasSubstr(Marked("wait")),
                           HasSubstr(Marked("launch hang")));
  const Outcome patient =
      there.RunThere({kCommand, "debug", "--hang-after", "3", kFaultsDefault, "hang"});
  EXPECT_EQ(patient.status, 0);
  EXPECT_EQ(patient.out, "0\n");
  EXPECT_THAT(patient.err, waits);
  const Outcome ended =
      there.RunThere({kCommand, "debug", "--timeout", "3", kFaultsDefault, "hang"});
  EXPECT_EQ(ended.status, 124);
  EXPECT_THAT(ended.err,
              AllOf(waits, HasSubstr("the GPU was stuck in stuck"), HasSubstr(Marked("stuck"))));
  std::cout << ended.err;
}

TEST(StackOnAGpu, AnOverflowIsNamedWithTheLimit) {
  SKIP_WITHOUT_GPU();
  EXPECT_THAT(
      InFolder().RunThere({kCommand, "debug", kFaultsDefault, "recursion"}).err,
      AllOf(HasSubstr("probably a stack overflow"), HasSubstr("cudaLimitStackSize is 1,024")));
}

TEST(StackOnAGpu, WhatTheDriverReservesIsCountedAndExplainsALaunchThatRunsOutAlone) {
  SKIP_WITHOUT_GPU();
  const auto explains = ContainsRegex("cannot launch hoard<125000>.* 500,000 bytes of stack x ");
  EXPECT_THAT(InFolder().RunThere({kCommand, "run", kFaultsDefault, "stacks"}).err, explains);
  const std::string report = InFolder().RunThere({kCommand, "debug", kFaultsOurs, "stacks"}).err;
  EXPECT_THAT(report,
              AllOf(explains, HasSubstr("out of memory in process"),
                    ContainsRegex("GiB  kernels' stacks, since [^\n]*" + Marked("launch stacks"))));
  std::cout << report;
}

using RefusalOnAGpu = testing::TestWithParam<const char*>;

TEST_P(RefusalOnAGpu, EachGetsNvidiasErrorAndOneLine) {
  SKIP_WITHOUT_GPU();
  const TemporaryFolder folder;
  ASSERT_TRUE(Nvcc(
      {"-arch=native", "-cudart", GetParam(), TestSource("refusals.cu"), "-o", folder / "app"}));
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"registers", "hungry<<<1, 1024, 0>>>: 1024 threads of "},
      {"bounds", "compiled for at most 64 threads"},
      {"shared", "Opt in to more"},
      {"grid", "65,535 in y and z"},
      {"cooperative", "exceed occupancy limit"},
      {"copy", "copy of 8,192 bytes overruns its destination, which has 4,096"},
      {"memset", "memset of 8,192 bytes overruns"},
      {"free", "8 bytes into an allocation"},
      {"event", "must have been recorded"},
      {"capture", "StreamSynchronize has broken a stream capture"},
      {"fork", "was forked after CUDA had started"},
      {"lazy", "loading release"}};
  Words command = {folder / "app"};
  for (const auto& [name, line] : mistakes) command.push_back(name);
  const Outcome outcome = Execute(Words{kCommand, "run"} + command, OnGpu());
  EXPECT_EQ(outcome.out, Execute(command, {LibraryPath({})}).out);
  for (const auto& [name, line] : mistakes) EXPECT_THAT(outcome.err, HasSubstr(line)) << name;
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), mistakes.size());
  std::cout << outcome.err;
}

TEST_P(RefusalOnAGpu, ASlowCompileNamesTheFile) {
  SKIP_WITHOUT_GPU();
  const TemporaryFolder folder;
  ASSERT_TRUE(Nvcc({"-gencode=arch=compute_75,code=compute_75", "-DSLOW_TO_COMPILE", "-cudart",
                    GetParam(), TestSource("refusals.cu"), "-o", folder / "app"}));
  EXPECT_THAT(
      Execute({kCommand, "run", folder / "app", "none"}, OnGpu() + Words{"CUDA_CACHE_DISABLE=1"})
          .err,
      testing::MatchesRegex(
          "mycudart: [0-9.]+s went into compiling PTX, because [^\n]*/app has no [^\n]*\n"));
}

TEST_P(RefusalOnAGpu, AddressSanitizersRemedyIsNamed) {
  SKIP_WITHOUT_GPU();
  const TemporaryFolder folder;
  ASSERT_TRUE(Nvcc({"-arch=native", "-Xcompiler=-fsanitize=address", "-cudart", GetParam(),
                    TestSource("refusals.cu"), "-o", folder / "app"}));
  const Words command = {kCommand, "run", folder / "app", "none"};
  EXPECT_THAT(Execute(command, OnGpu()).err,
              testing::MatchesRegex("mycudart: [^\n]*Set ASAN_OPTIONS=protect_shadow_gap=0\n"));
  EXPECT_EQ(
      Execute(command, OnGpu() + Words{"ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0"}).out,
      "none 0\n");
}

INSTANTIATE_TEST_SUITE_P(Runtime, RefusalOnAGpu, testing::Values("static", "shared"),
                         [](const auto& runtime) { return std::string(runtime.param); });

}  // namespace
}  // namespace mycudart::test
