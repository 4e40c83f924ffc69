#include "cpu/driver/capture.h"

namespace mycudart::standin {
namespace {

constinit thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
constinit size_t open_captures = 0;

// Returns whether there were any.
bool SpoilCaptures(absl::FunctionRef<bool(const Stream&, const Capture&)> conflicts) {
  if (open_captures == 0) return false;
  bool any = false;
  for (const Stream* stream : AllStreams()) {
    Capture* capture = stream->capturing.capture.get();
    if (capture != nullptr && conflicts(*stream, *capture)) any = capture->is_invalid = true;
  }
  return any;
}

// The legacy stream would have to wait for a blocking stream that is being captured.
bool MeetsCapture(const Stream& legacy, const Stream& other) {
  return legacy.is_legacy && other.context == legacy.context && other.IsBlocking() &&
         other.capturing.capture != nullptr;
}

CUresult RefuseImplicitWait(const Stream& stream) {
  const auto conflicts = [&](const Stream& other, const Capture&) {
    return MeetsCapture(stream, other);
  };
  return stream.is_legacy && SpoilCaptures(conflicts) ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
                                                      : CUDA_SUCCESS;
}

CUresult Begin(Stream& stream, Graph* graph, std::span<const CUgraphNode> after,
               CUstreamCaptureMode mode) {
  if (mode > CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_INVALID_VALUE;
  if (stream.is_legacy) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream.capturing.capture != nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  const Capture capture{graph ?: Create<Graph>(nullptr), &stream, graph == nullptr, false, mode};
  stream.capturing = {std::make_shared<Capture>(capture), {after.begin(), after.end()}};
  ++open_captures;
  return CUDA_SUCCESS;
}

// Whether all that the other streams were given comes before the origin's end.
bool IsJoined(const Capture& capture) {
  std::set<const Node*> before;
  for (CUgraphNode node : capture.origin->capturing.nodes) before.insert(NodeOf(node));
  // A node is newer than those that it was captured after, and so are its edges.
  for (auto edge = capture.graph->edges.rbegin(); edge != capture.graph->edges.rend(); ++edge) {
    if (before.contains(edge->to)) before.insert(edge->from);
  }
  return std::ranges::all_of(AllStreams(), [&](const Stream* stream) {
    return stream->capturing.capture.get() != &capture ||
           std::ranges::all_of(stream->capturing.nodes,
                               [&](CUgraphNode node) { return before.contains(NodeOf(node)); });
  });
}

CUresult End(Stream& stream, CUgraph* handle) {
  const std::shared_ptr<Capture> capture = stream.capturing.capture;
  if (capture == nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  if (capture->origin != &stream) {
    capture->is_invalid = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  }
  const bool is_on_its_thread =
      capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->thread == pthread_self();
  const CUresult result = !is_on_its_thread     ? CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD
                          : capture->is_invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                          : !IsJoined(*capture) ? CUDA_ERROR_STREAM_CAPTURE_UNJOINED
                                                : CUDA_SUCCESS;
  for (Stream* other : AllStreams()) {
    if (other->capturing.capture == capture) other->capturing = {};
  }
  --open_captures;
  Graph* const graph = std::exchange(capture->graph, nullptr);
  Answer(handle, result == CUDA_SUCCESS ? graph : nullptr);
  if (capture->owns_graph && (result != CUDA_SUCCESS || handle == nullptr)) Destroy<Graph>(graph);
  return result;
}

CUresult GetStatus(const Stream& stream, CUstreamCaptureStatus* status) {
  const auto is_met = [&](const Stream* other) { return MeetsCapture(stream, *other); };
  if (open_captures != 0 && std::ranges::any_of(AllStreams(), is_met))
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  const Capture* capture = stream.capturing.capture.get();
  return Answer(status, capture == nullptr    ? CU_STREAM_CAPTURE_STATUS_NONE
                        : capture->is_invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                              : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

void AddNodes(std::span<const CUgraphNode> nodes, CapturePoint& point) {
  for (CUgraphNode node : nodes) {
    if (std::ranges::count(point.nodes, node) == 0) point.nodes.push_back(node);
  }
}

}  // namespace

CUresult Enqueue(Stream& stream, const Operation& operation) {
  RETURN_IF_FAILED(RefuseImplicitWait(stream));
  auto& [capture, nodes] = stream.capturing;
  if (capture == nullptr) {
    if (operation.start) operation.start(stream);
    return CUDA_SUCCESS;
  }
  if (capture->is_invalid) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  nodes = {HandleOf(&capture->graph->Add(operation, nodes))};
  return CUDA_SUCCESS;
}

CUresult Enqueue(Stream& stream, const NodeParameters& parameters) {
  Operation operation{parameters, {}, {}};
  const CUresult result = Prepare(operation, stream.context);
  if (result == CUDA_SUCCESS) return Enqueue(stream, operation);
  RefuseIfCapturing(stream);
  return result;
}

CUresult JoinCapture(Stream& stream, const CapturePoint& point) {
  if (point.capture->graph == nullptr) return CUDA_ERROR_INVALID_VALUE;
  std::shared_ptr<Capture>& own = stream.capturing.capture;
  if (stream.is_legacy || (own != nullptr && own != point.capture)) {
    point.capture->is_invalid = true;
    return stream.is_legacy ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : CUDA_ERROR_STREAM_CAPTURE_MERGE;
  }
  own = point.capture;
  AddNodes(point.nodes, stream.capturing);
  return CUDA_SUCCESS;
}

CUresult RefuseIfCapturing(Stream& stream) {
  Capture* capture = stream.capturing.capture.get();
  if (capture == nullptr) return RefuseImplicitWait(stream);
  return std::exchange(capture->is_invalid, true) ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                                  : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult RefuseIfCapturingIn(CUcontext context) {
  const auto conflicts = [=](const Stream& stream, const Capture&) {
    return stream.context == context;
  };
  return SpoilCaptures(conflicts) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

CUresult RefuseIfUnsafe() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
  const auto conflicts = [](const Stream&, const Capture& capture) {
    if (capture.thread == pthread_self()) return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == capture.mode;
  };
  return SpoilCaptures(conflicts) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

}  // namespace mycudart::standin

using namespace mycudart::standin;

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return CallOnStream(handle, [=](Stream& stream) { return Begin(stream, nullptr, {}, mode); });
}

CUresult cuStreamBeginCaptureToGraph(CUstream handle, CUgraph target, const CUgraphNode* after,
                                     const CUgraphEdgeData* /*data*/, size_t count,
                                     CUstreamCaptureMode mode) {
  return CallOnStream(handle, [=](Stream& stream) {
    auto* graph = Find<Graph>(target);
    if (graph == nullptr || !graph->Has({after, count})) return CUDA_ERROR_INVALID_VALUE;
    return Begin(stream, graph, {after, count}, mode);
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return CallOnStream(handle, [=](Stream& stream) { return End(stream, graph); });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return CallOnStream(handle, [=](Stream& stream) { return GetStatus(stream, status); });
}

CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** after,
                                   const CUgraphEdgeData** data, size_t* count) {
  return CallOnStream(handle, [=](Stream& stream) {
    RETURN_IF_FAILED(GetStatus(stream, status));
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_SUCCESS;
    auto& [capture, nodes] = stream.capturing;
    Answer(id, capture->id);
    Answer(graph, capture->graph);
    Answer(after, nodes.data());
    stream.plain_edges.resize(nodes.size());
    Answer(data, stream.plain_edges.data());
    Answer(count, nodes.size());
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream handle, CUgraphNode* after,
                                              const CUgraphEdgeData* /*data*/, size_t count,
                                              unsigned flags) {
  return CallOnStream(handle, [=](Stream& stream) {
    CapturePoint& point = stream.capturing;
    if (point.capture == nullptr) return CUDA_ERROR_ILLEGAL_STATE;
    if (!point.capture->graph->Has({after, count})) return CUDA_ERROR_INVALID_VALUE;
    const std::vector<CUgraphNode> given(after, after + count);
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) point.nodes.clear();
    AddNodes(given, point);
    return CUDA_SUCCESS;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return Call(Needs::kInit, [=] {
    if (mode == nullptr || *mode > CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_INVALID_VALUE;
    return Answer(mode, std::exchange(thread_mode, *mode));
  });
}
