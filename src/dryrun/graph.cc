// Capture and graphs, as far as the layers need them. A graph is a chain, and a capture adds only
// kernels to it.
#include <atomic>
#include <thread>
#include <utility>
#include <variant>

#include "driver/mirror.h"
#include "dryrun/launch.h"
#include "dryrun/memory.h"

using namespace mycudart;
using namespace mycudart::dryrun;

namespace {

// A kernel, which is not run, or other work, which is.
using Node = std::variant<Launch, std::function<CUresult()>>;

// What a node's handle points to.
struct NodeRecord {
  size_t position = 0;
  std::optional<Launch> kernel;
  CUDA_KERNEL_NODE_PARAMS values{};
  std::vector<void*> arguments;
};

struct Graph : Object {
  std::vector<Node> nodes;
  std::deque<NodeRecord> records;
};
struct GraphExec : Object {
  std::vector<Node> nodes;
};

NodeRecord& RecordOf(CUgraphNode node) { return *reinterpret_cast<NodeRecord*>(node); }

NodeRecord& Append(Graph& graph, Node node) {
  NodeRecord& record = graph.records.emplace_back();
  record.position = graph.nodes.size();
  if (const auto* launch = std::get_if<Launch>(&graph.nodes.emplace_back(std::move(node)))) {
    Launch& kernel = record.kernel.emplace(*launch);
    for (const size_t start : kernel.starts) record.arguments.push_back(&kernel.arguments[start]);
    record.values = kernel.node;
    record.values.kernelParams = record.arguments.data();
  }
  return record;
}

CUresult AddNode(CUgraphNode* added, CUgraph handle, const CUgraphNode* after, size_t count,
                 absl::FunctionRef<CUresult(Node&)> make, const char* name = __builtin_FUNCTION()) {
  return CallOn<Graph>(
      handle,
      [=](Graph& graph) {
        const size_t before = count == 1 ? RecordOf(*after).position + 1 : 0;
        if (count > 1 || before != graph.nodes.size()) return CUDA_ERROR_NOT_SUPPORTED;
        Node node;
        if (const CUresult result = make(node)) return result;
        return Answer(added, &Append(graph, std::move(node)));
      },
      Needs::kContext, name);
}

// A wait keeps the driver's lock, so that no other thread's work gets into the middle of a graph.
CUresult RunMemoryOperation(const CUstreamBatchMemOpParams& operation) {
  const bool writes = operation.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32;
  if (!writes && operation.operation != CU_STREAM_MEM_OP_WAIT_VALUE_32)
    return CUDA_ERROR_NOT_SUPPORTED;
  void* address = Pointer(writes ? operation.writeValue.address : operation.waitValue.address);
  if (!IsAllocated(address, sizeof(uint32_t))) return CUDA_ERROR_ILLEGAL_ADDRESS;
  const std::atomic_ref word(*static_cast<uint32_t*>(address));
  if (writes) word = operation.writeValue.value;
  while (!writes && word < operation.waitValue.value) std::this_thread::yield();
  return CUDA_SUCCESS;
}

CUresult PrepareNode(const CUDA_KERNEL_NODE_PARAMS& p, Launch* node) {
  return PrepareLaunch({p.gridDimX, p.gridDimY, p.gridDimZ, p.blockDimX, p.blockDimY, p.blockDimZ,
                        p.sharedMemBytes, nullptr, nullptr, 0},
                       p.func, p.kernelParams, p.extra, CurrentContext(), node);
}

}  // namespace

