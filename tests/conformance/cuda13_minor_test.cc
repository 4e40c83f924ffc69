// What CUDA 13.1 and later add. Under a driver that lacks a function, both runtimes refuse alike.
#include "conformance/graphs.h"

#if CUDART_VERSION >= 13010
namespace mycudart::test {
namespace {

using Cuda13Minor = OnGpu;

constexpr unsigned kGreenSms = 16;

cudaDevResourceDesc_t FewSms() {
  cudaDevResource all{};
  cudaDevResource part{};
  unsigned parts = 1;
  cudaDevResourceDesc_t descriptor = nullptr;
  EXPECT_OK(cudaDeviceGetDevResource(0, &all, cudaDevResourceTypeSm));
  EXPECT_OK(cudaDevSmResourceSplitByCount(&part, &parts, &all, nullptr, 0, kGreenSms));
  EXPECT_OK(cudaDevResourceGenerateDesc(&descriptor, &part, 1));
  return descriptor;
}

struct Green : Owned<cudaExecutionContext_t, cudaExecutionCtxDestroy> {
  Green() { EXPECT_OK(cudaGreenCtxCreate(&*this, FewSms(), 0, 0)); }
};

size_t SmsUsed(const Buffer<int>& marks) { return std::ranges::count(marks.Values(), 1); }

TEST_F(Cuda13Minor, AGreenContextsStreamRunsOnItsSmsAndNothingBecomesCurrent) {
  SKIP_ON_CPU("green contexts");
  IN_OWN_PROCESS();
  const Green green;
  Owned<cudaStream_t, cudaStreamDestroy> stream;
  cudaDevResource resource{};
  int device = -1;
  ASSERT_OK(cudaExecutionCtxStreamCreate(&stream, green, cudaStreamDefault, -1));
  EXPECT_OK(cudaExecutionCtxGetDevResource(green, &resource, cudaDevResourceTypeSm));
  EXPECT_OK(cudaExecutionCtxGetDevice(&device, green));
  EXPECT_EQ(std::pair(resource.sm.smCount, device), std::pair(kGreenSms, 0));
  EXPECT_EQ(CurrentContext(), nullptr);

  unsigned flags = 0;
  EXPECT_OK(cudaStreamGetFlags(stream, &flags));
  EXPECT_EQ(flags, cudaStreamNonBlocking);
  const Buffer marks(1024);
  const Event done;
  ASSERT_OK(Launch(Config(4000, 64, 0, stream), MarkSm, marks.get()));
  EXPECT_OK(cudaExecutionCtxRecordEvent(green, done));
  EXPECT_OK(cudaExecutionCtxWaitEvent(green, done));
  EXPECT_OK(cudaExecutionCtxSynchronize(green));
  EXPECT_OK(cudaEventQuery(done));
  EXPECT_EQ(SmsUsed(marks), kGreenSms);
}

TEST_F(Cuda13Minor, ADevicesExecutionContextIsItsPrimaryOneAndIsNotRevived) {
  IN_OWN_PROCESS();
  cudaExecutionContext_t context = nullptr;
  cudaStream_t stream = nullptr;
  unsigned long long id = 0;
  ASSERT_OK(cudaDeviceGetExecutionCtx(&context, 0));
  EXPECT_OK(cudaExecutionCtxStreamCreate(&stream, context, 0, 0));
  EXPECT_OK(cudaExecutionCtxGetId(context, &id));
  EXPECT_TRUE(PrimaryIsActive());
  EXPECT_EQ(CurrentContext(), nullptr);
  EXPECT_EQ(ResultOf(Configured, stream), 1);
  EXPECT_EQ(CurrentContext(), reinterpret_cast<CUcontext>(context));
  EXPECT_EQ(cudaExecutionCtxDestroy(context), cudaErrorInvalidValue);

  ASSERT_OK(cudaDeviceReset());
  EXPECT_EQ(cudaExecutionCtxSynchronize(context), cudaErrorContextIsDestroyed);
  EXPECT_EQ(cudaExecutionCtxStreamCreate(&stream, context, 0, 0), cudaErrorContextIsDestroyed);
  EXPECT_FALSE(PrimaryIsActive());
}

TEST_F(Cuda13Minor, ExecutionContextsRefuseAsNvidias) {
  SKIP_ON_CPU("green contexts");
  const Green green;
  const Event event;
  cudaExecutionContext_t context = nullptr;
  cudaDevResource resource{};
  cudaDevSmResourceGroupParams group{};
  cudaStream_t stream = nullptr;
  unsigned long long id = 0;
  for (const int device : {-1, 99}) {
    EXPECT_AS_NVIDIA(cudaDeviceGetDevResource, device, &resource, cudaDevResourceTypeSm);
    EXPECT_AS_NVIDIA(cudaGreenCtxCreate, &context, FewSms(), device, 0);
    EXPECT_AS_NVIDIA(cudaDeviceGetExecutionCtx, &context, device);
  }
  for (const auto type :
       {cudaDevResourceTypeInvalid, cudaDevResourceTypeSm, cudaDevResourceTypeWorkqueueConfig,
        cudaDevResourceTypeWorkqueue, Bad<cudaDevResourceType>()}) {
    EXPECT_AS_NVIDIA(cudaDeviceGetDevResource, 0, &resource, type) << type;
    EXPECT_AS_NVIDIA(cudaExecutionCtxGetDevResource, green, &resource, type) << type;
    EXPECT_AS_NVIDIA(cudaStreamGetDevResource, nullptr, &resource, type) << type;
  }
  EXPECT_AS_NVIDIA(cudaDeviceGetDevResource, 0, nullptr, cudaDevResourceTypeSm);
  EXPECT_AS_NVIDIA(cudaStreamGetDevResource, nullptr, nullptr, cudaDevResourceTypeSm);
  EXPECT_AS_NVIDIA(cudaDevSmResourceSplit, nullptr, 1, &resource, nullptr, 0, &group);
  EXPECT_AS_NVIDIA(cudaGreenCtxCreate, &context, nullptr, 0, 0);
  EXPECT_AS_NVIDIA(cudaGreenCtxCreate, &context, FewSms(), 0, 1);
  EXPECT_AS_NVIDIA(cudaExecutionCtxStreamCreate, &stream, green, 2, 0);
  EXPECT_AS_NVIDIA(cudaExecutionCtxGetId, nullptr, &id);
  EXPECT_AS_NVIDIA(cudaExecutionCtxSynchronize, nullptr);
  EXPECT_AS_NVIDIA(cudaExecutionCtxRecordEvent, green, nullptr);
  EXPECT_AS_NVIDIA(cudaExecutionCtxWaitEvent, nullptr, event);
  EXPECT_AS_NVIDIA(cudaExecutionCtxDestroy, nullptr);
}

TEST_F(Cuda13Minor, NodesRunInTheContextThatTheyName) {
  SKIP_ON_CPU("green contexts");
  const Green green;
  const Buffer marks(1024);
  int* pointer = marks.get();
  void* arguments[] = {static_cast<void*>(&pointer)};
  const Graph graph;
  cudaGraphNode_t node = nullptr;
  cudaGraphNodeParams kernel{};
  kernel.kernel.func = const_cast<void*>(Func(MarkSm));
  kernel.kernel.gridDim = 4000;
  kernel.kernel.blockDim = 64;
  kernel.kernel.kernelParams = arguments;
  kernel.kernel.ctx = green;
  ASSERT_OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &kernel));
  Exec(graph).Run();
  EXPECT_EQ(SmsUsed(marks), kGreenSms);

