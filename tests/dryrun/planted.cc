// No tests, but programs with a planted problem, which tests/programs/debug_test.cc runs.
#include <csignal>
#include <fstream>
#include <thread>

#include "base/text.h"
#include "dryrun/dryrun_test.h"

namespace mycudart::test {
namespace {

// Leaves one launch unfinished in a stream, and one in stream 0, and waits for the first.
void WaitForStream(const std::function<CUresult()>& in_place_of_waiting) {
  const Registered binary(Fixture("plain"), {.kernels = {"probe", "other"}});
  void* data = nullptr;
  void* arguments[] = {static_cast<void*>(&data)};
  cudaStream_t stream = nullptr;
  ASSERT_OK(cudaMalloc(&data, 3 << 20));
  ASSERT_OK(cudaStreamCreate(&stream));
  ASSERT_OK(binary.Launch(data, stream));
  ASSERT_OK(cudaLaunchKernel(binary["other"], 1, 1, arguments, 0, nullptr));
  usleep(60'000);  // Or a long wait would be put down to the last load.
  standin::SetHook([&](std::string_view call) {
    return call == "cuStreamSynchronize" ? in_place_of_waiting() : CUDA_SUCCESS;
  });
  cudaStreamSynchronize(stream);
  standin::SetHook(nullptr);
}

CUresult Sleep(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
  return CUDA_SUCCESS;
}

TEST(DISABLED_Planted, IgnoredFault) {
  WaitForStream([] { return CUDA_ERROR_ILLEGAL_ADDRESS; });
  cudaDeviceReset();
}

TEST(DISABLED_Planted, LateFault) {
  WaitForStream([] {
    std::ofstream("started") << "";
    Sleep(500);
    return CUDA_ERROR_ILLEGAL_ADDRESS;
  });
}

TEST(DISABLED_Planted, FaultAfterWait) {
  ASSERT_OK(Registered(Fixture("plain")).Launch());
  FailOnce("cuEventQuery", CUDA_ERROR_ILLEGAL_ADDRESS);
  std::cerr << "the wait gave " + std::to_string(cudaDeviceSynchronize()) + "\n";
}

TEST(DISABLED_Planted, CuredShortage) {
  void* data = nullptr;
  FailOnce("cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY);
  ASSERT_EQ(cudaMalloc(&data, 8), cudaErrorMemoryAllocation);
  ASSERT_OK(cudaMalloc(&data, 8));
}

TEST(DISABLED_Planted, ShortHang) {
  WaitForStream([] { return Sleep(1200); });
}

TEST(DISABLED_Planted, LongHang) {
  WaitForStream([] { return Sleep(30'000); });
}

TEST(DISABLED_Planted, BlockedLaunch) {
  const Registered binary(Fixture("plain"));
  standin::SetHook(
      [](std::string_view call) { return Sleep(call == "cuLaunchKernelEx" ? 30'000 : 0); });
  binary.Launch();
}

TEST(DISABLED_Planted, HangInChosenFunction) {
  standin::SetHook(
      [](std::string_view call) { return Sleep(call == std::getenv("HANG_IN") ? 30'000 : 0); });
  const Registered binary(Fixture("plain"));
  cudaKernel_t kernel = nullptr;
  NewStream();
  cudaGetKernel(&kernel, binary.stub());
}

TEST(DISABLED_Planted, HangBehindAHostFunction) {
  cudaStream_t finished = NewStream();
  cudaStream_t stream = NewStream();
  for (cudaStream_t each : {finished, stream})
    ASSERT_OK(cudaLaunchHostFunc(each, [](void*) {}, nullptr));
  ASSERT_OK(cudaStreamSynchronize(finished));
  standin::SetHook(
      [](std::string_view call) { return Sleep(call == "cuStreamSynchronize" ? 30'000 : 0); });
  cudaStreamSynchronize(stream);
}

// The second stream is the first to be used, and by a copy.
TEST(DISABLED_Planted, FaultInTwoStreams) {
  const Registered binary(Fixture("plain"), {.kernels = {"probe", "other"}});
  void* data = nullptr;
  void* arguments[] = {static_cast<void*>(&data)};
  cudaStream_t first = NewStream();
  cudaStream_t second = NewStream();
  ASSERT_OK(cudaMalloc(&data, 8));
  ASSERT_OK(cudaMemcpyAsync(data, "1234567", 8, cudaMemcpyHostToDevice, second));
  ASSERT_OK(binary.Launch(data, first));
  ASSERT_OK(cudaLaunchKernel(binary["other"], 1, 1, arguments, 0, second));
  FailOnce("cuCtxSynchronize", CUDA_ERROR_ILLEGAL_ADDRESS);
  cudaDeviceSynchronize();
}

TEST(DISABLED_Planted, Killed) {
  WaitForStream([] { return static_cast<CUresult>(raise(SIGKILL)); });
}

TEST(DISABLED_Planted, AskedForItsStatus) {
  WaitForStream([] {
    const Outcome status =
        Execute({MYCUDART_BUILD_DIR "/bin/mycudart", "status", std::to_string(getpid())});
    std::cerr << status.out << status.err;
    return CUDA_SUCCESS;
  });
}

// The GPU gets to the second launch of a kernel with assertions, and no further.
TEST(DISABLED_Planted, AssertionWithoutADump) {
  const Registered binary(Fixture("hazards"), {.kernels = {"quiet", "prints"}});
  void* data = nullptr;
  void* arguments[] = {static_cast<void*>(&data)};
  standin::SetHook([marks = 0](std::string_view call) mutable {
    const bool is_lost = call == "cuStreamWriteValue32" ? ++marks > 3 : call == "cuCtxSynchronize";
    return is_lost ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
  });
  for (const unsigned blocks : {1, 2, 3}) {
    ASSERT_OK(cudaLaunchKernel(binary["quiet"], blocks, 1, arguments, 0, nullptr));
    ASSERT_OK(cudaLaunchKernel(binary["prints"], blocks, 1, arguments, 0, nullptr));
  }
  std::cerr << "the wait gave " + std::to_string(cudaDeviceSynchronize()) + "\n";
}

TEST(DISABLED_Planted, GraphTwice) {
  const Registered binary(Fixture("plain"));
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ASSERT_OK(cudaStreamCreate(&stream));
  ASSERT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  ASSERT_OK(binary.Launch(nullptr, stream));
  ASSERT_OK(cudaStreamEndCapture(stream, &graph));
  ASSERT_OK(cudaGraphInstantiate(&executable, graph, 0));
  int asked = 0;
  standin::SetHook([&](std::string_view call) {
    if (call == "cuCtxGetLimit") ++asked;
    return CUDA_SUCCESS;
  });
  for (int i = 0; i < 2; ++i) EXPECT_OK(cudaGraphLaunch(executable, stream));
  standin::SetHook(nullptr);
  std::cerr << Concat("stacks were asked for ", asked, " times\n");
}

TEST(DISABLED_Planted, DumpAndNoFurtherCall) {
  ASSERT_OK(Registered(Fixture("plain")).Launch());
  std::filesystem::copy("dump",
                        Concat(std::getenv("MYCUDART_DEBUG_FOLDER"), "/", getpid(), ".dump"));
  Sleep(30'000);
}

}  // namespace
}  // namespace mycudart::test
