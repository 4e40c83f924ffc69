// Whole programs on the CPU device. They have to print what they printed on a GPU.
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "programs/cpu.h"

namespace mycudart::test {
namespace {

std::string Recording(const std::string& name) {
  return ReadFile(Source("tests/recordings/programs/" + name + ".txt"));
}

struct RecordedBuild {
  std::string name, source, recording;
  Words flags;

  friend std::ostream& operator<<(std::ostream& stream, const RecordedBuild& build) {
    return stream << build.name;
  }
};

struct RecordedProgram : CpuDevice, testing::WithParamInterface<RecordedBuild> {
  static Words Arguments() {
    return Words{"--extended-lambda", TestSource("cpu/" + GetParam().source + ".cu")} +
           GetParam().flags;
  }
};

TEST_P(RecordedProgram, PrintsItsRecordingOnTheCpu) {
  ASSERT_TRUE(Build(Arguments()));
  const Outcome outcome = Command({"run", "--cpu", app_});
  EXPECT_EQ(outcome.out, Recording(GetParam().recording));
  EXPECT_EQ(outcome.err, "");

  // They do not free all their memory.
  const Outcome checked = Command({"debug", "--cpu", "--json", "-o", folder_ / "found", app_});
  EXPECT_EQ(checked.out, outcome.out);
  const nlohmann::json found = nlohmann::json::parse(ReadFile(folder_ / "found"))["reports"];
  for (const nlohmann::json& finding : found) EXPECT_EQ(finding["kind"], "leak") << finding;
  EXPECT_THAT(checked.err, HasSubstr("mycudart: the checks"));
  EXPECT_THAT(Command({"profile", "--cpu", app_}).out, testing::StartsWith(outcome.out));
}

TEST_P(RecordedProgram, PrintsItsRecordingOnAGpuWithNvidiasRuntime) {
  if (GpuArchitecture() != 90) GTEST_SKIP() << "It needs sm_90.";
  if (GetParam().name == "threads_debug")
    GTEST_SKIP() << "With -G, its cooperative kernel does not end on driver 580.";
  ASSERT_TRUE(Nvcc(Arguments() + Words{"-o", app_}));
  EXPECT_EQ(Execute({"timeout", "20", app_}).out, Recording(GetParam().recording));
}

INSTANTIATE_TEST_SUITE_P(
    Each, RecordedProgram,
    testing::Values(
        RecordedBuild{"threads", "threads", "threads", {}},
        RecordedBuild{"threads_debug", "threads", "threads", {"-arch=compute_90", "-G"}},
        RecordedBuild{"threads_rdc", "threads", "threads", {"-arch=sm_90", "-rdc=true"}},
        RecordedBuild{"numbers", "numbers", "numbers", {"-arch=compute_90"}},
        RecordedBuild{"numbers_debug", "numbers", "numbers.G", {"-arch=compute_90", "-G"}},
        RecordedBuild{"textures", "textures", "textures", {"-arch=compute_90"}},
        RecordedBuild{"algorithms", "algorithms", "algorithms", {"-arch=compute_90"}}),
    testing::PrintToStringParamName());

// Only linked, through the shim, and under --fast.
struct EachWay : CpuDevice, testing::WithParamInterface<std::string> {
  Outcome Start(const Words& program) const {
    const Words flags = GetParam() == "linked" ? Words{"--no-shim"}
                        : GetParam() == "fast" ? Words{"--fast"}
                                               : Words{};
    return Command(Words{"run", "--cpu"} + flags + program);
  }
};

TEST_P(EachWay, TheSamplesAreRight) {
  for (const std::string sample : {"vector_add", "variables", "streams"}) {
    const Outcome outcome = Start({MYCUDART_BUILD_DIR "/samples/" + sample});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("right")) << sample;
  }
  EXPECT_THAT(Start({MYCUDART_BUILD_DIR "/samples/nested"}).err,
              HasSubstr("fill_table cannot run on the CPU device: it needs dynamic parallelism"));
}

TEST_P(EachWay, RandomProgramsWithSeveralThreadsGiveTheGpusBytes) {
  std::istringstream recording(Recording("random"));
  int runs = 0;
  for (std::string scenario, seed, digest; recording >> scenario >> seed >> digest; ++runs) {
    // That one moves gigabytes, in copies that only --fast does differently.
    if (scenario == "shared" && GetParam() != "fast") continue;
    EXPECT_THAT(Start({MYCUDART_BUILD_DIR "/tests/batched", scenario, seed}).out,
                testing::StartsWith(digest + "\n"))
        << scenario << " " << seed;
  }
  EXPECT_EQ(runs, 5);
}

INSTANTIATE_TEST_SUITE_P(OnTheCpu, EachWay, testing::Values("linked", "shim", "fast"),
                         [](const auto& test) { return test.param; });

TEST_F(CpuDevice, EachMistakeGetsTheGpusErrorAndItsKernelThreadAndLine) {
  const std::string source = TestSource("cpu/mistakes.cu");
  ASSERT_TRUE(Build({"-arch=compute_90", "-lineinfo", source}));
  const auto at = [text = ReadFile(source)](const char* kernel, const std::string& mark) {
    const std::string_view before(text.data(), text.find("// line: " + mark));
    return Concat("\n  in ", kernel, " at .*mistakes.cu:", std::ranges::count(before, '\n') + 1,
                  "\n");
  };
  const std::string writer = R"(
  by thread \(5, 0, 0\) of block \(1, 0, 0\))" +
                             at("Write", "write");
  const struct {
    const char* name;
    const char* error;
    std::string report;
  } mistakes[] = {
      {"past-the-end", "IllegalAddress",
       "a write of 4 bytes at .* is at offset 400 of an allocation of 400 bytes" + writer},
      {"freed", "IllegalAddress", "it may have been freed" + writer},
      {"null", "IllegalAddress", "follows a null pointer" + writer},
      {"host", "IllegalAddress", "it may be the host's memory" + writer},
      {"misaligned", "MisalignedAddress", "is not aligned to its size" + writer},
      {"shared", "IllegalAddress",
       "offset 128 is outside the 128 bytes of the block's shared memory.*31, 0, 0.*" +
           at("ReadShared", "shared")},
      {"before-shared", "IllegalAddress",
       "offset -4 is outside the 128 bytes.*" + at("ReadShared", "shared")},
      {"local", "IllegalAddress",
       "offset 32 is outside the 32 bytes of the thread's local memory.*" +
           at("ReadLocal", "local")},
      {"assert", "Assert",
       R"(thread: \[7,0,0\] Assertion `threadIdx.x != index` failed.*in Assert)"},
      {"trap", "LaunchFailure", "a trap was reached.*in Trap"},
      {"deadlock", "LaunchFailure", "can never end.*in Deadlock"},
      {"recursion", "IllegalAddress", "nested more than 10,000 deep.*in Descend.*in Recurse"}};
  for (const auto& [name, error, report] : mistakes) {
    const Outcome outcome = Command({"run", "--cpu", app_, name});
    EXPECT_EQ(outcome.out,
              Concat("cudaSuccess cudaError", error, ", then cudaError", error, ", host 0\n"))
        << name;
    EXPECT_THAT(outcome.err, AllOf(testing::ContainsRegex(report), Not(HasSubstr("suspects"))))
        << name;
  }

