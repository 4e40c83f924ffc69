#include "layers/tracker/graphs.h"

#include <unordered_map>

#include "base/guarded.h"
#include "base/mutex.h"
#include "layers/families.h"
#include "layers/tracker/launch_entry.h"
#include "layers/tracker/wrappers.h"

namespace mycudart::layers::tracker {
namespace {

// Half of the journal's ring. Kernels that are further back in it than this are put there again.
constexpr size_t kMostNodes = std::tuple_size_v<decltype(journal::Journal::nodes)> / 2;

struct Graph {
  std::vector<journal::Launch> kernels;  // In the order in which their nodes were made.
  std::unordered_map<CUgraphNode, size_t> positions;
  uint64_t left_out = 0;
  uint64_t first_node = 0;  // Its number in the journal, or 0 if they have changed since.
  uint32_t number = 0;      // From its first launch on.
};

struct Graphs {
  static Graphs& Get() {
    static auto* const graphs = new Graphs;
    return *graphs;
  }

  Mutex mutex;  // Never held across a call into the driver.
  std::unordered_map<CUgraphExec, Graph> by_handle;
  uint32_t numbered = 0;
};

// `node` is either of the driver's two structs.
journal::Launch DescribeNode(const auto& node) {
  journal::Launch launch{};
  KernelRecord* kernel = FindKernelRecord(node.func ?: reinterpret_cast<CUfunction>(node.kern));
  if (kernel != nullptr) launch.kernel = kernel->journal_text.load() ?: AddLayout(*kernel);
  PutShape(launch, {node.gridDimX, node.gridDimY, node.gridDimZ, node.blockDimX, node.blockDimY,
                    node.blockDimZ, node.sharedMemBytes, nullptr, nullptr, 0});
  PutArguments(launch, launch.kernel, node.kernelParams, node.extra);
  return launch;
}

Status AddKernels(CUgraph source, Graph& graph) {
  size_t count = 0;
  RETURN_IF_ERROR(driver::cuGraphGetNodes(source, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  if (count != 0) RETURN_IF_ERROR(driver::cuGraphGetNodes(source, nodes.data(), &count));
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    RETURN_IF_ERROR(driver::cuGraphNodeGetType(node, &type));
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && graph.kernels.size() < kMostNodes) {
      CUDA_KERNEL_NODE_PARAMS kernel{};
      RETURN_IF_ERROR(driver::cuGraphKernelNodeGetParams(node, &kernel));
      graph.positions[node] = graph.kernels.size();
      graph.kernels.push_back(DescribeNode(kernel));
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      CUgraph child = nullptr;
      RETURN_IF_ERROR(driver::cuGraphChildGraphNodeGetGraph(node, &child));
      RETURN_IF_ERROR(AddKernels(child, graph));
    } else if (type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
      ++graph.left_out;  // The driver does not give a conditional node's body.
    }
  }
  return cudaSuccess;
}

Graph ReadGraph(CUgraph source) {
  Graph graph;
  if (!AddKernels(source, graph).ok()) ++graph.left_out;
  return graph;
}

void ChangeGraph(CUgraphExec handle, const auto& change) {
  Graphs& graphs = Graphs::Get();
  const std::scoped_lock lock(graphs.mutex);
  const auto found = graphs.by_handle.find(handle);
  if (found == graphs.by_handle.end()) return;
  found->second.first_node = 0;
  change(found->second);
}

void SetKernel(CUgraphExec handle, CUgraphNode node, const auto& kernel) {
  const journal::Launch launch = DescribeNode(kernel);
  ChangeGraph(handle, [&](Graph& graph) {
    const auto found = graph.positions.find(node);
    if (found != graph.positions.end() && found->second < graph.kernels.size())
      graph.kernels[found->second] = launch;
  });
}

// Its new kernels cannot be matched with its old ones, so they are listed as well.
void SetChild(CUgraphExec handle, CUgraphNode node, CUgraph child) {
  const Graph body = ReadGraph(child);
  ChangeGraph(handle, [&](Graph& graph) {
    const size_t first = graph.positions.try_emplace(node, graph.kernels.size()).first->second;
    const size_t end = std::min(first + body.kernels.size(), kMostNodes);
    graph.kernels.resize(std::max(end, graph.kernels.size()));
    for (size_t i = first; i < end; ++i) graph.kernels[i] = body.kernels[i - first];
  });
}

void Publish(Graph& graph) {
  journal::Journal& journal = TheJournal();
  uint64_t number = Get(journal.header.nodes);
  graph.first_node = number + 1;
  for (const journal::Launch& kernel : graph.kernels) {
    journal::Launch& slot = journal.nodes[++number % journal.nodes.size()];
    journal::Overwrite(slot, kernel);  // Whose first word, the number, is 0.
    Put(slot.number, number);
  }
  Put(journal.header.nodes, number);
}

// Has `note` called with the arguments of each call that succeeds.
template <typename Note, typename... Functions>
void AfterSuccess(Note /*note*/, Functions... functions) {
  constexpr auto kCall = [](auto next, auto... args) {
    const CUresult result = next(args...);
    if (result == CUDA_SUCCESS) Guarded([=] { Note{}(args...); });
    return result;
  };
  WrapEach<kLayer>(kCall, functions...);
}

}  // namespace

void TrackGraphs() {
  AfterSuccess(
      [](const CUgraphExec* handle, CUgraph source, auto... /*options*/) {
        Graph graph = ReadGraph(source);
        const std::scoped_lock lock(Graphs::Get().mutex);
        Graphs::Get().by_handle[*handle] = std::move(graph);
      },
      driver::cuGraphInstantiate_v2, driver::cuGraphInstantiateWithFlags,
      driver::cuGraphInstantiateWithParams_ptsz, driver::cuGraphInstantiateWithParams);
  AfterSuccess(
      [](CUgraphExec handle, CUgraph source, auto... /*results*/) {
        Graph fresh = ReadGraph(source);
        ChangeGraph(handle, [&](Graph& graph) {
          graph.kernels = std::move(fresh.kernels);
          graph.left_out = fresh.left_out;
        });
      },
      driver::cuGraphExecUpdate);
  AfterSuccess([](CUgraphExec handle, CUgraphNode node,
                  const CUDA_KERNEL_NODE_PARAMS* kernel) { SetKernel(handle, node, *kernel); },
               driver::cuGraphExecKernelNodeSetParams);
  AfterSuccess([](auto... args) { SetChild(args...); }, driver::cuGraphExecChildGraphNodeSetParams);
  AfterSuccess(
      [](CUgraphExec handle, CUgraphNode node, const CUgraphNodeParams* values) {
        if (values->type == CU_GRAPH_NODE_TYPE_KERNEL) SetKernel(handle, node, values->kernel);
        if (values->type == CU_GRAPH_NODE_TYPE_GRAPH) SetChild(handle, node, values->graph.graph);
      },
      driver::cuGraphExecNodeSetParams);
  Wrap<kLayer>(driver::cuGraphExecDestroy, [](auto next, CUgraphExec handle) {
    Guarded([=] {
      const std::scoped_lock lock(Graphs::Get().mutex);
      Graphs::Get().by_handle.erase(handle);
    });
    return next(handle);
  });
}

GraphLaunch UseGraph(CUgraphExec handle, CUstream stream) noexcept try {
  Graphs& graphs = Graphs::Get();
  const std::scoped_lock lock(graphs.mutex);
  const auto [entry, was_unseen] = graphs.by_handle.try_emplace(handle);
  Graph& graph = entry->second;
  if (was_unseen) graph.left_out = 1;
  const bool is_first = graph.number == 0;
  if (is_first) graph.number = ++graphs.numbered;
  if (graph.first_node == 0 || Get(TheJournal().header.nodes) >= graph.first_node + kMostNodes)
    Publish(graph);
  return {stream, graph.number, {graph.first_node, graph.kernels.size(), graph.left_out}, is_first};
} catch (const std::exception&) {
  return {stream};
}

}  // namespace mycudart::layers::tracker
