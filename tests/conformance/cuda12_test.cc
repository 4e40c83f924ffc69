// What only CUDA 12 has. The other tests call its _v2 and _v3 functions by CUDA 13's names.
#include "conformance/graphs.h"

#if CUDART_VERSION < 13000
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// The function that has that very name, in the runtime that this program is linked to.
#define PLAIN(name, ...) reinterpret_cast<cudaError_t (*)(__VA_ARGS__)>(dlsym(RTLD_DEFAULT, #name))

namespace mycudart::test {
namespace {

using Cuda12 = OnGpu;
using Node = cudaGraphNode_t;

TEST_F(Cuda12, TheThreadCallsActOnTheDevice) {
  IN_OWN_PROCESS();
  size_t limit = 0;
  cudaFuncCache cache{};
  double value = 1.5;
  EXPECT_OK(cudaThreadSetLimit(cudaLimitStackSize, 2048));
  EXPECT_OK(cudaThreadSetCacheConfig(cudaFuncCachePreferL1));
  EXPECT_OK(cudaThreadGetLimit(&limit, cudaLimitStackSize));
  EXPECT_OK(cudaThreadGetCacheConfig(&cache));
  EXPECT_OK(cudaSetDoubleForDevice(&value));
  EXPECT_OK(cudaSetDoubleForHost(&value));
  EXPECT_EQ(std::tuple(limit, cache, value), std::tuple(2048, cudaFuncCachePreferL1, 1.5));
  EXPECT_OK(cudaThreadSynchronize());
  EXPECT_OK(cudaThreadExit());
  EXPECT_FALSE(PrimaryIsActive());
}

TEST_F(Cuda12, TheOldPropertiesFillAsManyBytesAsNvidias) {
  std::string ours(sizeof(cudaDeviceProp), 'x');
  std::string theirs = ours;
  const auto get = PLAIN(cudaGetDeviceProperties, char*, int);
  EXPECT_OK(get(ours.data(), 0));
  EXPECT_OK(InNvidiasRuntime(get, "cudaGetDeviceProperties")(theirs.data(), 0));
  EXPECT_EQ(ours.find_last_not_of('x'), theirs.find_last_not_of('x'));
  EXPECT_TRUE(ours == theirs);
  EXPECT_EQ(get(nullptr, 0), cudaErrorInvalidValue);
}

TEST_F(Cuda12, GraphsHaveEdgesWithoutData) {
  const Graph graph;
  Node first = nullptr;
  Node second = nullptr;
  Node found[2] = {};
  size_t count = 1;
  cudaGraphNodeParams empty{};
  empty.type = cudaGraphNodeTypeEmpty;
  const auto add = PLAIN(cudaGraphAddNode, Node*, cudaGraph_t, Node*, size_t, cudaGraphNodeParams*);
  const auto edges = PLAIN(cudaGraphGetEdges, cudaGraph_t, Node*, Node*, size_t*);
  ASSERT_OK(add(&first, graph, nullptr, 0, &empty));
  ASSERT_OK(add(&second, graph, &first, 1, &empty));
  EXPECT_OK(PLAIN(cudaGraphNodeGetDependencies, Node, Node*, size_t*)(second, &found[0], &count));
  EXPECT_OK(PLAIN(cudaGraphNodeGetDependentNodes, Node, Node*, size_t*)(first, &found[1], &count));
  EXPECT_THAT(found, ElementsAre(first, second));
  EXPECT_OK(PLAIN(cudaGraphRemoveDependencies, cudaGraph_t, Node*, Node*, size_t)(graph, &first,
                                                                                  &second, 1));
  EXPECT_OK(PLAIN(cudaGraphAddDependencies, cudaGraph_t, Node*, Node*, size_t)(graph, &second,
                                                                               &first, 1));
  EXPECT_OK(edges(graph, &found[0], &found[1], &count));
  EXPECT_THAT(found, ElementsAre(second, first));
}

TEST_F(Cuda12, ACaptureIsReadAndChangedWithoutEdgeData) {
  const Stream stream;
  const Buffer out;
  cudaStreamCaptureStatus status{};
  unsigned long long ids[2] = {};
  const Node* after = nullptr;
  size_t count = 0;
  const auto info = [&] {
    return PLAIN(cudaStreamGetCaptureInfo_v2, cudaStream_t, cudaStreamCaptureStatus*,
                 unsigned long long*, cudaGraph_t*, const Node**,
                 size_t*)(stream, &status, &ids[0], nullptr, &after, &count);
  };
  ASSERT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  LaunchStore(out.get(), 1, stream);
  EXPECT_OK(info());
  EXPECT_OK(PLAIN(cudaStreamGetCaptureInfo, cudaStream_t, cudaStreamCaptureStatus*,
                  unsigned long long*)(stream, &status, &ids[1]));
  EXPECT_EQ(std::tuple(status, ids[0], count),
            std::tuple(cudaStreamCaptureStatusActive, ids[1], 1));
  EXPECT_OK(PLAIN(cudaStreamUpdateCaptureDependencies, cudaStream_t, Node*, size_t, unsigned)(
      stream, nullptr, 0, cudaStreamSetCaptureDependencies));
  EXPECT_OK(info());
  EXPECT_EQ(count, 0);
  LaunchStore(out.get(), 1, stream);
  Owned<cudaGraph_t, cudaGraphDestroy> graph;
  cudaStreamEndCapture(stream, &graph);
}

TEST_F(Cuda12, ManagedMemoryTakesADevice) {
  constexpr size_t kSize = 1 << 20;
  const Stream stream;
  Owned<void*, cudaFree> memory;
  const auto read = [&](cudaMemRangeAttribute attribute) {
    int value = 99;
    EXPECT_OK(cudaMemRangeGetAttribute(&value, sizeof value, attribute, memory, kSize));
    return value;
  };
  const auto advise = PLAIN(cudaMemAdvise, const void*, size_t, cudaMemoryAdvise, int);
  const auto prefetch = PLAIN(cudaMemPrefetchAsync, const void*, size_t, int, cudaStream_t);
  ASSERT_OK(cudaMallocManaged(&memory, kSize));
  EXPECT_OK(advise(memory, kSize, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
  EXPECT_EQ(read(cudaMemRangeAttributePreferredLocation), cudaCpuDeviceId);
  EXPECT_OK(prefetch(memory, kSize, 0, stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(read(cudaMemRangeAttributeLastPrefetchLocation), 0);
  EXPECT_EQ(prefetch(memory, kSize, 99, stream),
            InNvidiasRuntime(prefetch, "cudaMemPrefetchAsync")(memory, kSize, 99, stream));
  EXPECT_EQ(
      advise(memory, kSize, cudaMemAdviseSetAccessedBy, 99),
      InNvidiasRuntime(advise, "cudaMemAdvise")(memory, kSize, cudaMemAdviseSetAccessedBy, 99));
}

TEST_F(Cuda12, BatchesOfCopiesTellWhichFailed) {
  const Stream stream;
  std::vector<int> source = Iota(8);
  const Buffer out(4);
  void* dsts[] = {out.get(), out.get() + 2};
  void* srcs[] = {&source[6], &source[1]};
  size_t sizes[] = {8, 4};
  size_t start = 0;
  size_t failed = 0;
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  EXPECT_OK(cudaMemcpyBatchAsync(dsts, srcs, sizes, 2, &attributes, &start, 1, &failed, stream));
  cudaMemcpy3DBatchOp copy{};
  copy.src = {cudaMemcpyOperandTypePointer, {.ptr = {&source[3], 4, 1, {}}}};
  copy.dst = {cudaMemcpyOperandTypePointer, {.ptr = {out.get() + 3, 4, 1, {}}}};
  copy.extent = {4, 1, 1};
  copy.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  EXPECT_OK(cudaMemcpy3DBatchAsync(1, &copy, &failed, 0, stream));
  EXPECT_THAT(out.Values(), ElementsAre(6, 7, 1, 3));
  dsts[1] = nullptr;
  EXPECT_EQ(cudaMemcpyBatchAsync(dsts, srcs, sizes, 2, &attributes, &start, 1, &failed, stream),
            cudaErrorInvalidValue);
  EXPECT_EQ(failed, 1);
}

TEST_F(Cuda12, AGridOfOneDeviceIsLaunchedAsMultiDevice) {
  const Stream stream;
  const Buffer out;
  int* pointer = out.get();
  int value = 5;
  void* arguments[] = {static_cast<void*>(&pointer), &value};
  cudaLaunchParams launch{const_cast<void*>(Func(Add)), 2, 3, arguments, 0, stream};
  EXPECT_OK(cudaLaunchCooperativeKernelMultiDevice(&launch, 1));
  EXPECT_EQ(out.Value(), 30);
  EXPECT_AS_NVIDIA(cudaLaunchCooperativeKernelMultiDevice, &launch, 0, 0);
  EXPECT_AS_NVIDIA(cudaLaunchCooperativeKernelMultiDevice, &launch, 99, 0);
}

TEST_F(Cuda12, TheOldTimerAndSemaphoreCallsAnswer) {
  const Event start;
  const Event end;
  float milliseconds = -1;
  ASSERT_OK(cudaEventRecord(start) ?: cudaEventRecord(end) ?: cudaEventSynchronize(end));
  EXPECT_OK(
      PLAIN(cudaEventElapsedTime, float*, cudaEvent_t, cudaEvent_t)(&milliseconds, start, end));
  EXPECT_GE(milliseconds, 0);
  for (const char* name :
       {"cudaSignalExternalSemaphoresAsync", "cudaWaitExternalSemaphoresAsync_ptsz"}) {
    const auto call = reinterpret_cast<cudaError_t (*)(void*, void*, unsigned, cudaStream_t)>(
        dlsym(RTLD_DEFAULT, name));
    EXPECT_EQ(call(nullptr, nullptr, 0, nullptr),
              InNvidiasRuntime(call, name)(nullptr, nullptr, 0, nullptr));
  }
}

}  // namespace
}  // namespace mycudart::test
#endif
