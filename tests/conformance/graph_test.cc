// Graphs: their shape, executable graphs and user objects.
#include <future>

#include "conformance/graphs.h"
#include "support/process.h"

namespace mycudart::test {
namespace {

using Graphs = OnGpu;

TEST_F(Graphs, TheShapeCanBeReadAndChanged) {
  const Graph graph;
  cudaGraphNode_t a = nullptr;
  cudaGraphNode_t b = nullptr;
  cudaGraphNode_t found = nullptr;
  cudaGraphNode_t to = nullptr;
  size_t count = 1;
  ASSERT_OK(cudaGraphAddEmptyNode(&a, graph, nullptr, 0));
  ASSERT_OK(cudaGraphAddEmptyNode(&b, graph, &a, 1));
  EXPECT_OK(cudaGraphRemoveDependencies(graph, &a, &b, nullptr, 1));
  EXPECT_OK(cudaGraphAddDependencies(graph, &b, &a, nullptr, 1));
  EXPECT_OK(cudaGraphGetRootNodes(graph, &found, &count));
  EXPECT_EQ(found, b);
  EXPECT_OK(cudaGraphNodeGetDependentNodes(b, &found, nullptr, &count));
  EXPECT_EQ(found, a);
  EXPECT_OK(cudaGraphNodeGetDependencies(a, &found, nullptr, &count));
  EXPECT_EQ(found, b);
  EXPECT_OK(cudaGraphGetEdges(graph, &found, &to, nullptr, &count));
  EXPECT_EQ(std::pair(found, to), std::pair(b, a));

  Owned<cudaGraph_t, cudaGraphDestroy> clone;
  cudaGraphNodeType type{};
  ASSERT_OK(cudaGraphClone(&clone, graph));
  EXPECT_OK(cudaGraphNodeFindInClone(&found, a, clone));
  EXPECT_OK(cudaGraphDestroyNode(a));
  EXPECT_THAT(graph.Nodes(), ElementsAre(b));
  EXPECT_OK(cudaGraphNodeGetType(found, &type));
  EXPECT_EQ(type, cudaGraphNodeTypeEmpty);

  const TemporaryFolder folder;
  EXPECT_OK(
      cudaGraphDebugDotPrint(clone, (folder / "graph.dot").c_str(), cudaGraphDebugDotFlagsVerbose));
  EXPECT_THAT(ReadFile(folder / "graph.dot"), HasSubstr("EMPTY"));
}

TEST_F(Graphs, EdgesCarryTheirData) {
  const Buffer value;
  const Graph graph;
  const AddCall call(value.get(), 1);
  cudaGraphNode_t nodes[2] = {};
  for (cudaGraphNode_t& node : nodes)
    ASSERT_OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &call.node));
  cudaGraphEdgeData edge{
      cudaGraphKernelNodePortProgrammatic, 0, cudaGraphDependencyTypeProgrammatic, {}};
  ASSERT_OK(cudaGraphAddDependencies(graph, &nodes[0], &nodes[1], &edge, 1));
  size_t count = 1;
  edge = {};
  EXPECT_EQ(cudaGraphGetEdges(graph, &nodes[0], &nodes[1], nullptr, &count), cudaErrorLossyQuery);
  EXPECT_OK(cudaGraphGetEdges(graph, &nodes[0], &nodes[1], &edge, &count));
  EXPECT_EQ(edge.type, cudaGraphDependencyTypeProgrammatic);
}

TEST_F(Graphs, AnExecutableOneCanBeUpdatedAndItsNodesDisabled) {
  IN_OWN_PROCESS();
  const Buffer value;
  const Stream stream;
  const auto adding = [&](int amount) {
    return Graph(stream, [&] { Launch(Config(1, 1, 0, stream), Add, value.get(), amount); });
  };
  const Graph graph = adding(1);
  const Exec exec(graph);
  // An attribute comes between the two captures.
  ASSERT_OK(cudaFuncSetAttribute(Func(Add), cudaFuncAttributeMaxDynamicSharedMemorySize, 1024));
  EXPECT_OK(cudaGraphExecUpdate(exec, adding(10), nullptr));
  EXPECT_OK(cudaGraphUpload(exec, stream));
  exec.Run();
  unsigned enabled = 1;
  EXPECT_OK(cudaGraphNodeSetEnabled(exec, graph.Nodes()[0], 0));
  EXPECT_OK(cudaGraphNodeGetEnabled(exec, graph.Nodes()[0], &enabled));
  exec.Run();
  EXPECT_EQ(std::pair(value.Value(), enabled), std::pair(10, 0U));

  cudaGraphExecUpdateResultInfo result{};
  EXPECT_EQ(cudaGraphExecUpdate(exec, Graph(), &result), cudaErrorGraphExecUpdateFailure);
  EXPECT_EQ(result.result, cudaGraphExecUpdateErrorTopologyChanged);
}