void mycudart::dryrun::Capture(const Launch& launch) {
  const auto capture = State().captures.find(launch.stream);
  if (capture != State().captures.end()) Append(*Find<Graph>(capture->second), launch);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return CallOnStream(stream, [=](CUcontext) {
    if (stream == nullptr || stream == CU_STREAM_LEGACY)
      return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (State().captures.contains(stream)) return CUDA_ERROR_ILLEGAL_STATE;
    State().captures[stream] = Create<Graph>(nullptr);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return CallOnStream(stream, [=](CUcontext) {
    return Answer(status, State().captures.contains(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                            : CU_STREAM_CAPTURE_STATUS_NONE);
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return CallOnStream(stream, [=](CUcontext) {
    const auto capture = State().captures.extract(stream);
    return capture ? Answer(graph, capture.mapped()) : CUDA_ERROR_ILLEGAL_STATE;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  static constinit thread_local CUstreamCaptureMode current = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return Call(Needs::kInit, [=] { return Answer(mode, std::exchange(current, *mode)); });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return Call(Needs::kInit, [=] { return Answer(graph, Create<Graph>(nullptr)); });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph handle, const CUgraphNode* after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return AddNode(node, handle, after, count,
                 [=](Node& made) { return PrepareNode(*kernel, &made.emplace<Launch>()); });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph handle, const CUgraphNode* after,
                              size_t count, const CUDA_MEMCPY3D* copy, CUcontext /*context*/) {
  return AddNode(node, handle, after, count, [=](Node& made) {
    made = [box = *copy] { return CopyBox(box); };
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphAddBatchMemOpNode(CUgraphNode* node, CUgraph handle, const CUgraphNode* after,
                                  size_t count, const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  return AddNode(node, handle, after, count, [=](Node& made) {
    made = [operations = std::vector(batch->paramArray, batch->paramArray + batch->count)] {
      for (const CUstreamBatchMemOpParams& operation : operations) {
        if (const CUresult result = RunMemoryOperation(operation)) return result;
      }
      return CUDA_SUCCESS;
    };
    return CUDA_SUCCESS;
  });
}

// Every event here is complete already.
CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph handle, const CUgraphNode* after,
                                   size_t count, CUevent /*event*/) {
  return AddNode(node, handle, after, count, [](Node& made) {
    made = [] { return CUDA_SUCCESS; };
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  return CallOn<Graph>(handle, [=](Graph& graph) {
    for (size_t i = 0; nodes != nullptr && i < std::min(*count, graph.records.size()); ++i)
      Answer(&nodes[i], &graph.records[i]);
    return Answer(count, graph.records.size());
  });
}

// Only kernels are told apart.
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return Call(Needs::kInit, [=] {
    return Answer(type,
                  RecordOf(node).kernel ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_EMPTY);
  });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* values) {
  return Call(Needs::kInit, [=] { return Answer(values, RecordOf(node).values); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* exec, CUgraph handle,
                                     unsigned long long /*flags*/) {
  return CallOn<Graph>(
      handle,
      [=](Graph& graph) {
        auto* made = Create<GraphExec>(CurrentContext());
        made->nodes = graph.nodes;
        return Answer(exec, made);
      },
      Needs::kContext);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec handle, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return CallOn<GraphExec>(
      handle,
      [=](GraphExec& exec) {
        const size_t index = RecordOf(node).position;
        auto* launch =
            index < exec.nodes.size() ? std::get_if<Launch>(&exec.nodes[index]) : nullptr;
        return launch != nullptr ? PrepareNode(*kernel, launch) : CUDA_ERROR_INVALID_VALUE;
      },
      Needs::kContext);
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream) {
  return CallOnStream(stream, [=](CUcontext) {
    Note("(not run)");
    const auto* exec = Find<GraphExec>(handle);
    if (exec == nullptr) return CUDA_ERROR_INVALID_VALUE;
    for (const Node& node : exec->nodes) {
      if (const auto* launch = std::get_if<Launch>(&node)) {
        Launch replay = *launch;
        replay.stream = stream;
        replay.in_graph = true;
        KeepLaunch(replay);
      } else if (const CUresult result = std::get<1>(node)()) {
        return result;
      }
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return Call(Needs::kInit, [=] { return Destroy<Graph>(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
  return Call(Needs::kInit, [=] { return Destroy<GraphExec>(exec); });
}
