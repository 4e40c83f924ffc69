// Each type of node: added, read back, set, and set in an executable graph.
#include "conformance/graphs.h"
#include "support/fixtures.h"

namespace mycudart::test {
namespace {

using GraphNodes = OnGpu;

TEST_F(GraphNodes, Kernel) {
  const Buffer value;
  const Graph graph;
  cudaGraphNode_t node = nullptr;
  AddCall call(value.get(), 1);
  ASSERT_OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &call.node));
  call.node.blockDim = {2, 3};
  EXPECT_OK(cudaGraphKernelNodeSetParams(node, &call.node));
  cudaKernelNodeParams back{};
  ASSERT_OK(cudaGraphKernelNodeGetParams(node, &back));
  EXPECT_EQ(std::tuple(back.func, back.blockDim.y, *static_cast<int*>(back.kernelParams[1])),
            std::tuple(Func(Add), 3, 1));
  const Exec exec(graph);
  exec.Run();
  call.amount = 100;
  ASSERT_OK(cudaGetKernel(reinterpret_cast<cudaKernel_t*>(&call.node.func), Func(Add)));
  EXPECT_OK(cudaGraphExecKernelNodeSetParams(exec, node, &call.node));
  exec.Run();
  EXPECT_EQ(value.Value(), 606);

  cudaGraphNode_t other = nullptr;
  ASSERT_OK(cudaGraphAddKernelNode(&other, graph, nullptr, 0, &call.node));
  ASSERT_OK(cudaGraphKernelNodeGetParams(other, &back));
  EXPECT_EQ(back.func, Func(Add));
  cudaLaunchAttributeValue attribute{.priority = -1};
  EXPECT_OK(cudaGraphKernelNodeSetAttribute(other, cudaLaunchAttributePriority, &attribute));
  EXPECT_OK(cudaGraphKernelNodeCopyAttributes(node, other));
  attribute = {};
  EXPECT_OK(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributePriority, &attribute));
  EXPECT_EQ(attribute.priority, -1);
  for (int id = 0; id < (kCuda13 ? 20 : 16); ++id) {
    SCOPED_TRACE(id);
    attribute = {};
    EXPECT_AS_NVIDIA(cudaGraphKernelNodeGetAttribute, node, Bad<cudaLaunchAttributeID>(id),
                     &attribute);
    EXPECT_AS_NVIDIA(cudaGraphKernelNodeSetAttribute, node, Bad<cudaLaunchAttributeID>(id),
                     &attribute);
  }
}

TEST_F(GraphNodes, AKernelMustBeASymbolOrAKernelHandle) {
  const Graph graph;
  cudaGraphNode_t node = nullptr;
  AddCall call(nullptr, 1);
  ASSERT_OK(cudaGetFuncBySymbol(reinterpret_cast<cudaFunction_t*>(&call.node.func), Func(Add)));
  EXPECT_EQ(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &call.node),
            CUDART_VERSION >= 13010 ? cudaSuccess : cudaErrorInvalidResourceHandle);
  call.node.func = nullptr;
  EXPECT_EQ(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &call.node),
            cudaErrorInvalidDeviceFunction);
  EXPECT_EQ(cudaGraphAddKernelNode(&node, graph, nullptr, 0, nullptr), cudaErrorInvalidValue);

  Owned<cudaLibrary_t, cudaLibraryUnload> library;
  ASSERT_OK(cudaLibraryLoadData(&library, Fixture("plain_ptx").data(), nullptr, nullptr, 0, nullptr,
                                nullptr, 0));
  ASSERT_OK(
      cudaLibraryGetKernel(reinterpret_cast<cudaKernel_t*>(&call.node.func), library, "probe"));
  ASSERT_OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &call.node));
  EXPECT_EQ(cudaGraphKernelNodeGetParams(node, &call.node), cudaErrorInvalidDeviceFunction);
  EXPECT_OK(cudaGraphDestroyNode(node));
}

TEST_F(GraphNodes, AKernelOfAnotherContextMapsBackToo) {
  IN_OWN_PROCESS();
  CUcontext own = nullptr;
  ASSERT_OK(CU(cuInit)(0));
  ASSERT_OK(CU(cuCtxCreate_v4)(&own, nullptr, 0, 0));
  const Graph graph;
  cudaGraphNode_t node = nullptr;
  AddCall call(nullptr, 1);
  ASSERT_OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &call.node));
  ASSERT_OK(cudaSetDevice(0));
  EXPECT_OK(cudaGraphKernelNodeGetParams(node, &call.node));
  EXPECT_EQ(call.node.func, Func(Add));
}

