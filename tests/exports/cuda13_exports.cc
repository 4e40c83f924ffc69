// What only CUDA 13 has, and what its minor versions add.
#include "exports/copies.h"

#if CUDART_VERSION >= 13000
namespace mycudart::test {
namespace {

TEST(Exports, Cuda13) {
  FORWARDS(cudaMemcpyBatchAsync, cuMemcpyBatchAsync_v13000);
  FORWARDS(cudaMemcpy3DBatchAsync, cuMemcpy3DBatchAsync_v13000);
  FORWARDS(cudaMemPrefetchBatchAsync, cuMemPrefetchBatchAsync);
  FORWARDS(cudaMemDiscardBatchAsync, cuMemDiscardBatchAsync);
  FORWARDS(cudaMemDiscardAndPrefetchBatchAsync, cuMemDiscardAndPrefetchBatchAsync);
  FORWARDS(cudaMemGetDefaultMemPool, cuMemGetDefaultMemPool);
  FORWARDS(cudaMemGetMemPool, cuMemGetMemPool);
  FORWARDS(cudaMemSetMemPool, cuMemSetMemPool);
  FORWARDS(cudaDeviceGetP2PAtomicCapabilities, cuDeviceGetP2PAtomicCapabilities);
  FORWARDS(cudaDeviceGetHostAtomicCapabilities, cuDeviceGetHostAtomicCapabilities);
  FORWARDS(cudaLogsRegisterCallback, cuLogsRegisterCallback);
  FORWARDS(cudaLogsUnregisterCallback, cuLogsUnregisterCallback);
  FORWARDS(cudaLogsCurrent, cuLogsCurrent);
  FORWARDS(cudaLogsDumpToFile, cuLogsDumpToFile);
  FORWARDS(cudaLogsDumpToMemory, cuLogsDumpToMemory);
}

#if CUDART_VERSION >= 13010
cudaExecutionContext_t AsExecutionContext(CUcontext context) {
  return reinterpret_cast<cudaExecutionContext_t>(context);
}

// Checks what cudaGraphNodeSetParams makes of `node`.
void ExpectConverted(cudaGraphNodeParams node,
                     const std::function<void(CUgraphNodeParams&)>& look) {
  CALLS(cudaGraphNodeSetParams, (nullptr, &node), cuGraphNodeSetParams, kAny, PointsTo(look));
  CUcontext current = nullptr;
  cuCtxGetCurrent(&current);
  EXPECT_EQ(current, TheMachine().context);
}

TEST(Exports, Cuda13_1) {
  FORWARDS(cudaGraphGetId, cuGraphGetId);
  FORWARDS(cudaGraphExecGetId, cuGraphExecGetId);
  FORWARDS(cudaGraphNodeGetContainingGraph, cuGraphNodeGetContainingGraph);
  FORWARDS(cudaGraphNodeGetLocalId, cuGraphNodeGetLocalId);
  FORWARDS(cudaGraphNodeGetToolsId, cuGraphNodeGetToolsId);
  FORWARDS(cudaGraphConditionalHandleCreate_v2, cuGraphConditionalHandleCreate);
  FORWARDS(cudaDeviceGetDevResource, cuDeviceGetDevResource);
  FORWARDS(cudaStreamGetDevResource, cuStreamGetDevResource);
  FORWARDS(cudaDevSmResourceSplitByCount, cuDevSmResourceSplitByCount);
  FORWARDS(cudaDevSmResourceSplit, cuDevSmResourceSplit);
  FORWARDS(cudaDevResourceGenerateDesc, cuDevResourceGenerateDesc);
  FORWARDS(cudaExecutionCtxGetDevResource, cuCtxGetDevResource);
  FORWARDS(cudaExecutionCtxGetDevice, cuCtxGetDevice_v13000);
  FORWARDS(cudaExecutionCtxGetId, cuCtxGetId);
  FORWARDS(cudaExecutionCtxSynchronize, cuCtxSynchronize_v13000);
  FORWARDS(cudaExecutionCtxRecordEvent, cuCtxRecordEvent);
  FORWARDS(cudaExecutionCtxWaitEvent, cuCtxWaitEvent);
  CALLS(cudaGraphConditionalHandleCreate_v2, (nullptr, nullptr, nullptr, 0, 0),
        cuGraphConditionalHandleCreate, kAny, kAny, TheMachine().context);
}

TEST(Exports, ExecutionContexts) {
  cudaExecutionContext_t context = nullptr;
  cudaStream_t created = nullptr;
  ASSERT_EQ(EXPORT(cudaDeviceGetExecutionCtx)(&context, 1), cudaSuccess);
  EXPECT_EQ(context, AsExecutionContext(TheMachine().peer));
  CALLS(cudaExecutionCtxStreamCreate, (&created, context, 0, -2), cuStreamCreateWithPriority,
        PointsTo<CUstream>([](CUstream&) {
          CUcontext current = nullptr;
          cuCtxGetCurrent(&current);
          EXPECT_EQ(current, TheMachine().peer);
        }),
        0, -2);
  EXPECT_EQ(cudaExecutionCtxDestroy(context), cudaErrorInvalidValue);
  cudaGetLastError();

  // Device 1's context poses as a green one.
  auto* green = Fake<CUgreenCtx>(0);
  auto* descriptor = Fake<cudaDevResourceDesc_t>(1);
  Stub("cuCtxFromGreenCtx",
       [](const Arguments& words) { *reinterpret_cast<CUcontext*>(words[0]) = TheMachine().peer; });
  Stub("cuStreamGetGreenCtx",
       [=](const Arguments& words) { *reinterpret_cast<CUgreenCtx*>(words[1]) = green; });
  context = nullptr;
  CALLS(cudaGreenCtxCreate, (&context, descriptor, 1, 0), cuGreenCtxCreate, Returns(green),
        descriptor, 1, CU_GREEN_CTX_DEFAULT_STREAM);
  CALLS(cudaExecutionCtxStreamCreate, (&created, context, 0, -2), cuGreenCtxStreamCreate, &created,
        green, CU_STREAM_NON_BLOCKING, -2);
  CALLS(cudaExecutionCtxDestroy, (context), cuGreenCtxDestroy, green);
}

TEST(Exports, NodesRunInTheContextThatTheyName) {
  CUcontext peer = TheMachine().peer;
  cudaGraphNodeParams kernel{};
  kernel.kernel.func = const_cast<void*>(TheMachine().binary.stub());
  kernel.kernel.ctx = AsExecutionContext(peer);
  ExpectConverted(kernel, [&](auto& n) {
    EXPECT_EQ(n.kernel.func, nullptr);  // Or the driver would ignore the context.
    EXPECT_EQ(std::pair(n.kernel.kern, n.kernel.ctx), std::pair(TheMachine().kernel, peer));
  });
  cudaGraphNodeParams copy{};
  copy.type = cudaGraphNodeTypeMemcpy;
  copy.memcpy = {0, 0, AsExecutionContext(peer), BoxCopy()};
  ExpectConverted(copy, [&](auto& n) { EXPECT_EQ(n.memcpy.copyCtx, peer); });
  cudaGraphNodeParams set{};
  set.type = cudaGraphNodeTypeMemset;
  set.memset.ctx = AsExecutionContext(peer);
  ExpectConverted(set, [&](auto& n) { EXPECT_EQ(n.memset.ctx, peer); });
  cudaGraphNodeParams conditional{};
  conditional.type = cudaGraphNodeTypeConditional;
  conditional.conditional.ctx = AsExecutionContext(peer);
  ExpectConverted(conditional, [&](auto& n) { EXPECT_EQ(n.conditional.ctx, peer); });
}
#endif

#if CUDART_VERSION >= 13020
TEST(Exports, Cuda13_2) {
  FORWARDS(cudaLaunchHostFunc_v2, cuLaunchHostFunc_v13010);
  FORWARDS(cudaMemcpyWithAttributesAsync, cuMemcpyWithAttributesAsync);
  FORWARDS(cudaMemcpy3DWithAttributesAsync, cuMemcpy3DWithAttributesAsync);
  size_t count = 0;
  CALLS(cudaFuncGetParamCount, (TheMachine().binary.stub(), &count), cuKernelGetParamCount,
        TheMachine().kernel, &count);
}

TEST(Exports, AKernelNodeTakesEachKindOfHandle) {
  const Machine& m = TheMachine();
  for (const auto& [handle, type] : {std::pair<const void*, cudaKernelFunctionType>(
                                         m.binary.stub(), cudaKernelFunctionTypeDeviceEntry),
                                     {m.kernel, cudaKernelFunctionTypeKernel},
                                     {m.function, cudaKernelFunctionTypeFunction},
                                     {m.function, cudaKernelFunctionTypeUnspecified}}) {
    cudaGraphNodeParams node{};
    node.kernel.func = const_cast<void*>(handle);
    node.kernel.functionType = type;
    ExpectConverted(node, [&](auto& n) {
      EXPECT_EQ(std::tuple(n.kernel.func, n.kernel.kern, n.kernel.ctx),
                std::tuple(m.function, nullptr, nullptr));
    });
  }
}

TEST(Exports, ANodesParametersComeBackInTheRuntimesTerms) {
  auto* handle = Fake<cudaGraphNode_t>(0);
  CUgraphNodeParams node{};
  cudaGraphNodeParams back{};
  node.kernel.func = TheMachine().function;
  node.kernel.blockDimY = 6;
  node.kernel.ctx = TheMachine().context;
  CALLS(cudaGraphNodeGetParams, (handle, &back), cuGraphNodeGetParams, handle, Returns(node));
  EXPECT_EQ(std::tuple(back.kernel.func, back.kernel.functionType, back.kernel.blockDim.y,
                       back.kernel.ctx),
            std::tuple(TheMachine().binary.stub(), cudaKernelFunctionTypeDeviceEntry, 6,
                       AsExecutionContext(TheMachine().context)));

  cudaGraphNodeParams copy{};
  copy.type = cudaGraphNodeTypeMemcpy;
  copy.memcpy.copyParams = BoxCopy();
  ExpectConverted(copy, [&](const auto& n) { node = n; });
  CALLS(cudaGraphNodeGetParams, (handle, &back), cuGraphNodeGetParams, handle, Returns(node));
  ExpectConverted(back, [&](const auto& n) {
    IsBoxCopy().check(reinterpret_cast<Word>(&n.memcpy.copyParams));
  });

  for (const auto& [type, error] :
       {std::pair(12, cudaErrorNotSupported), {99, cudaErrorVersionTranslation}}) {
    Stub("cuGraphNodeGetParams",
         [number = type](const Arguments& words) { *reinterpret_cast<int*>(words[1]) = number; });
    EXPECT_EQ(cudaGraphNodeGetParams(handle, &back), error);
    cudaGetLastError();
  }
}
#endif

#if CUDART_VERSION >= 13030
TEST(Exports, ARecapturesCallbackGetsTheRuntimesStructs) {
  auto* graph = Fake<cudaGraph_t>(0);
  CALLS(cudaStreamBeginRecaptureToGraph, (stream, cudaStreamCaptureModeRelaxed, graph, nullptr),
        cuStreamBeginRecaptureToGraph, kStream, CU_STREAM_CAPTURE_MODE_RELAXED, graph, nullptr);

  std::tuple<const void*, unsigned, cudaGraphRecaptureStatus> heard;
  cudaGraphRecaptureCallbackData callback{
      [](void* data, cudaGraphNode_t, const cudaGraphNodeParams* before,
         const cudaGraphNodeParams* now, cudaGraphRecaptureStatus status) {
        *static_cast<decltype(heard)*>(data) = {before->kernel.func, now->kernel.gridDim.x, status};
        return cudaErrorIllegalState;
      },
      &heard};
  CALLS(cudaStreamBeginRecaptureToGraph, (stream, cudaStreamCaptureModeRelaxed, graph, &callback),
        cuStreamBeginRecaptureToGraph, kStream);
  CUgraphNodeParams before{};
  before.kernel.func = TheMachine().function;
  CUgraphNodeParams now = before;
  now.kernel.gridDimX = 2;
  EXPECT_EQ(reinterpret_cast<CUgraphRecaptureCallback>(LastArguments()[3])(
                reinterpret_cast<void*>(LastArguments()[4]), nullptr, &before, &now,
                CU_GRAPH_RECAPTURE_INELIGIBLE_FOR_UPDATE),
            CUDA_ERROR_ILLEGAL_STATE);
  EXPECT_EQ(heard,
            std::tuple(TheMachine().binary.stub(), 2, cudaGraphRecaptureIneligibleForUpdate));
}

TEST(Exports, TheVideoFormatsOfCuda13_3AreTheDriversInOrder) {
  cudaArray_t array = nullptr;
  for (int i = 0; i < 14; ++i) {
    const bool packed = i < 2;
    const int bits = !packed && i % 2 != 0 ? 16 : 8;
    const cudaChannelFormatDesc channels{
        bits, bits, bits, packed ? bits : 0,
        static_cast<cudaChannelFormatKind>(cudaChannelFormatKindUnsigned8Packed422 + i)};
    CALLS(cudaMallocArray, (&array, &channels, 64, 64, 0), cuArray3DCreate, &array,
          PointsTo<CUDA_ARRAY3D_DESCRIPTOR>([=](const auto& d) {
            EXPECT_EQ(d.Format, CU_AD_FORMAT_UINT8_PACKED_422 + i);
            EXPECT_EQ(d.NumChannels, packed ? 4 : 3);
          }));
  }
}
#endif

#if CUDART_VERSION >= 13040
TEST(Exports, Cuda13_4) { FORWARDS(cudaMemGetLocationInfo, cuMemGetLocationInfo); }
#endif

}  // namespace
}  // namespace mycudart::test
#endif
