// NVIDIA's debugging and profiling tools, on a program that is linked to our runtime.
#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

class Tool : public testing::Test {
 protected:
  void Prepare(const std::string& tool) {
    SKIP_WITHOUT_GPU();
    if (Execute({tool, "--version"}).status != 0) GTEST_SKIP() << "It needs " << tool;
    ASSERT_TRUE(Nvcc(Words{"-g", "-G", "-arch=native", TestSource("overrun.cu"), "-o", app_} +
                     LinkShared()));
  }

  TemporaryFolder folder_;
  std::string app_ = folder_ / "app";
};

TEST_F(Tool, ComputeSanitizerFindsAnOverrunAndNothingElse) {
  Prepare("compute-sanitizer");
  if (IsSkipped()) return;
  EXPECT_THAT(Execute({"compute-sanitizer", "--leak-check=full", app_}, OnGpu()).out,
              HasSubstr("ERROR SUMMARY: 0 errors"));
  EXPECT_THAT(Execute({"compute-sanitizer", app_, "overrun"}, OnGpu()).out,
              AllOf(HasSubstr("Invalid __global__ write of size 4"), HasSubstr("overrun.cu:2")));
}

TEST_F(Tool, CudaGdbStopsInAKernel) {
  Prepare("cuda-gdb");
  if (IsSkipped()) return;
  const Outcome outcome = Execute(
      {"cuda-gdb", "-batch", "-ex", "break store", "-ex", "run", "-ex", "print index", app_},
      OnGpu());
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("store<<<(1,1,1),(1,1,1)>>>"), HasSubstr("$1 = 3")))
      << outcome;
}

TEST_F(Tool, NcuProfilesAKernel) {
  Prepare("ncu");
  if (IsSkipped()) return;
  const Outcome outcome =
      Execute({"ncu", "--clock-control=none", "--metrics=smsp__inst_executed.sum", app_}, OnGpu());
  if (outcome.out.find("ERR_NVGPUCTRPERM") != std::string::npos)
    GTEST_SKIP() << "It needs the counters.";
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("store(int *, int)"), HasSubstr("smsp__inst_executed.sum")))
      << outcome;
}

}  // namespace
}  // namespace mycudart::test