TEST_F(GraphNodes, MemcpyInOneDimension) {
  const Buffer source(Iota(4));
  const Buffer out;
  const Graph graph;
  cudaGraphNode_t node = nullptr;
  ASSERT_OK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, out.get(), source.get(), 4,
                                     cudaMemcpyDefault));
  EXPECT_OK(cudaGraphMemcpyNodeSetParams1D(node, out.get(), source.get() + 1, 4,
                                           cudaMemcpyDeviceToDevice));
  cudaMemcpy3DParms back{};
  EXPECT_OK(cudaGraphMemcpyNodeGetParams(node, &back));
  EXPECT_EQ(std::tuple(back.kind, back.srcPtr.ptr, back.srcPtr.pitch, back.extent.width),
            std::tuple(cudaMemcpyDeviceToDevice, source.get() + 1, 0, 4));
  EXPECT_OK(cudaGraphMemcpyNodeSetParams(node, &back));
  const Exec exec(graph);
  exec.Run();
  EXPECT_EQ(out.Value(), 1);
  EXPECT_OK(cudaGraphExecMemcpyNodeSetParams1D(exec, node, out.get(), source.get() + 2, 4,
                                               cudaMemcpyDeviceToDevice));
  exec.Run();
  EXPECT_EQ(out.Value(), 2);
  EXPECT_OK(cudaGraphExecMemcpyNodeSetParams(exec, node, &back));
  exec.Run();
  EXPECT_EQ(out.Value(), 1);
  EXPECT_AS_NVIDIA(cudaGraphAddMemcpyNode1D, &node, graph, nullptr, 0, out.get(), source.get(), 0,
                   cudaMemcpyDefault);
  EXPECT_AS_NVIDIA(cudaGraphAddMemcpyNode1D, &node, graph, nullptr, 0, out.get(), source.get(), 4,
                   Bad<cudaMemcpyKind>());
  EXPECT_AS_NVIDIA(cudaGraphAddMemcpyNode1D, &node, graph, nullptr, 0, nullptr, source.get(), 4,
                   cudaMemcpyDefault);
}

TEST_F(GraphNodes, MemcpyToAndFromSymbols) {
  const Buffer source(Iota(4));
  const Buffer out(3);
  const Graph graph;
  cudaGraphNode_t to = nullptr;
  cudaGraphNode_t from = nullptr;
  constexpr cudaMemcpyKind kKind = cudaMemcpyDeviceToDevice;
  ASSERT_OK(
      cudaGraphAddMemcpyNodeToSymbol(&to, graph, nullptr, 0, Counter(), source.get(), 4, 0, kKind));
  ASSERT_OK(
      cudaGraphAddMemcpyNodeFromSymbol(&from, graph, &to, 1, out.get(), Counter(), 4, 0, kKind));
  EXPECT_OK(cudaGraphMemcpyNodeSetParamsToSymbol(to, Counter(), source.get() + 2, 4, 0, kKind));
  EXPECT_OK(cudaGraphMemcpyNodeSetParamsFromSymbol(from, out.get() + 1, Counter(), 4, 0, kKind));
  const Exec exec(graph);
  exec.Run();
  EXPECT_OK(
      cudaGraphExecMemcpyNodeSetParamsToSymbol(exec, to, Counter(), source.get() + 3, 4, 0, kKind));
  EXPECT_OK(cudaGraphExecMemcpyNodeSetParamsFromSymbol(exec, from, out.get() + 2, Counter(), 4, 0,
                                                       kKind));
  exec.Run();
  EXPECT_THAT(out.Values(), ElementsAre(0, 2, 3));
  EXPECT_EQ(cudaGraphMemcpyNodeSetParamsToSymbol(to, Counter(), source.get(), 8, 0, kKind),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaGraphMemcpyNodeSetParamsToSymbol(to, Func(Add), source.get(), 4, 0, kKind),
            cudaErrorInvalidSymbol);
  EXPECT_EQ(cudaGraphMemcpyNodeSetParamsToSymbol(to, Counter(), source.get(), 4, 0,
                                                 cudaMemcpyDeviceToHost),
            cudaErrorInvalidMemcpyDirection);
}