  // A conditional node has to be in its handle's context.
  cudaGraphNodeParams conditional{};
  conditional.type = cudaGraphNodeTypeConditional;
  conditional.conditional.size = 1;
  ASSERT_OK(
      cudaGraphConditionalHandleCreate_v2(&conditional.conditional.handle, graph, green, 0, 0));
  EXPECT_EQ(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &conditional),
            cudaErrorInvalidValue);
  conditional.conditional.ctx = green;
  EXPECT_OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &conditional));
}

TEST_F(Cuda13Minor, GraphsIdsAreNvidias) {
  const Graph graph;
  cudaGraphNode_t node = nullptr;
  ASSERT_OK(cudaGraphAddEmptyNode(&node, graph, nullptr, 0));
  const Exec exec(graph);
  unsigned id = 0;
  unsigned long long wide = 0;
  cudaGraph_t container = nullptr;
  EXPECT_AS_NVIDIA(cudaGraphGetId, graph, &id);
  EXPECT_AS_NVIDIA(cudaGraphExecGetId, exec, &id);
  EXPECT_AS_NVIDIA(cudaGraphNodeGetLocalId, node, &id);
  EXPECT_AS_NVIDIA(cudaGraphNodeGetToolsId, node, &wide);
  EXPECT_AS_NVIDIA(cudaGraphNodeGetContainingGraph, node, &container);
}

