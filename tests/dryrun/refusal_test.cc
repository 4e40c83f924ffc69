// The line that says why a call was refused, or was slow.
#include <sys/wait.h>

#include <thread>

#include "dryrun/dryrun_test.h"

namespace mycudart::test {
namespace {

std::string RefusalOf(const void* kernel, dim3 grid, dim3 block, size_t shared_bytes = 0) {
  void* argument = nullptr;
  void* arguments[] = {static_cast<void*>(&argument)};
  return StderrOf([&] {
    EXPECT_NE(cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, nullptr), cudaSuccess);
  });
}

auto IsOneLineWith(const auto&... parts) {
  return AllOf(testing::MatchesRegex("mycudart: [^\n]*\n"), HasSubstr(parts)...);
}

TEST(Refusal, OfALaunchNamesTheKernelTheLimitAndTheRemedyOnceForEachCause) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  EXPECT_THAT(RefusalOf(binary.stub(), 0, 32),
              IsOneLineWith("probe<<<0, 32, 0>>>", "may be 0", "Skip"));
  EXPECT_THAT(RefusalOf(binary.stub(), {1, 70000}, 32), IsOneLineWith("(1, 70000, 1)", "65,535"));
  EXPECT_THAT(RefusalOf(binary.stub(), 1, 2048), IsOneLineWith("1,024 threads"));
  EXPECT_THAT(RefusalOf(binary.stub(), 1, 1, 50000),
              IsOneLineWith("49,152", "cudaFuncSetAttribute", "50000)"));
  EXPECT_THAT(RefusalOf(binary.stub(), 1, 1, 1 << 20), IsOneLineWith("this GPU has at most"));
  EXPECT_EQ(RefusalOf(binary.stub(), 1, 4096), "");
}

TEST(Refusal, AnAutotunerThatTriesManyKernelsGetsTwoLines) {
  IN_OWN_PROCESS();
  std::string ptx = ".version 8.0\n.target sm_75\n.address_size 64\n";
  Words names;
  for (int i = 0; i < 20; ++i)
    ptx += ".entry " + names.emplace_back("k" + std::to_string(i)) + "() { ret; }\n";
  const Registered binary(PtxContainer(ptx), {.kernels = names});
  std::string lines;
  for (const std::string& name : names) lines += RefusalOf(binary[name], 1, 1, 50000);
  EXPECT_EQ(std::ranges::count(lines, '\n'), 2);
}

TEST(Refusal, OfACopyOrAFreeSaysWhatTheAllocationIs) {
  IN_OWN_PROCESS();
  char* data = nullptr;
  std::array<char, 8000> host{};
  ASSERT_OK(cudaMalloc(&data, 4096));
  EXPECT_THAT(StderrOf([&] { cudaMemcpy(data + 96, host.data(), 8000, cudaMemcpyHostToDevice); }),
              IsOneLineWith("copy of 8,000 bytes overruns its destination", "4,000 left", "4,096"));
  EXPECT_THAT(StderrOf([&] { cudaMemcpy(host.data(), data, 4097, cudaMemcpyDeviceToHost); }),
              IsOneLineWith("overruns its source"));
  EXPECT_THAT(StderrOf([&] { cudaFree(data + 8); }), IsOneLineWith("8 bytes into an allocation"));
  ASSERT_OK(cudaFree(data));
  EXPECT_THAT(StderrOf([&] { cudaFree(data); }), IsOneLineWith("freed before"));
}

TEST(Refusal, OfASymbolSaysWhatToPass) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("variables"), {.kernels = {}, .variables = {"counter"}});
  const long value = 0;
  EXPECT_THAT(StderrOf([&] { cudaMemcpyToSymbol("counter", &value, 4); }),
              IsOneLineWith("not its name as a string"));
  EXPECT_THAT(StderrOf([&] { cudaMemcpyToSymbol(binary["counter"], &value, 8); }),
              IsOneLineWith("8 bytes at offset 0 overruns a device variable of 4"));
}