TEST_F(GraphNodes, MemsetHostAndChild) {
  const Buffer value;
  const Graph child;
  cudaGraphNode_t set = nullptr;
  cudaMemsetParams memset{value.get(), 0, 1, 4, 1, 1};
  ASSERT_OK(cudaGraphAddMemsetNode(&set, child, nullptr, 0, &memset));
  memset.value = 2;
  EXPECT_OK(cudaGraphMemsetNodeSetParams(set, &memset));
  memset = {};
  EXPECT_OK(cudaGraphMemsetNodeGetParams(set, &memset));
  EXPECT_EQ(memset.value, 2);
  const Exec alone(child);
  memset.value = 3;
  EXPECT_OK(cudaGraphExecMemsetNodeSetParams(alone, set, &memset));
  alone.Run();
  EXPECT_EQ(value.Value(), 3);

  const Graph graph;
  int calls[3] = {};
  cudaGraphNode_t nested = nullptr;
  cudaGraphNode_t host = nullptr;
  cudaGraph_t copy = nullptr;
  cudaHostNodeParams call{[](void* count) { ++*static_cast<int*>(count); }, &calls[0]};
  ASSERT_OK(cudaGraphAddChildGraphNode(&nested, graph, nullptr, 0, child));
  ASSERT_OK(cudaGraphAddHostNode(&host, graph, &nested, 1, &call));
  EXPECT_OK(cudaGraphChildGraphNodeGetGraph(nested, &copy));
  EXPECT_NE(copy, child);
  call.userData = &calls[1];
  EXPECT_OK(cudaGraphHostNodeSetParams(host, &call));
  const Exec exec(graph);
  exec.Run();
  EXPECT_EQ(value.Value(), 2);
  call = {};
  EXPECT_OK(cudaGraphHostNodeGetParams(host, &call));
  call.userData = &calls[2];
  EXPECT_OK(cudaGraphExecHostNodeSetParams(exec, host, &call));
  EXPECT_OK(cudaGraphMemsetNodeSetParams(set, &memset));
  EXPECT_OK(cudaGraphExecChildGraphNodeSetParams(exec, nested, child));
  exec.Run();
  EXPECT_EQ(value.Value(), 3);
  EXPECT_THAT(calls, ElementsAre(0, 1, 1));

  cudaKernelNodeParams kernel{};
  EXPECT_AS_NVIDIA(cudaGraphKernelNodeGetParams, host, &kernel);
  EXPECT_AS_NVIDIA(cudaGraphMemsetNodeGetParams, host, &memset);
  EXPECT_AS_NVIDIA(cudaGraphAddMemsetNode, &set, graph, nullptr, 0, nullptr);
  EXPECT_AS_NVIDIA(cudaGraphAddHostNode, &set, graph, nullptr, 0, nullptr);
}

TEST_F(GraphNodes, EventRecordAndWait) {
  const Event events[3] = {Event(), Event(), Event()};
  const Graph graph;
  cudaGraphNode_t record = nullptr;
  cudaGraphNode_t wait = nullptr;
  cudaEvent_t back[2] = {};
  ASSERT_OK(cudaGraphAddEventWaitNode(&wait, graph, nullptr, 0, events[0]));
  ASSERT_OK(cudaGraphAddEventRecordNode(&record, graph, &wait, 1, events[1]));
  EXPECT_OK(cudaGraphEventWaitNodeSetEvent(wait, events[1]));
  EXPECT_OK(cudaGraphEventRecordNodeSetEvent(record, events[0]));
  EXPECT_OK(cudaGraphEventWaitNodeGetEvent(wait, &back[0]));
  EXPECT_OK(cudaGraphEventRecordNodeGetEvent(record, &back[1]));
  EXPECT_THAT(back, ElementsAre(cudaEvent_t{events[1]}, cudaEvent_t{events[0]}));
  const Exec exec(graph);
  EXPECT_OK(cudaGraphExecEventWaitNodeSetEvent(exec, wait, events[0]));
  EXPECT_OK(cudaGraphExecEventRecordNodeSetEvent(exec, record, events[2]));
  EXPECT_OK(cudaEventRecord(events[0]));
  exec.Run();
  float milliseconds = -1;
  EXPECT_OK(cudaEventElapsedTime(&milliseconds, events[0], events[2]));
  EXPECT_GE(milliseconds, 0);
}

TEST_F(GraphNodes, AllocateAndFree) {
  cudaMemAllocNodeParams allocation{};
  allocation.poolProps.allocType = cudaMemAllocationTypePinned;
  allocation.poolProps.location = {cudaMemLocationTypeDevice, 0};
  allocation.bytesize = 1024;
  const auto reserved = [] {
    uint64_t bytes = 1;
    EXPECT_OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &bytes));
    return bytes;
  };
  {
    const Graph graph;
    cudaGraphNode_t allocate = nullptr;
    cudaGraphNode_t free = nullptr;
    cudaMemAllocNodeParams back{};
    void* freed = nullptr;
    ASSERT_OK(cudaGraphAddMemAllocNode(&allocate, graph, nullptr, 0, &allocation));
    ASSERT_OK(cudaGraphAddMemFreeNode(&free, graph, &allocate, 1, allocation.dptr));
    EXPECT_OK(cudaGraphMemAllocNodeGetParams(allocate, &back));
    EXPECT_OK(cudaGraphMemFreeNodeGetParams(free, static_cast<void*>(&freed)));
    EXPECT_EQ(std::pair(back.dptr, freed), std::pair(allocation.dptr, allocation.dptr));
    Exec(graph).Run();
    EXPECT_GT(reserved(), 0);
  }
  uint64_t zero = 0;
  EXPECT_OK(cudaDeviceGraphMemTrim(0));
  EXPECT_EQ(reserved(), 0);
  EXPECT_OK(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &zero));
  EXPECT_AS_NVIDIA(cudaDeviceGraphMemTrim, 99);
  EXPECT_AS_NVIDIA(cudaDeviceGetGraphMemAttribute, 99, cudaGraphMemAttrUsedMemHigh, &zero);
}

