// mycudart run --fast and --batch, on whole programs.
#include <fstream>

#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

constexpr const char* kBatched = MYCUDART_BUILD_DIR "/tests/batched";

// So that the counts do not depend on how busy the machine is.
constexpr const char* kPatient = "MYCUDART_BATCH_WAIT_US=60000000";

Outcome Batched(const Words& command, const Words& environment) {
  return Execute(Words{kCommand, "run", "--batch"} + command, environment);
}

Outcome Fast(const Words& command, const Words& environment) {
  return Execute(Words{kCommand, "run", "--fast"} + command, environment);
}

Words QuietDryRun() { return OnDryRun() + Words{"MYCUDART_DRYRUN_LOG=0", kPatient}; }

TEST(Batching, HoldsTheLaunchesOfAProgramThatOnlyUsesTheRuntime) {
  const Outcome outcome = Batched({kBatched, "loop"}, QuietDryRun());
  EXPECT_THAT(outcome.out, EndsWith("\n999 848\n"));
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(Execute({kCommand, "run", kBatched, "loop"}, QuietDryRun()).out, EndsWith("\n0 0\n"));
}

TEST(Batching, SubmitsWhatIsHeldAtExit) {
  EXPECT_EQ(Batched({kBatched, "exit"}, QuietDryRun() + Words{"MYCUDART_LOG=info"}).err,
            "mycudart: 999 launches were held, and 848 of them ran in graphs\n");
}

TEST(Batching, WithoutTheShimTurnsItselfOffWithOneLineIfALibraryCouldReachTheDriver) {
  const TemporaryFolder folder;
  for (const std::string import : {"dlopen", "cuLaunchKernel", "cudaGetDriverEntryPoint"}) {
    std::ofstream(folder / "user.c")
        << "void " << import << "(void); void use(void) { " << import << "(); }";
    ASSERT_TRUE(
        Succeeds({"cc", "-shared", "-fPIC", "-w", folder / "user.c", "-o", folder / "libuser.so"}));
    const Words environment = OnDryRun({kLibraries, folder / ""}) +
                              Words{"MYCUDART_DRYRUN_LOG=0", "LD_PRELOAD=libuser.so", kPatient};
    const Outcome shimmed = Batched({kBatched, "loop"}, environment);
    EXPECT_THAT(shimmed.out, EndsWith("\n999 848\n"));
    EXPECT_EQ(shimmed.err, "");
    const Outcome outcome = Batched({"--no-shim", kBatched, "loop"}, environment);
    EXPECT_THAT(outcome.out, EndsWith("\n0 0\n"));
    EXPECT_THAT(outcome.err, AllOf(StartsWith("mycudart: batching is off, because "),
                                   HasSubstr("libuser.so imports " + import)));
    EXPECT_EQ(outcome.err.find("-DNVTX_DISABLE") != std::string::npos, import == "dlopen");
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1);
    EXPECT_THAT(Batched({"--no-shim", kBatched, "scope"}, environment).out,
                EndsWith("\n999 848\n"));
  }
}

TEST(Batching, SaysWhyItIsOffForOtherReasons) {
  const TemporaryFolder folder;
  const auto complaint = [&](const std::string& setting) {
    const Outcome outcome =
        Execute({kCommand, "run", kBatched, "loop"},
                QuietDryRun() + Words{"MYCUDART_BATCH=True", setting,
                                      "MYCUDART_TRACE_OUTPUT=" + folder / "run.trace"});
    EXPECT_THAT(outcome.out, EndsWith("\n0 0\n"));
    return outcome.err;
  };
  EXPECT_THAT(complaint("CUDA_LAUNCH_BLOCKING=1"), HasSubstr("off, because CUDA_LAUNCH_BLOCKING"));
  EXPECT_THAT(complaint("MYCUDART_TRACE=gpu-time"), HasSubstr("off, because a trace"));
  EXPECT_THAT(complaint("MYCUDART_BATCH=2"),
              HasSubstr("MYCUDART_BATCH is \"2\", but must be 0, 1 or force"));
}