TEST(Refusal, TheCallThatBreaksACaptureIsNamedAndThoseAfterItAreNot) {
  IN_OWN_PROCESS();
  ASSERT_OK(cudaFree(nullptr));
  FailOnce("cuStreamSynchronize", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_THAT(StderrOf([] { cudaStreamSynchronize(nullptr); }),
              IsOneLineWith("StreamSynchronize has broken a stream capture", "Move it"));
  FailOnce("cuStreamSynchronize", CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  EXPECT_THAT(StderrOf([] { cudaStreamSynchronize(nullptr); }), IsOneLineWith("legacy stream"));
  FailOnce("cuCtxSynchronize", CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  EXPECT_EQ(StderrOf([] { cudaDeviceSynchronize(); }), "");
}

TEST(Refusal, OfADestroyedHandleNamesTheCall) {
  IN_OWN_PROCESS();
  cudaEvent_t event = nullptr;
  ASSERT_OK(cudaEventCreate(&event));
  ASSERT_OK(cudaEventDestroy(event));
  EXPECT_THAT(StderrOf([&] { cudaEventRecord(event); }),
              IsOneLineWith("EventRecord was given an invalid handle"));
}

TEST(Refusal, AForkedChildIsToldOnce) {
  IN_OWN_PROCESS();
  ASSERT_OK(cudaFree(nullptr));
  const auto use_in_child = [] {
    if (fork() == 0) {
      cudaFree(nullptr);
      cudaDeviceSynchronize();
      cudaStreamSynchronize(nullptr);
      _exit(0);
    }
    wait(nullptr);
  };
  EXPECT_THAT(StderrOf(use_in_child),
              IsOneLineWith("cudaDeviceSynchronize fails", "forked", "spawn"));
}

TEST(Refusal, RunningOutOfMemoryIsTheProgramsToHandle) {
  IN_OWN_PROCESS();
  void* data = nullptr;
  FailOnce("cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(StderrOf([&] { EXPECT_EQ(cudaMalloc(&data, 8), cudaErrorMemoryAllocation); }), "");
}

void Delay(const std::string& function) {
  standin::SetHook([=](std::string_view called) {
    if (called == function) std::this_thread::sleep_for(std::chrono::milliseconds(1010));
    return CUDA_SUCCESS;
  });
}

TEST(Stall, CompilingPtxIsSaidWithTheRemedy) {
  IN_OWN_PROCESS("CUDA_CACHE_DISABLE=1");
  const Registered binary(Fixture("ptx80"));
  Delay("cuModuleLoadDataEx");
  EXPECT_THAT(StderrOf([&] { EXPECT_OK(binary.Launch()); }),
              IsOneLineWith("s went into compiling PTX", "CUDA_CACHE_DISABLE", "code=sm_90"));
}

TEST(Stall, ALoadBehindUnfinishedKernelsIsSaidAndAnyOtherIsNot) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"), {.kernels = {"probe", "other"}});
  void* argument = nullptr;
  void* arguments[] = {static_cast<void*>(&argument)};
  Delay("cuModuleLoadData");
  EXPECT_EQ(StderrOf([&] { EXPECT_OK(binary.Launch()); }), "");
  Delay("cuModuleGetFunction");
  EXPECT_THAT(
      StderrOf([&] { EXPECT_OK(cudaLaunchKernel(binary["other"], 1, 1, arguments, 0, nullptr)); }),
      IsOneLineWith("loading other took", "CUDA_MODULE_LOADING=EAGER"));
}

TEST(Stall, ALongWaitIsSaidOnlyAfterALoadBesideAnotherStreamsKernels) {
  IN_OWN_PROCESS();
  const Registered first(Fixture("plain"));
  const Registered second(Fixture("plain"), {.kernels = {"other"}});
  cudaStream_t stream = nullptr;
  ASSERT_OK(cudaStreamCreate(&stream));
  Delay("cuCtxSynchronize");
  EXPECT_EQ(StderrOf([&] { EXPECT_OK(first.Launch() ?: cudaDeviceSynchronize()); }), "");
  EXPECT_THAT(StderrOf([&] {
                EXPECT_OK(first.Launch() ?: second.Launch(nullptr, stream) ?: cudaDeviceSynchronize());
              }),
              IsOneLineWith("after loading other", "CUDA_MODULE_LOADING=EAGER"));
}

}  // namespace
}  // namespace mycudart::test