#if CUDART_VERSION >= 13020
TEST_F(Cuda13Minor, AKernelNodeTakesEachKindOfHandleWhateverItsTypeSays) {
  const Buffer value;
  AddCall call(value.get(), 1);
  cudaKernel_t kernel = nullptr;
  cudaFunction_t function = nullptr;
  ASSERT_OK(cudaGetKernel(&kernel, Func(Add)) ?: cudaGetFuncBySymbol(&function, Func(Add)));
  const Graph graph;
  cudaGraphNode_t node = nullptr;
  for (void* handle : std::initializer_list<void*>{call.node.func, kernel, function}) {
    for (const auto type : {cudaKernelFunctionTypeUnspecified, cudaKernelFunctionTypeDeviceEntry,
                            cudaKernelFunctionTypeKernel, cudaKernelFunctionTypeFunction}) {
      if (handle == call.node.func && type > cudaKernelFunctionTypeDeviceEntry) continue;
      cudaGraphNodeParams p{};
      p.kernel.func = handle;
      p.kernel.gridDim = p.kernel.blockDim = 1;
      p.kernel.kernelParams = call.arguments;
      p.kernel.functionType = type;
      EXPECT_OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &p)) << type;
    }
  }
  Exec(graph).Run();
  EXPECT_EQ(value.Value(), 10);
}

TEST_F(Cuda13Minor, AFunctionInPlaceOfAKernelIsTakenAsByNvidias) {
  const Buffer value;
  AddCall call(value.get(), 1);
  cudaFunction_t function = nullptr;
  ASSERT_OK(cudaGetFuncBySymbol(&function, Func(Add)));
  call.node.func = function;
  const Graph graph;
  cudaGraphNode_t node = nullptr;
  cudaFuncAttributes attributes{};
  const char* name = nullptr;
  size_t size = 0;
  int blocks = 0;
  EXPECT_AS_NVIDIA(cudaGraphAddKernelNode, &node, graph, nullptr, 0, &call.node);
  EXPECT_AS_NVIDIA(cudaFuncGetAttributes, &attributes, call.node.func);
  EXPECT_AS_NVIDIA(cudaFuncSetAttribute, call.node.func,
                   cudaFuncAttributePreferredSharedMemoryCarveout, -1);
  EXPECT_AS_NVIDIA(cudaFuncSetCacheConfig, call.node.func, cudaFuncCachePreferNone);
  EXPECT_AS_NVIDIA(cudaFuncGetName, &name, call.node.func);
  EXPECT_AS_NVIDIA(cudaFuncGetParamInfo, call.node.func, 0, &size, &size);
  EXPECT_AS_NVIDIA(cudaFuncGetParamCount, call.node.func, &size);
  using Occupancy = cudaError_t(int*, const void*, int, size_t);
  Occupancy* const ours = cudaOccupancyMaxActiveBlocksPerMultiprocessor;
  Occupancy* const nvidias =
      InNvidiasRuntime(ours, "cudaOccupancyMaxActiveBlocksPerMultiprocessor");
  EXPECT_EQ(ours(&blocks, call.node.func, 32, 0), nvidias(&blocks, call.node.func, 32, 0));
}

