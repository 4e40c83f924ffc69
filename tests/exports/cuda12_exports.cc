// What only CUDA 12 has. In this suite, its plain names stand for 13's functions, so these go by
// text.
#include "exports/spy.h"

#if CUDART_VERSION < 13000
namespace mycudart::test {
namespace {

// An export with these parameters, and the arguments as they are typed.
#define CALLS_12(name, parameters, arguments, function, ...)                           \
  ExpectCalls(#name,                                                                   \
              [&](void* address, [[maybe_unused]] cudaStream_t stream) {               \
                return reinterpret_cast<cudaError_t(*) parameters>(address) arguments; \
              },                                                                       \
              #function, {__VA_ARGS__})
#define FORWARDS_12(name, parameters, function, ...)                                              \
  ExpectForwards(#name, ParametersOf(static_cast<cudaError_t(*) parameters>(nullptr)), #function, \
                 {__VA_ARGS__})

TEST(Exports, Cuda12sOldNames) {
  FORWARDS(cudaThreadSynchronize, cuCtxSynchronize);
  FORWARDS(cudaThreadSetLimit, cuCtxSetLimit);
  FORWARDS(cudaThreadGetLimit, cuCtxGetLimit);
  FORWARDS(cudaThreadSetCacheConfig, cuCtxSetCacheConfig);
  FORWARDS(cudaThreadGetCacheConfig, cuCtxGetCacheConfig);
  CALLS(cudaThreadExit, (), cuDevicePrimaryCtxReset, 0);
  double value = 0.1;
  EXPECT_EQ(EXPORT(cudaSetDoubleForDevice)(&value), cudaSuccess);
  EXPECT_EQ(EXPORT(cudaSetDoubleForHost)(&value), cudaSuccess);
  EXPECT_EQ(value, 0.1);

  cudaDeviceProp properties{};
  properties.clusterLaunch = 77;  // Beyond CUDA 11's struct.
  EXPECT_EQ(reinterpret_cast<decltype(&cudaGetDeviceProperties)>(Export("cudaGetDeviceProperties"))(
                &properties, 0),
            cudaSuccess);
  EXPECT_EQ(std::pair(properties.major, properties.clusterLaunch), std::pair(9, 77));
}

TEST(Exports, Cuda12sOwnSignatures) {
  FORWARDS(cudaMemcpyBatchAsync, cuMemcpyBatchAsync_v12080);
  FORWARDS(cudaMemcpy3DBatchAsync, cuMemcpy3DBatchAsync_v12080);
  FORWARDS_12(cudaEventElapsedTime, (void*, void*, void*), cuEventElapsedTime_v2000);
  FORWARDS_12(cudaMemAdvise, (void*, size_t, int, int), cuMemAdvise_v8000);
  FORWARDS_12(cudaMemPrefetchAsync, (void*, size_t, int, cudaStream_t), cuMemPrefetchAsync_v8000);
  FORWARDS_12(cudaStreamGetCaptureInfo, (cudaStream_t, void*, void*), cuStreamGetCaptureInfo,
              nullptr, nullptr, nullptr, nullptr);

  cudaLaunchParams launch{const_cast<void*>(TheMachine().binary.stub()), 2, 3, nullptr, 8, nullptr};
  CALLS(cudaLaunchCooperativeKernelMultiDevice, (&launch, 1, 2),
        cuLaunchCooperativeKernelMultiDevice, PointsTo<CUDA_LAUNCH_PARAMS>([](const auto& l) {
          EXPECT_EQ(std::tuple(l.function, l.gridDimX, l.blockDimX, l.sharedMemBytes),
                    std::tuple(TheMachine().function, 2, 3, 8));
        }),
        1, 2);
}

TEST(Exports, Cuda12sGraphsHaveNoEdgeData) {
  void* a = Scratch(0);
  void* b = Scratch(1);
  void* c = Scratch(2);
  void* d = Scratch(3);
  void* e = Scratch(4);
  constexpr size_t kSix = 6;
  cudaGraphNodeParams node{};
  node.type = cudaGraphNodeTypeEmpty;
  CALLS_12(cudaGraphAddNode, (void*, void*, void*, size_t, void*), (a, b, c, kSix, &node),
           cuGraphAddNode, a, b, c, nullptr, kSix);
  CALLS_12(cudaGraphAddDependencies, (void*, void*, void*, size_t), (a, b, c, kSix),
           cuGraphAddDependencies, a, b, c, nullptr, kSix);
  CALLS_12(cudaGraphRemoveDependencies, (void*, void*, void*, size_t), (a, b, c, kSix),
           cuGraphRemoveDependencies, a, b, c, nullptr, kSix);
  CALLS_12(cudaGraphGetEdges, (void*, void*, void*, void*), (a, b, c, d), cuGraphGetEdges, a, b, c,
           nullptr, d);
  CALLS_12(cudaGraphNodeGetDependencies, (void*, void*, void*), (a, b, c),
           cuGraphNodeGetDependencies, a, b, nullptr, c);
  CALLS_12(cudaGraphNodeGetDependentNodes, (void*, void*, void*), (a, b, c),
           cuGraphNodeGetDependentNodes, a, b, nullptr, c);
  CALLS_12(cudaStreamGetCaptureInfo_v2, (void*, void*, void*, void*, void*, void*),
           (stream, a, b, c, d, e), cuStreamGetCaptureInfo, kStream, a, b, c, d, nullptr, e);
  CALLS_12(cudaStreamUpdateCaptureDependencies, (void*, void*, size_t, unsigned),
           (stream, a, kSix, 1), cuStreamUpdateCaptureDependencies, kStream, a, nullptr, kSix, 1);
}

TEST(Exports, Cuda12sOldSemaphoreStructsAreWidened) {
  void* semaphores = Scratch(0);
  const auto has_value = [](const auto& p) {
    EXPECT_EQ(std::tuple(p.params.fence.value, p.flags), std::tuple(5, 1));
  };
  cudaExternalSemaphoreSignalParams_v1 signal{};
  cudaExternalSemaphoreWaitParams_v1 wait{};
  signal.params.fence.value = wait.params.fence.value = 5;
  signal.flags = wait.flags = 1;
  CALLS_12(cudaSignalExternalSemaphoresAsync, (void*, void*, unsigned, void*),
           (semaphores, &signal, 1, stream), cuSignalExternalSemaphoresAsync, semaphores,
           PointsTo<CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS>(has_value), 1, kStream);
  CALLS_12(cudaWaitExternalSemaphoresAsync, (void*, void*, unsigned, void*),
           (semaphores, &wait, 1, stream), cuWaitExternalSemaphoresAsync, semaphores,
           PointsTo<CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS>(has_value), 1, kStream);
}

}  // namespace
}  // namespace mycudart::test
#endif
