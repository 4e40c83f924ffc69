// What is said when a device fault surfaces.
#include "dryrun/dryrun_test.h"

namespace mycudart::test {
namespace {

void LaunchWithGrid(const Registered& binary, unsigned grid, cudaStream_t stream = nullptr) {
  cudaLaunchKernel(binary.stub(), grid, 1, nullptr, 0, stream);
}

std::string Surface() {
  FailOnce("cuCtxSynchronize", CUDA_ERROR_ILLEGAL_ADDRESS);
  return StderrOf([] { EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress); });
}

TEST(Fault, OnlyLaunchesThatMayStillHaveBeenRunningAreSuspectsEvenIfUnloaded) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  ASSERT_OK(cudaStreamCreate(&stream));
  LaunchWithGrid(binary, 1);
  ASSERT_OK(cudaDeviceSynchronize());
  LaunchWithGrid(binary, 2);
  LaunchWithGrid(binary, 3, stream);
  ASSERT_OK(cudaStreamSynchronize(stream));
  ASSERT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  LaunchWithGrid(binary, 4, stream);
  ASSERT_OK(cudaStreamEndCapture(stream, &graph));
  LaunchWithGrid(binary, 0);
  LaunchWithGrid(Registered(Fixture("plain")), 5);
  EXPECT_THAT(
      Surface(),
      AllOf(
          HasSubstr("illegal memory access"),
          HasSubstr("only suspects: the last launches that were not seen to finish, oldest first.\n"
                    "    probe <<<2, 1, 0, stream 0>>>\n"
                    "    probe <<<5, 1, 0, stream 0>>>\n  Run with")));
  EXPECT_EQ(Surface(), "");
}

TEST(Fault, ASuspectOutlastsOtherStreamsSynchronisations) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  cudaStream_t stream = nullptr;
  ASSERT_OK(cudaStreamCreate(&stream));
  for (unsigned grid = 1; grid <= 40; ++grid) {
    LaunchWithGrid(binary, grid, grid == 30 ? nullptr : stream);
    ASSERT_OK(cudaStreamSynchronize(stream));
    ASSERT_OK(cudaStreamSynchronize(stream));
  }
  EXPECT_THAT(Surface(), HasSubstr("first.\n    probe <<<30, 1, 0, stream 0>>>\n  Run with"));
}

TEST(Fault, AWaitForOneStreamAfterAnotherClearsItsOwnEarlierLaunches) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  cudaStream_t stream = nullptr;
  ASSERT_OK(cudaStreamCreate(&stream));
  LaunchWithGrid(binary, 1, stream);
  LaunchWithGrid(binary, 2);
  ASSERT_OK(cudaStreamSynchronize(nullptr));
  ASSERT_OK(cudaStreamSynchronize(stream));
  EXPECT_THAT(Surface(), HasSubstr(" is a suspect."));
}

TEST(Fault, TheLastSixteenAreKept) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  for (unsigned grid = 1; grid <= 100; ++grid) LaunchWithGrid(binary, grid);
  EXPECT_THAT(Surface(), AllOf(HasSubstr("first.\n    probe <<<85,"), HasSubstr("<<<100,")));
}

TEST(Fault, ABlockingLaunchIsTheCulprit) {
  IN_OWN_PROCESS("CUDA_LAUNCH_BLOCKING=1");
  const Registered binary(Fixture("plain"));
  LaunchWithGrid(binary, 1);
  FailOnce("cuLaunchKernelEx", CUDA_ERROR_ASSERT);
  EXPECT_THAT(StderrOf([&] { LaunchWithGrid(binary, 2); }),
              testing::EndsWith("This launch caused it:\n    probe <<<2, 1, 0, stream 0>>>\n"));
}

TEST(Fault, ABlockingLaunchIsNotBlamedForAnEarlierOne) {
  IN_OWN_PROCESS("CUDA_LAUNCH_BLOCKING=1");
  const Registered binary(Fixture("plain"));
  LaunchWithGrid(binary, 1);
  dryrun::SetHook([](std::string_view call) {
    return call.starts_with("cuCtx") || call == "cuGetProcAddress" ? CUDA_SUCCESS
                                                                   : CUDA_ERROR_ASSERT;
  });
  EXPECT_THAT(StderrOf([&] { LaunchWithGrid(binary, 2); }), HasSubstr(" is a suspect."));
}

TEST(Fault, AnErrorThatTheHardwareContainedIsOne) {
  IN_OWN_PROCESS();
  FailOnce("cuCtxSynchronize", CUDA_ERROR_CONTAINED);
  EXPECT_THAT(StderrOf([] { EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorContained); }),
              HasSubstr("the GPU has faulted"));
}

}  // namespace
}  // namespace mycudart::test
