// Capture and graphs, as far as tracing and batching need them. A graph is a chain of kernel nodes,
// and a capture leaves it empty.
#include <utility>

#include "dryrun/launch.h"

using namespace mycudart::dryrun;

namespace {

// A node's handle is its position, counted from 1.
struct Graph : Object {
  std::vector<Launch> nodes;
};
struct GraphExec : Object {
  std::vector<Launch> nodes;
};

CUresult PrepareNode(const CUDA_KERNEL_NODE_PARAMS& p, Launch* node) {
  return PrepareLaunch({p.gridDimX, p.gridDimY, p.gridDimZ, p.blockDimX, p.blockDimY, p.blockDimZ,
                        p.sharedMemBytes, nullptr, nullptr, 0},
                       p.func, p.kernelParams, CurrentContext(), node);
}

std::map<CUstream, Graph*>& Captures() {
  static auto* const captures = new std::map<CUstream, Graph*>;
  return *captures;
}

}  // namespace

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return CallOnStream(stream, [=](CUcontext) {
    if (stream == nullptr || stream == CU_STREAM_LEGACY)
      return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (Captures().contains(stream)) return CUDA_ERROR_ILLEGAL_STATE;
    Captures()[stream] = Create<Graph>(nullptr);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return CallOnStream(stream, [=](CUcontext) {
    return Answer(status, Captures().contains(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                      : CU_STREAM_CAPTURE_STATUS_NONE);
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return CallOnStream(stream, [=](CUcontext) {
    const auto capture = Captures().extract(stream);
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
  return CallOn<Graph>(
      handle,
      [=](Graph& graph) {
        const size_t before = count == 1 ? reinterpret_cast<size_t>(*after) : 0;
        if (count > 1 || before != graph.nodes.size()) return CUDA_ERROR_NOT_SUPPORTED;
        Launch launch;
        if (const CUresult result = PrepareNode(*kernel, &launch)) return result;
        graph.nodes.push_back(launch);
        return Answer(node, reinterpret_cast<void*>(graph.nodes.size()));
      },
      Needs::kContext);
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
        const size_t index = reinterpret_cast<size_t>(node) - 1;
        return index < exec.nodes.size() ? PrepareNode(*kernel, &exec.nodes[index])
                                         : CUDA_ERROR_INVALID_VALUE;
      },
      Needs::kContext);
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream) {
  return CallOnStream(stream, [=](CUcontext) {
    Note("(not run)");
    const auto* exec = Find<GraphExec>(handle);
    if (exec == nullptr) return CUDA_ERROR_INVALID_VALUE;
    for (const Launch& node : exec->nodes)
      KeepLaunch({node.kernel, stream, node.grid, node.arguments, true});
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return Call(Needs::kInit, [=] { return Destroy<Graph>(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
  return Call(Needs::kInit, [=] { return Destroy<GraphExec>(exec); });
}