TEST_F(Cuda13Minor, TheCallsOfCuda13_2GiveWhatNvidiasDo) {
  const Stream stream;
  const Buffer values(2);
  const Graph graph;
  cudaGraphNode_t node = nullptr;
  cudaKernel_t kernel = nullptr;
  ASSERT_OK(cudaGraphAddEmptyNode(&node, graph, nullptr, 0) ?: cudaGetKernel(&kernel, Func(Add)));
  size_t count = 0;
  cudaGraphNodeParams parameters{};
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  EXPECT_AS_NVIDIA(cudaFuncGetParamCount, kernel, &count);
  EXPECT_AS_NVIDIA(cudaFuncGetParamCount, nullptr, &count);
  EXPECT_AS_NVIDIA(cudaGraphNodeGetParams, node, &parameters);
  EXPECT_AS_NVIDIA(cudaGraphNodeGetParams, node, nullptr);
  EXPECT_AS_NVIDIA(cudaLaunchHostFunc_v2, stream, [](void*) {}, nullptr, cudaHostTaskSpinWait);
  EXPECT_AS_NVIDIA(cudaMemcpyWithAttributesAsync, values.get(), values.get() + 1, sizeof(int),
                   &attributes, stream);
  EXPECT_AS_NVIDIA(cudaMemcpy3DWithAttributesAsync, nullptr, 0, stream);
  for (int type = 12; type < 20; ++type) {
    parameters = {};
    parameters.type = Bad<cudaGraphNodeType>(type);
    EXPECT_AS_NVIDIA(cudaGraphAddNode, &node, graph, nullptr, nullptr, 0, &parameters) << type;
  }
}
#endif

#if CUDART_VERSION >= 13040
TEST_F(Cuda13Minor, TheNewerFieldsAreWritten) {
  const Buffer value;
  cudaPointerAttributes pointer{};
  EXPECT_OK(cudaPointerGetAttributes(&pointer, value.get()));
  EXPECT_EQ(pointer.localityDomainOrdinal, -1);
  cudaFuncAttributes kernel;
  std::memset(&kernel, -1, sizeof kernel);
  EXPECT_OK(cudaFuncGetAttributes(&kernel, Func(Add)));
  EXPECT_EQ(kernel.deviceNodeUpdateStatus, 0);
  EXPECT_NE(static_cast<int>(kernel.sharedMemoryMode), -1);
  EXPECT_THAT(kernel.reserved, Each(-1));
}

TEST_F(Cuda13Minor, TheCallsAndValuesOfCuda13_3And13_4GiveWhatNvidiasDo) {
  cudaKernel_t kernel = nullptr;
  ASSERT_OK(cudaGetKernel(&kernel, Func(Configured)));
  EXPECT_AS_NVIDIA(cudaKernelSetAttributeForDevice, kernel, cudaFuncAttributeSharedMemoryMode, 0,
                   0);
  EXPECT_AS_NVIDIA(cudaStreamBeginRecaptureToGraph, nullptr, cudaStreamCaptureModeGlobal, nullptr,
                   nullptr);
  EXPECT_AS_NVIDIA(cudaMemGetLocationInfo, nullptr, 0, 0, 0, nullptr);
  for (int kind = cudaChannelFormatKindUnsigned8Packed422; kind < 47; ++kind) {
    for (const auto& [bits, alpha] : {std::pair(8, 0), {8, 8}, {16, 0}, {16, 16}}) {
      const cudaChannelFormatDesc channels{bits, bits, bits, alpha,
                                           Bad<cudaChannelFormatKind>(kind)};
      cudaArray_t array = nullptr;
      EXPECT_AS_NVIDIA(cudaMallocArray, &array, &channels, 64, 64, 0) << kind;
    }
  }
}
#endif

}  // namespace
}  // namespace mycudart::test
#endif