cudaGraphNodeParams NodeOfType(cudaGraphNodeType type) { return {type, {}, {.reserved1 = {}}, 0}; }

TEST_F(GraphNodes, TheGeneralCallsTakeEveryType) {
  const Buffer out;
  const Graph graph;
  cudaGraphNode_t last = nullptr;
  const auto append = [&](cudaGraphNodeParams& parameters) {
    cudaGraphNode_t previous = last;
    EXPECT_OK(cudaGraphAddNode(&last, graph, &previous, nullptr, previous != nullptr ? 1 : 0,
                               &parameters))
        << parameters.type;
    return last;
  };
  cudaGraphNodeParams allocate = NodeOfType(cudaGraphNodeTypeMemAlloc);
  allocate.alloc.poolProps.allocType = cudaMemAllocationTypePinned;
  allocate.alloc.poolProps.location = {cudaMemLocationTypeDevice, 0};
  allocate.alloc.bytesize = 4;
  append(allocate);
  int* scratch = static_cast<int*>(allocate.alloc.dptr);
  cudaGraphNodeParams set = NodeOfType(cudaGraphNodeTypeMemset);
  set.memset.dst = scratch;
  set.memset.value = 1;
  set.memset.elementSize = 4;
  set.memset.width = set.memset.height = 1;
  cudaGraphNode_t set_node = append(set);
  AddCall call(scratch, 20);
  cudaGraphNodeParams kernel = NodeOfType(cudaGraphNodeTypeKernel);
  kernel.kernel.func = call.node.func;
  kernel.kernel.gridDim = kernel.kernel.blockDim = {1, 1, 1};
  kernel.kernel.kernelParams = call.arguments;
  cudaGraphNode_t kernel_node = append(kernel);
  cudaGraphNodeParams copy = NodeOfType(cudaGraphNodeTypeMemcpy);
  copy.memcpy.copyParams = {
      nullptr,          {}, {scratch, 0, 0, 0}, nullptr, {}, {out.get(), 0, 0, 0}, {4, 1, 1},
      cudaMemcpyDefault};
  append(copy);
  cudaGraphNodeParams free = NodeOfType(cudaGraphNodeTypeMemFree);
  free.free.dptr = scratch;
  append(free);

  set.memset.value = 3;
  EXPECT_OK(cudaGraphNodeSetParams(set_node, &set));
  const Exec exec(graph);
  call.amount = 40;
  EXPECT_OK(cudaGraphExecNodeSetParams(exec, kernel_node, &kernel));
  exec.Run();
  EXPECT_EQ(out.Value(), 43);

  EXPECT_AS_NVIDIA(cudaGraphNodeSetParams, kernel_node, &set);
  EXPECT_AS_NVIDIA(cudaGraphNodeSetParams, kernel_node, nullptr);
  const Graph scrap;
  for (int type = 0; type < 16; ++type) {
    SCOPED_TRACE(type);
    cudaGraphNodeParams zeros = NodeOfType(Bad<cudaGraphNodeType>(type));
    EXPECT_AS_NVIDIA(cudaGraphAddNode, &last, scrap, nullptr, nullptr, 0, &zeros);
  }
  set.memset.dst = out.get();
  set.reserved2 = 1;
  EXPECT_AS_NVIDIA(cudaGraphAddNode, &last, scrap, nullptr, nullptr, 0, &set);
}

TEST_F(GraphNodes, AConditionalLoopsUntilItsKernelSaysStop) {
  SKIP_ON_CPU("conditional nodes");
  const Buffer left(std::vector{5});
  const Buffer rounds;
  const Graph graph;
  const Stream stream;
  cudaGraphNode_t node = nullptr;
  cudaGraphNodeParams loop = NodeOfType(cudaGraphNodeTypeConditional);
  ASSERT_OK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                             cudaGraphCondAssignDefault));
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  ASSERT_OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  cudaGraph_t body = loop.conditional.phGraph_out[0];
  ASSERT_OK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                          cudaStreamCaptureModeGlobal));
  ASSERT_OK(Launch(Config(1, 1, 0, stream), Add, rounds.get(), 1));
  ASSERT_OK(Launch(Config(1, 1, 0, stream), CountDown, left.get(), loop.conditional.handle));
  ASSERT_OK(cudaStreamEndCapture(stream, &body));
  Exec(graph).Run();
  EXPECT_EQ(rounds.Value(), 5);
}

}  // namespace
}  // namespace mycudart::test
