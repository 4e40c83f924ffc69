// Stream management: capturing a stream's work into a graph.
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaStreamCaptureModeRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED) &&
              Same(cudaStreamCaptureStatusInvalidated, CU_STREAM_CAPTURE_STATUS_INVALIDATED) &&
              Same(cudaStreamSetCaptureDependencies, CU_STREAM_SET_CAPTURE_DEPENDENCIES));

MYCUDART_EXPORT cudaError_t cudaStreamBeginCapture(cudaStream_t stream,
                                                   cudaStreamCaptureMode mode) {
  return Entry(Args(stream, mode), [=] {
    ForgetOwnStreams();
    return driver::cuStreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode));
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamBeginCapture_ptsz(cudaStream_t stream,
                                                        cudaStreamCaptureMode mode) {
  return cudaStreamBeginCapture(PerThread(stream), mode);
}

MYCUDART_EXPORT cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                                          const cudaGraphNode_t* after,
                                                          const cudaGraphEdgeData* edges,
                                                          size_t count,
                                                          cudaStreamCaptureMode mode) {
  return Entry(Args(stream, graph, after, edges, count, mode), [=] {
    ForgetOwnStreams();
    return driver::cuStreamBeginCaptureToGraph(stream, graph, after, Mirror<CUgraphEdgeData>(edges),
                                               count, static_cast<CUstreamCaptureMode>(mode));
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamBeginCaptureToGraph_ptsz(
    cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t* after,
    const cudaGraphEdgeData* edges, size_t count, cudaStreamCaptureMode mode) {
  return cudaStreamBeginCaptureToGraph(PerThread(stream), graph, after, edges, count, mode);
}

MYCUDART_EXPORT cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return Entry(Args(stream, graph), [=] { return driver::cuStreamEndCapture(stream, graph); });
}

MYCUDART_EXPORT cudaError_t cudaStreamEndCapture_ptsz(cudaStream_t stream, cudaGraph_t* graph) {
  return cudaStreamEndCapture(PerThread(stream), graph);
}

MYCUDART_EXPORT cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                                  cudaStreamCaptureStatus* status) {
  return Entry(Args(stream, status), [=] {
    return driver::cuStreamIsCapturing(stream, Mirror<CUstreamCaptureStatus>(status));
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamIsCapturing_ptsz(cudaStream_t stream,
                                                       cudaStreamCaptureStatus* status) {
  return cudaStreamIsCapturing(PerThread(stream), status);
}

MYCUDART_EXPORT cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream,
                                                     cudaStreamCaptureStatus* status,
                                                     unsigned long long* id, cudaGraph_t* graph,
                                                     const cudaGraphNode_t** after,
                                                     const cudaGraphEdgeData** edges,
                                                     size_t* count) {
  return Entry(Args(stream, status, id, graph, after, edges, count), [=] {
    return driver::cuStreamGetCaptureInfo(stream, Mirror<CUstreamCaptureStatus>(status),
                                          Mirror<cuuint64_t>(id), graph, after,
                                          Mirror<const CUgraphEdgeData*>(edges), count);
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamGetCaptureInfo_ptsz(
    cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
    cudaGraph_t* graph, const cudaGraphNode_t** after, const cudaGraphEdgeData** edges,
    size_t* count) {
  return cudaStreamGetCaptureInfo(PerThread(stream), status, id, graph, after, edges, count);
}

MYCUDART_EXPORT cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream,
                                                                cudaGraphNode_t* after,
                                                                const cudaGraphEdgeData* edges,
                                                                size_t count, unsigned flags) {
  return Entry(Args(stream, after, edges, count, flags), [=] {
    return driver::cuStreamUpdateCaptureDependencies(stream, after, Mirror<CUgraphEdgeData>(edges),
                                                     count, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamUpdateCaptureDependencies_ptsz(cudaStream_t stream,
                                                                     cudaGraphNode_t* after,
                                                                     const cudaGraphEdgeData* edges,
                                                                     size_t count, unsigned flags) {
  return cudaStreamUpdateCaptureDependencies(PerThread(stream), after, edges, count, flags);
}

MYCUDART_EXPORT cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return Entry(Args(mode), [=] {
    return mode != nullptr
               ? driver::cuThreadExchangeStreamCaptureMode(Mirror<CUstreamCaptureMode>(mode))
               : cudaErrorInvalidValue;
  });
}
