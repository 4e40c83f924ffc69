// Graphs and their nodes.
#include "exports/copies.h"

namespace mycudart::test {
namespace {

auto* const kGraph = reinterpret_cast<cudaGraph_t>(0x100);
auto* const kExec = reinterpret_cast<cudaGraphExec_t>(0x200);
auto* const kNode = reinterpret_cast<cudaGraphNode_t>(0x300);
auto* const kAdded = reinterpret_cast<cudaGraphNode_t*>(0x400);
auto* const kAfter = reinterpret_cast<const cudaGraphNode_t*>(0x500);
constexpr size_t kBefore = 6;

TEST(Exports, Graphs) {
  FORWARDS(cudaGraphCreate, cuGraphCreate);
  FORWARDS(cudaGraphDestroy, cuGraphDestroy);
  FORWARDS(cudaGraphClone, cuGraphClone);
  FORWARDS(cudaGraphNodeFindInClone, cuGraphNodeFindInClone);
  FORWARDS(cudaGraphDestroyNode, cuGraphDestroyNode);
  FORWARDS(cudaGraphNodeGetType, cuGraphNodeGetType);
  FORWARDS(cudaGraphGetNodes, cuGraphGetNodes);
  FORWARDS(cudaGraphGetRootNodes, cuGraphGetRootNodes);
  FORWARDS(cudaGraphGetEdges, cuGraphGetEdges_v12030);
  FORWARDS(cudaGraphNodeGetDependencies, cuGraphNodeGetDependencies_v12030);
  FORWARDS(cudaGraphNodeGetDependentNodes, cuGraphNodeGetDependentNodes_v12030);
  FORWARDS(cudaGraphAddDependencies, cuGraphAddDependencies_v12030);
  FORWARDS(cudaGraphRemoveDependencies, cuGraphRemoveDependencies_v12030);
  FORWARDS(cudaUserObjectCreate, cuUserObjectCreate);
  FORWARDS(cudaUserObjectRetain, cuUserObjectRetain);
  FORWARDS(cudaUserObjectRelease, cuUserObjectRelease);
  FORWARDS(cudaGraphRetainUserObject, cuGraphRetainUserObject);
  FORWARDS(cudaGraphReleaseUserObject, cuGraphReleaseUserObject);
  FORWARDS(cudaDeviceGraphMemTrim, cuDeviceGraphMemTrim);
  FORWARDS(cudaDeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute);
  FORWARDS(cudaDeviceSetGraphMemAttribute, cuDeviceSetGraphMemAttribute);
  const char* path = "graph.dot";
  CALLS(cudaGraphDebugDotPrint, (kGraph, path, cudaGraphDebugDotFlagsHandles), cuGraphDebugDotPrint,
        kGraph, path, CU_GRAPH_DEBUG_DOT_FLAGS_HANDLES | CU_GRAPH_DEBUG_DOT_FLAGS_RUNTIME_TYPES);
}

TEST(Exports, ExecutableGraphs) {
  FORWARDS(cudaGraphInstantiate, cuGraphInstantiateWithFlags);
  FORWARDS(cudaGraphInstantiateWithFlags, cuGraphInstantiateWithFlags);
  FORWARDS(cudaGraphExecDestroy, cuGraphExecDestroy);
  FORWARDS(cudaGraphExecGetFlags, cuGraphExecGetFlags);
  FORWARDS(cudaGraphExecUpdate, cuGraphExecUpdate);
  FORWARDS(cudaGraphNodeSetEnabled, cuGraphNodeSetEnabled);
  FORWARDS(cudaGraphNodeGetEnabled, cuGraphNodeGetEnabled);
  FORWARDS(cudaGraphUpload, cuGraphUpload);
  FORWARDS(cudaGraphLaunch, cuGraphLaunch);
  cudaGraphExec_t exec = nullptr;
  cudaGraphInstantiateParams parameters{};
  parameters.flags = cudaGraphInstantiateFlagUpload;
  const auto uploading_to = [&](cudaStream_t stream) {
    parameters.uploadStream = stream;
    return &parameters;
  };
  CALLS(cudaGraphInstantiateWithParams, (&exec, kGraph, uploading_to(stream)),
        cuGraphInstantiateWithParams, &exec, kGraph,
        PointsTo<CUDA_GRAPH_INSTANTIATE_PARAMS>(
            [](auto& p) { EXPECT_EQ(p.hUploadStream, StreamMeant()); }));
  EXPECT_EQ(parameters.uploadStream, nullptr);
}

TEST(Exports, NodesThatNeedNoConversion) {
  FORWARDS(cudaGraphAddEmptyNode, cuGraphAddEmptyNode);
  FORWARDS(cudaGraphAddHostNode, cuGraphAddHostNode);
  FORWARDS(cudaGraphHostNodeGetParams, cuGraphHostNodeGetParams);
  FORWARDS(cudaGraphHostNodeSetParams, cuGraphHostNodeSetParams);
  FORWARDS(cudaGraphExecHostNodeSetParams, cuGraphExecHostNodeSetParams);
  FORWARDS(cudaGraphAddChildGraphNode, cuGraphAddChildGraphNode);
  FORWARDS(cudaGraphChildGraphNodeGetGraph, cuGraphChildGraphNodeGetGraph);
  FORWARDS(cudaGraphExecChildGraphNodeSetParams, cuGraphExecChildGraphNodeSetParams);
  FORWARDS(cudaGraphAddEventRecordNode, cuGraphAddEventRecordNode);
  FORWARDS(cudaGraphEventRecordNodeGetEvent, cuGraphEventRecordNodeGetEvent);
  FORWARDS(cudaGraphEventRecordNodeSetEvent, cuGraphEventRecordNodeSetEvent);
  FORWARDS(cudaGraphExecEventRecordNodeSetEvent, cuGraphExecEventRecordNodeSetEvent);
  FORWARDS(cudaGraphAddEventWaitNode, cuGraphAddEventWaitNode);
  FORWARDS(cudaGraphEventWaitNodeGetEvent, cuGraphEventWaitNodeGetEvent);
  FORWARDS(cudaGraphEventWaitNodeSetEvent, cuGraphEventWaitNodeSetEvent);
  FORWARDS(cudaGraphExecEventWaitNodeSetEvent, cuGraphExecEventWaitNodeSetEvent);
  FORWARDS(cudaGraphAddMemsetNode, cuGraphAddMemsetNode, TheMachine().context);
  FORWARDS(cudaGraphMemsetNodeGetParams, cuGraphMemsetNodeGetParams);
  FORWARDS(cudaGraphMemsetNodeSetParams, cuGraphMemsetNodeSetParams);
  FORWARDS(cudaGraphExecMemsetNodeSetParams, cuGraphExecMemsetNodeSetParams, TheMachine().context);
  FORWARDS(cudaGraphAddMemAllocNode, cuGraphAddMemAllocNode);
  FORWARDS(cudaGraphMemAllocNodeGetParams, cuGraphMemAllocNodeGetParams);
  FORWARDS(cudaGraphAddMemFreeNode, cuGraphAddMemFreeNode);
  FORWARDS(cudaGraphMemFreeNodeGetParams, cuGraphMemFreeNodeGetParams);
  FORWARDS(cudaGraphAddExternalSemaphoresSignalNode, cuGraphAddExternalSemaphoresSignalNode);
  FORWARDS(cudaGraphExternalSemaphoresSignalNodeGetParams,
           cuGraphExternalSemaphoresSignalNodeGetParams);
  FORWARDS(cudaGraphExternalSemaphoresSignalNodeSetParams,
           cuGraphExternalSemaphoresSignalNodeSetParams);
  FORWARDS(cudaGraphExecExternalSemaphoresSignalNodeSetParams,
           cuGraphExecExternalSemaphoresSignalNodeSetParams);
  FORWARDS(cudaGraphAddExternalSemaphoresWaitNode, cuGraphAddExternalSemaphoresWaitNode);
  FORWARDS(cudaGraphExternalSemaphoresWaitNodeGetParams,
           cuGraphExternalSemaphoresWaitNodeGetParams);
  FORWARDS(cudaGraphExternalSemaphoresWaitNodeSetParams,
           cuGraphExternalSemaphoresWaitNodeSetParams);
  FORWARDS(cudaGraphExecExternalSemaphoresWaitNodeSetParams,
           cuGraphExecExternalSemaphoresWaitNodeSetParams);
  FORWARDS(cudaGraphKernelNodeGetAttribute, cuGraphKernelNodeGetAttribute);
  FORWARDS(cudaGraphKernelNodeSetAttribute, cuGraphKernelNodeSetAttribute);
  FORWARDS(cudaGraphKernelNodeCopyAttributes, cuGraphKernelNodeCopyAttributes);
  cudaGraphConditionalHandle handle = 0;
  CALLS(cudaGraphConditionalHandleCreate, (&handle, kGraph, 7, 1), cuGraphConditionalHandleCreate,
        &handle, kGraph, TheMachine().context, 7, 1);
}

TEST(Exports, KernelNodes) {
  void* stub = const_cast<void*>(TheMachine().binary.stub());
  const cudaKernelNodeParams node{stub, {2, 3, 4}, {5, 6, 7}, 8, Fake<void**>(0), Fake<void**>(1)};
  const CUDA_KERNEL_NODE_PARAMS converted{
      TheMachine().function, 2, 3, 4, 5, 6, 7, 8, node.kernelParams, node.extra, nullptr, nullptr};
  const Expected is_converted = PointsTo<CUDA_KERNEL_NODE_PARAMS>([&](const auto& k) {
    EXPECT_THAT((std::array{k.gridDimX, k.gridDimY, k.gridDimZ, k.blockDimX, k.blockDimY,
                            k.blockDimZ, k.sharedMemBytes}),
                testing::ElementsAre(2, 3, 4, 5, 6, 7, 8));
    EXPECT_EQ(std::tuple(k.func, k.kernelParams, k.extra, k.kern, k.ctx),
              std::tuple(converted.func, node.kernelParams, node.extra, nullptr, nullptr));
  });
  CALLS(cudaGraphAddKernelNode, (kAdded, kGraph, kAfter, kBefore, &node), cuGraphAddKernelNode,
        kAdded, kGraph, kAfter, kBefore, is_converted);
  CALLS(cudaGraphKernelNodeSetParams, (kNode, &node), cuGraphKernelNodeSetParams, kNode,
        is_converted);
  CALLS(cudaGraphExecKernelNodeSetParams, (kExec, kNode, &node), cuGraphExecKernelNodeSetParams,
        kExec, kNode, is_converted);
  cudaKernelNodeParams back{};
  CALLS(cudaGraphKernelNodeGetParams, (kNode, &back), cuGraphKernelNodeGetParams, kNode,
        Returns(converted));
  EXPECT_EQ(std::tuple(back.func, back.gridDim.y, back.blockDim.z, back.sharedMemBytes,
                       back.kernelParams, back.extra),
            std::tuple(stub, 3, 7, 8, node.kernelParams, node.extra));
}

// Each kind of copy can be added, set in a graph, and set in an executable graph.
#define CALLS_FOR_COPY(kind, is_copy, ...)                                                     \
  CALLS(cudaGraphAddMemcpyNode##kind, (kAdded, kGraph, kAfter, kBefore, __VA_ARGS__),          \
        cuGraphAddMemcpyNode, kAdded, kGraph, kAfter, kBefore, is_copy, TheMachine().context); \
  CALLS(cudaGraphMemcpyNodeSetParams##kind, (kNode, __VA_ARGS__), cuGraphMemcpyNodeSetParams,  \
        kNode, is_copy);                                                                       \
  CALLS(cudaGraphExecMemcpyNodeSetParams##kind, (kExec, kNode, __VA_ARGS__),                   \
        cuGraphExecMemcpyNodeSetParams, kExec, kNode, is_copy, TheMachine().context)

TEST(Exports, MemcpyNodes) {
  const cudaMemcpy3DParms box = BoxCopy();
  CALLS_FOR_COPY(, IsBoxCopy(), &box);
  CALLS_FOR_COPY(1D,
                 IsCopy<CUDA_MEMCPY3D>("9x1x1 bytes from unified a000+0,0,0 to unified d000+0,0,0"),
                 kOnDevice, kOnHost, 9, cudaMemcpyDefault);

  const void* symbol = TheMachine().binary["counter"];
  std::ostringstream inside;
  inside << "device " << std::hex << reinterpret_cast<Word>(TheMachine().counter + 1) << "+0,0,0";
  CALLS_FOR_COPY(ToSymbol,
                 IsCopy<CUDA_MEMCPY3D>("2x1x1 bytes from host a000+0,0,0 to " + inside.str()),
                 symbol, kOnHost, 2, 1, cudaMemcpyHostToDevice);
  CALLS_FOR_COPY(FromSymbol,
                 IsCopy<CUDA_MEMCPY3D>("2x1x1 bytes from " + inside.str() + " to host a000+0,0,0"),
                 kOnHost, symbol, 2, 1, cudaMemcpyDeviceToHost);

  // What comes back is what went in.
  CUDA_MEMCPY3D converted{};
  cudaMemcpy3DParms back{};
  CALLS(cudaMemcpy3D, (&box), cuMemcpy3D,
        PointsTo<CUDA_MEMCPY3D>([&](const auto& c) { converted = c; }));
  CALLS(cudaGraphMemcpyNodeGetParams, (kNode, &back), cuGraphMemcpyNodeGetParams, kNode,
        Returns(converted));
  EXPECT_EQ(back.kind, box.kind);
  CALLS(cudaMemcpy3D, (&back), cuMemcpy3D, IsBoxCopy());
}

TEST(Exports, NodesOfAnyType) {
  cudaGraphNodeParams node{};
  node.type = cudaGraphNodeTypeMemset;
  node.memset.width = 9;
  const Expected is_memset = PointsTo<CUgraphNodeParams>([](const CUgraphNodeParams& n) {
    EXPECT_EQ(std::tuple(n.type, n.memset.width, n.memset.ctx),
              std::tuple(CU_GRAPH_NODE_TYPE_MEMSET, 9, TheMachine().context));
  });
  auto* edges = Fake<const cudaGraphEdgeData*>(0);
  CALLS(cudaGraphAddNode, (kAdded, kGraph, kAfter, edges, kBefore, &node), cuGraphAddNode_v12030,
        kAdded, kGraph, kAfter, edges, kBefore, is_memset);
  CALLS(cudaGraphNodeSetParams, (kNode, &node), cuGraphNodeSetParams, kNode, is_memset);
  CALLS(cudaGraphExecNodeSetParams, (kExec, kNode, &node), cuGraphExecNodeSetParams, kExec, kNode,
        is_memset);

  node.type = cudaGraphNodeTypeMemAlloc;
  CALLS(cudaGraphAddNode, (kAdded, kGraph, kAfter, edges, kBefore, &node), cuGraphAddNode, kAny,
        kAny, kAny, kAny, kAny,
        PointsTo<CUgraphNodeParams>([](auto& n) { n.alloc.dptr = 0xd000; }));
  EXPECT_EQ(node.alloc.dptr, kOnDevice);

  for (const int drivers_own : {12, 15, 16, 18, 99}) {
    node.type = static_cast<cudaGraphNodeType>(drivers_own);
    EXPECT_EQ(cudaGraphNodeSetParams(kNode, &node), cudaErrorInvalidValue) << drivers_own;
    cudaGetLastError();
  }
}

}  // namespace
}  // namespace mycudart::test
