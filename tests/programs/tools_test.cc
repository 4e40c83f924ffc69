// NVIDIA's debugging and profiling tools, on a program that is linked to our runtime, and on a
// default build under the shim.
#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

class Tool : public testing::TestWithParam<std::string> {
 protected:
  void Prepare(const std::string& tool) {
    SKIP_WITHOUT_GPU();
    if (Execute({tool, "--version"}).status != 0) GTEST_SKIP() << "It needs " << tool;
    ASSERT_TRUE(Nvcc(Words{"-g", "-G", "-arch=native", TestSource("overrun.cu"), "-o", app_} +
                     (IsLinked() ? LinkShared() : Words{})));
  }

  static bool IsLinked() { return GetParam() == "linked"; }
  static Outcome Start(const Words& command) {
    return Execute((IsLinked() ? Words{} : Words{kCommand, "run"}) + command, OnGpu());
  }

  TemporaryFolder folder_;
  std::string app_ = folder_ / "app";
};

TEST_P(Tool, ComputeSanitizerFindsAnOverrunAndNothingElse) {
  Prepare("compute-sanitizer");
  if (IsSkipped()) return;
  EXPECT_THAT(Start({"compute-sanitizer", "--leak-check=full", app_}).out,
              HasSubstr("ERROR SUMMARY: 0 errors"));
  EXPECT_THAT(Start({"compute-sanitizer", app_, "overrun"}).out,
              AllOf(HasSubstr("Invalid __global__ write of size 4"), HasSubstr("overrun.cu:2")));
}

TEST_P(Tool, CudaGdbStopsInAKernel) {
  Prepare("cuda-gdb");
  if (IsSkipped()) return;
  const Outcome outcome =
      Start({"cuda-gdb", "-batch", "-ex", "break store", "-ex", "run", "-ex", "print index", app_});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("store<<<(1,1,1),(1,1,1)>>>"), HasSubstr("$1 = 3")))
      << outcome;
}

TEST_P(Tool, NcuProfilesAKernel) {
  Prepare("ncu");
  if (IsSkipped()) return;
  const Outcome outcome =
      Start({"ncu", "--clock-control=none", "--metrics=smsp__inst_executed.sum", app_});
  if (outcome.out.find("ERR_NVGPUCTRPERM") != std::string::npos)
    GTEST_SKIP() << "It needs the counters.";
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("store(int *, int)"), HasSubstr("smsp__inst_executed.sum")))
      << outcome;
}

INSTANTIATE_TEST_SUITE_P(Program, Tool, testing::Values("linked", "shimmed"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace mycudart::test