TEST(Batching, NeverReplaysAKernelThatLaunchesOthers) {
  const TemporaryFolder folder;
  ASSERT_TRUE(Nvcc({"-rdc=true", "-arch=sm_90", "-cudart=shared", TestSource("parent_loop.cu"),
                    "-o", folder / "app"}));
  EXPECT_EQ(Batched({folder / "app"}, QuietDryRun() + Words{"MYCUDART_LOG=info"}).err,
            "mycudart: 999 launches were held, and 0 of them ran in graphs\n");
}

TEST(Fast, SaysWhatItDidUnlessItIsSilenced) {
  const Outcome outcome = Fast({kBatched, "loop"}, QuietDryRun());
  EXPECT_THAT(outcome.err,
              testing::MatchesRegex(
                  "mycudart: queued 999 of 1,000 launches, replayed 848 of those in graphs, and "
                  "staged 0 copies\n"
                  "mycudart: 1 not queued because they were the first of their kernel and shape; "
                  "1 wait for the queue, most by cuCtxSynchronize\n"));
  EXPECT_EQ(Fast({kBatched, "loop"}, QuietDryRun() + Words{"MYCUDART_LOG=off"}).err, "");
  EXPECT_EQ(Fast({"true"}, QuietDryRun()).err, "");
}

TEST(Fast, SaysWhyItQueuedNothing) {
  const Words dry_run = OnDryRun() + Words{"MYCUDART_DRYRUN_LOG=0"};
  const std::string cpu = std::to_string(sched_getcpu());
  EXPECT_THAT(Fast({"taskset", "-c", cpu, kBatched, "loop"}, dry_run).err,
              AllOf(HasSubstr("queued 0 of 1,000"), HasSubstr("the program has only one CPU")));
  EXPECT_EQ(Fast({kBatched, "loop"}, dry_run + Words{"CUDA_LAUNCH_BLOCKING=1"}).err,
            "mycudart: --fast is off, because CUDA_LAUNCH_BLOCKING is set\n");
  EXPECT_THAT(Execute({kCommand, "run", kBatched, "loop"}, dry_run + Words{"MYCUDART_FAST=2"}).err,
              HasSubstr("MYCUDART_FAST is \"2\", but must be 0 or 1"));
}

TEST(Fast, ATraceShowsTheProgramsOwnLaunches) {
  const Outcome plain = Execute({kCommand, "trace", kBatched, "loop"}, QuietDryRun());
  const Outcome fast = Execute({kCommand, "trace", "--fast", kBatched, "loop"}, QuietDryRun());
  EXPECT_THAT(fast.out, EndsWith("\n999 848\n"));
  EXPECT_EQ(Lines(fast.err).size(), 1000);
  EXPECT_EQ(Lines(fast.err), Lines(plain.err));
}

class BatchingOnAGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (GpuArchitecture() < 90) GTEST_SKIP() << "It needs a GPU with clusters.";
  }
};