  const Outcome refused = Command({"run", "--cpu", app_, "clusters"});
  EXPECT_EQ(refused.out, "cudaErrorNotSupported cudaSuccess, then cudaSuccess, host 0\n");
  EXPECT_EQ(refused.err,
            "mycudart: InClusters cannot run on the CPU device: it needs clusters of blocks\n");

  // Of the module's eight kernels, this launches one.
  const std::string calls = Command({"run", "--cpu", app_, "none"}, {"MYCUDART_DRYRUN_LOG=1"}).err;
  EXPECT_THAT(calls, HasSubstr("(compiled) _Z5WritePii<<<"));
  EXPECT_EQ(calls.find("(compiled)"), calls.rfind("(compiled)"));
}

// A package, and the scenario of packages.py that uses it.
struct PythonPackage : CpuDevice, testing::WithParamInterface<std::string> {};

TEST_P(PythonPackage, RunsAKernelOnTheCpu) {
  const Outcome outcome =
      Command({"run", "--cpu", "python3", TestSource("cpu/packages.py"), GetParam()});
  if (outcome.err.find("ModuleNotFoundError") != std::string::npos)
    GTEST_SKIP() << "It needs " << GetParam();
  EXPECT_EQ(outcome.out, "right\n") << outcome;
}

INSTANTIATE_TEST_SUITE_P(Each, PythonPackage, testing::Values("triton", "cuda_core", "numba"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace mycudart::test