TEST_F(Graphs, InstantiationReportsItsResultAndKeepsItsFlags) {
  const Graph graph;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> exec;
  cudaGraphInstantiateParams parameters{
      cudaGraphInstantiateFlagUpload | cudaGraphInstantiateFlagAutoFreeOnLaunch, nullptr, nullptr,
      cudaGraphInstantiateError};
  unsigned long long flags = 0;
  ASSERT_OK(cudaGraphInstantiateWithParams(&exec, graph, &parameters));
  EXPECT_EQ(parameters.result_out, cudaGraphInstantiateSuccess);
  EXPECT_OK(cudaGraphExecGetFlags(exec, &flags));
  EXPECT_EQ(flags, cudaGraphInstantiateFlagAutoFreeOnLaunch);

  cudaGraphNode_t cycle[2] = {};
  cudaGraphExec_t refused = nullptr;
  ASSERT_OK(cudaGraphAddEmptyNode(&cycle[0], graph, nullptr, 0));
  ASSERT_OK(cudaGraphAddEmptyNode(&cycle[1], graph, cycle, 1));
  ASSERT_OK(cudaGraphAddDependencies(graph, &cycle[1], &cycle[0], nullptr, 1));
  EXPECT_EQ(cudaGraphInstantiateWithParams(&refused, graph, &parameters), cudaErrorInvalidValue);
  EXPECT_EQ(parameters.result_out, cudaGraphInstantiateInvalidStructure);
  EXPECT_EQ(cudaGraphInstantiate(&refused, graph), cudaErrorInvalidValue);
}

TEST_F(Graphs, AUserObjectGoesWithItsLastReference) {
  std::promise<void> destroyed;
  const std::future<void> gone = destroyed.get_future();
  cudaUserObject_t object = nullptr;
  const cudaHostFn_t destroy = [](void* promise) {
    static_cast<std::promise<void>*>(promise)->set_value();
  };
  ASSERT_OK(cudaUserObjectCreate(&object, static_cast<void*>(&destroyed), destroy, 1U,
                                 unsigned{cudaUserObjectNoDestructorSync}));
  {
    const Graph graph;
    EXPECT_OK(cudaUserObjectRetain(object, 2));
    EXPECT_OK(cudaGraphRetainUserObject(graph, object, 2, cudaGraphUserObjectMove));
    EXPECT_OK(cudaGraphReleaseUserObject(graph, object, 1));
    EXPECT_OK(cudaUserObjectRelease(object, 1));
    EXPECT_EQ(gone.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
  }
  EXPECT_EQ(gone.wait_for(std::chrono::seconds(10)), std::future_status::ready);
}

TEST_F(Graphs, Edges) {
  const Graph graph;
  const Exec exec(graph);
  cudaGraph_t out = nullptr;
  cudaGraphExec_t exec_out = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphNodeType type{};
  size_t count = 0;
  EXPECT_AS_NVIDIA(cudaGraphCreate, nullptr, 0);
  EXPECT_AS_NVIDIA(cudaGraphCreate, &out, 1);
  EXPECT_AS_NVIDIA(cudaGraphDestroy, nullptr);
  EXPECT_AS_NVIDIA(cudaGraphClone, &out, nullptr);
  EXPECT_AS_NVIDIA(cudaGraphAddEmptyNode, &node, graph, nullptr, 1);
  EXPECT_AS_NVIDIA(cudaGraphGetNodes, graph, nullptr, nullptr);
  EXPECT_AS_NVIDIA(cudaGraphGetNodes, graph, &node, &count);
  EXPECT_AS_NVIDIA(cudaGraphNodeGetType, nullptr, &type);
  EXPECT_AS_NVIDIA(cudaGraphAddDependencies, graph, nullptr, nullptr, nullptr, 0);
  EXPECT_AS_NVIDIA(cudaGraphInstantiateWithFlags, &exec_out, graph, 1 << 20);
  EXPECT_AS_NVIDIA(cudaGraphInstantiateWithFlags, &exec_out, graph, cudaGraphInstantiateFlagUpload);
  EXPECT_AS_NVIDIA(cudaGraphInstantiateWithParams, &exec_out, graph, nullptr);
  EXPECT_AS_NVIDIA(cudaGraphLaunch, nullptr, nullptr);
  EXPECT_AS_NVIDIA(cudaGraphExecDestroy, nullptr);
  EXPECT_AS_NVIDIA(cudaGraphExecGetFlags, exec, nullptr);
  EXPECT_AS_NVIDIA(cudaGraphDebugDotPrint, graph, "/no such folder/graph.dot", 0);
  EXPECT_AS_NVIDIA(cudaUserObjectRetain, nullptr, 1);
}

TEST_F(Graphs, ADotFileIsNvidiasToTheLetter) {
  const Buffer values(2);
  const Graph graph;
  cudaGraphNode_t node = nullptr;
  ASSERT_OK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, values.get(), values.get() + 1,
                                     sizeof(int), cudaMemcpyDeviceToDevice));
  const TemporaryFolder folder;
  for (const unsigned flags : {0, 1, 8}) {
    ASSERT_OK(cudaGraphDebugDotPrint(graph, (folder / "ours").c_str(), flags));
    ASSERT_OK(NVIDIA(cudaGraphDebugDotPrint)(graph, (folder / "theirs").c_str(), flags));
    EXPECT_EQ(ReadFile(folder / "ours"), ReadFile(folder / "theirs"));
  }
}

}  // namespace
}  // namespace mycudart::test