TEST_F(BatchingOnAGpu, RandomProgramsGiveTheSameBytes) {
  for (const char* seed : {"1", "2", "3", "4"}) {
    const Words command = {kBatched, "random", seed};
    const std::string expected = Execute(command, OnGpu()).out;
    ASSERT_THAT(expected, testing::MatchesRegex("[0-9]+\n"));
    EXPECT_EQ(Execute(Words{kCommand, "run"} + command).out, expected + "0 0\n");
    for (const Words& wait : {Words{}, Words{kPatient}}) {
      const Outcome outcome = Batched(command, wait);
      ASSERT_THAT(outcome.out, StartsWith(expected)) << "seed " << seed;
      EXPECT_EQ(WithoutRefusals(outcome.err), "");
      const int replayed = std::stoi(outcome.out.substr(outcome.out.rfind(' ')));
      EXPECT_GT(replayed, wait.empty() ? 0 : 10'000);
      std::cout << "Seed " << seed
                << ", held and replayed: " << outcome.out.substr(expected.size());
    }
  }
}

// A scenario and a seed.
class FastOnAGpu : public BatchingOnAGpu,
                   public testing::WithParamInterface<std::tuple<std::string, std::string>> {};

TEST_P(FastOnAGpu, RandomProgramsWithCublasAndDriverCallsGiveTheSameBytes) {
  const auto& [scenario, seed] = GetParam();
  const Words command = {kBatched, scenario, seed};
  const Words foreign = {"LD_PRELOAD=" MYCUDART_BUILD_DIR "/tests/libforeign_work.so",
                         "MYCUDART_COPY_THREADS=3"};
  const Outcome alone = Execute(command, OnGpu() + foreign);
  if (alone.status == 3) GTEST_SKIP() << "It needs cuBLAS.";
  ASSERT_THAT(alone.out, testing::MatchesRegex("[0-9]+\n"));
  EXPECT_THAT(Execute(Words{kCommand, "run"} + command, foreign).out, StartsWith(alone.out));
  EXPECT_THAT(Fast(command, foreign).out, StartsWith(alone.out));
  const Outcome always = Fast(command, foreign + Words{"MYCUDART_BATCH_WAIT_US=2000"});
  ASSERT_THAT(always.out, StartsWith(alone.out)) << always;
  std::istringstream counts(always.out.substr(alone.out.size()));
  int queued = 0;
  int replayed = 0;
  counts >> queued >> replayed;
  EXPECT_GT(queued, scenario == "shared" ? 300 : 20'000) << always;
  EXPECT_GE(replayed, scenario == "shared" ? 0 : 5000) << always;
  if (scenario == "shared") {
    EXPECT_THAT(WithoutRefusals(always.err), testing::ContainsRegex("^[1-9][0-9]+ staged\n"));
  }
  std::cout << always.err;
}

INSTANTIATE_TEST_SUITE_P(Seeded, FastOnAGpu,
                         testing::Combine(testing::Values("random", "shared"),
                                          testing::Values("1", "2", "3")),
                         [](const auto& test) {
                           return std::get<0>(test.param) + std::get<1>(test.param);
                         });

TEST_F(BatchingOnAGpu, GraphsFollowTheStackLimit) {
  EXPECT_EQ(Batched({kBatched, "recurse"}, {kPatient}).out, "52000\n1998 1696\n");
}

// Of a static runtime's kernels, the queue cannot tell that they launch others.
TEST_F(BatchingOnAGpu, KernelsThatLaunchOthersKeepTheirOrder) {
  const TemporaryFolder folder;
  const std::string app = folder / "app";
  ASSERT_TRUE(Nvcc({"-rdc=true", "-arch=native", TestSource("parent_loop.cu"), "-o", app}));
  const Outcome outcome = Fast({app}, {kPatient});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, Execute({app}).out);
  EXPECT_THAT(outcome.err, HasSubstr("queued 999 "));
  std::cout << outcome.err;
}

TEST_F(BatchingOnAGpu, AHostThatPollsMappedMemoryMakesProgress) {
  EXPECT_THAT(Batched({kBatched, "poll"}, {}).out,
              AllOf(StartsWith("1000\n"), Not(HasSubstr("\n0 "))));
  EXPECT_THAT(Batched({kBatched, "poll"}, {"MYCUDART_BATCH_WAIT_US=500000"}).out,
              StartsWith("1000\n999 "));
}

TEST_F(BatchingOnAGpu, AKernelCanPrint) {
  EXPECT_EQ(Batched({kBatched, "print"}, {kPatient}).out, "printed 0\n999 0\n");
}

TEST_F(BatchingOnAGpu, AGridThatDoesNotSuitItsClustersFailsAtItsOwnCall) {
  const std::string expected = Execute({kBatched, "clusters"}, OnGpu()).out;
  EXPECT_THAT(expected, AllOf(StartsWith("cudaError"), EndsWith(" 1998\n")));
  EXPECT_EQ(Batched({kBatched, "clusters"}, {kPatient}).out, expected + "998 848\n");
}

TEST_F(BatchingOnAGpu, AScopeBatchesOnOurRuntimeAndDoesNothingOnNvidias) {
  EXPECT_EQ(Execute({kCommand, "run", kBatched, "scope"}, {kPatient}).out, "1000\n999 848\n");
  EXPECT_EQ(Execute({kBatched, "scope"}, OnGpu()).out, "1000\n");
}

}  // namespace
}  // namespace mycudart::test
