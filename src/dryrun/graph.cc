// Capture and graphs, as far as a trace has to tell them from launches. Graphs here have no nodes.
#include "dryrun/machine.h"

using namespace mycudart::dryrun;

namespace {

struct Graph : Object {};
struct GraphExec : Object {};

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

CUresult cuGraphInstantiateWithFlags(CUgraphExec* exec, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return CallOn<Graph>(graph, [=](Graph&) { return Answer(exec, Create<GraphExec>(nullptr)); });
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream) {
  return CallOnStream(stream, [=](CUcontext) {
    Note("(not run)");
    return Find<GraphExec>(exec) != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return Call(Needs::kInit, [=] { return Destroy<Graph>(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
  return Call(Needs::kInit, [=] { return Destroy<GraphExec>(exec); });
}
