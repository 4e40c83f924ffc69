// Event management. A cudaEvent_t is the driver's CUevent.
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaEventInterprocess, CU_EVENT_INTERPROCESS) &&
              Same(cudaEventRecordExternal, CU_EVENT_RECORD_EXTERNAL));

MYCUDART_EXPORT cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return Entry(Args(event), [=] { return driver::cuEventCreate(event, CU_EVENT_DEFAULT); });
}

MYCUDART_EXPORT cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return Entry(Args(event, flags), [=] { return driver::cuEventCreate(event, flags); });
}

MYCUDART_EXPORT cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return Entry(Args(event), [=] { return driver::cuEventDestroy(event); });
}

MYCUDART_EXPORT cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return Entry(Args(event, stream), [=] { return driver::cuEventRecord(event, stream); });
}

MYCUDART_EXPORT cudaError_t cudaEventRecord_ptsz(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecord(event, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream,
                                                     unsigned flags) {
  return Entry(Args(event, stream, flags),
               [=] { return driver::cuEventRecordWithFlags(event, stream, flags); });
}

MYCUDART_EXPORT cudaError_t cudaEventRecordWithFlags_ptsz(cudaEvent_t event, cudaStream_t stream,
                                                          unsigned flags) {
  return cudaEventRecordWithFlags(event, PerThread(stream), flags);
}

// A thread that only watches events gets no context.
MYCUDART_EXPORT cudaError_t cudaEventQuery(cudaEvent_t event) {
  return Entry<Needs::kDriver>(Args(event), [=] { return driver::cuEventQuery(event); });
}

MYCUDART_EXPORT cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return Entry<Needs::kDriver>(Args(event), [=] { return driver::cuEventSynchronize(event); });
}

MYCUDART_EXPORT cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start,
                                                 cudaEvent_t end) {
  return Entry(Args(milliseconds, start, end), [=] {
    return milliseconds != nullptr ? driver::cuEventElapsedTime(milliseconds, start, end)
                                   : cudaErrorInvalidValue;
  });
}
