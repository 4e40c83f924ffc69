// Stream management. A cudaStream_t is the driver's CUstream.
#include <memory>

#include "runtime/entry.h"

using namespace mycudart;

namespace {

static_assert(Same(cudaStreamNonBlocking, CU_STREAM_NON_BLOCKING) &&
              Same(cudaEventWaitExternal, CU_EVENT_WAIT_EXTERNAL));

// The program's callback wants a runtime error code, and the stream as the program named it.
struct Callback {
  cudaStreamCallback_t function;
  cudaStream_t stream;
  void* data;

  static void Call(CUstream /*stream*/, CUresult result, void* self) {
    const std::unique_ptr<Callback> callback(static_cast<Callback*>(self));
    callback->function(callback->stream, Translate(result), callback->data);
  }
};

Status AddCallback(cudaStream_t queue, const Callback& callback, unsigned flags) {
  if (callback.function == nullptr) return cudaErrorInvalidValue;
  auto* copy = new Callback(callback);
  const Status status = driver::cuStreamAddCallback(queue, Callback::Call, copy, flags);
  if (!status.ok()) delete copy;
  return status;
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return Entry(Args(stream), [=] { return driver::cuStreamCreate(stream, CU_STREAM_DEFAULT); });
}

MYCUDART_EXPORT cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return Entry(Args(stream, flags), [=] { return driver::cuStreamCreate(stream, flags); });
}

MYCUDART_EXPORT cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags,
                                                         int priority) {
  return Entry(Args(stream, flags, priority),
               [=] { return driver::cuStreamCreateWithPriority(stream, flags, priority); });
}

MYCUDART_EXPORT cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return Entry(Args(stream), [=] { return driver::cuStreamDestroy(stream); });
}

MYCUDART_EXPORT cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return Entry(Args(stream), [=] { return driver::cuStreamSynchronize(stream); });
}

MYCUDART_EXPORT cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t stream) {
  return cudaStreamSynchronize(PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return Entry(Args(stream), [=] { return driver::cuStreamQuery(stream); });
}

MYCUDART_EXPORT cudaError_t cudaStreamQuery_ptsz(cudaStream_t stream) {
  return cudaStreamQuery(PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                                unsigned flags) {
  return Entry(Args(stream, event, flags),
               [=] { return driver::cuStreamWaitEvent(stream, event, flags); });
}

MYCUDART_EXPORT cudaError_t cudaStreamWaitEvent_ptsz(cudaStream_t stream, cudaEvent_t event,
                                                     unsigned flags) {
  return cudaStreamWaitEvent(PerThread(stream), event, flags);
}

MYCUDART_EXPORT cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return Entry(Args(stream, flags), [=] { return driver::cuStreamGetFlags(stream, flags); });
}

MYCUDART_EXPORT cudaError_t cudaStreamGetFlags_ptsz(cudaStream_t stream, unsigned* flags) {
  return cudaStreamGetFlags(PerThread(stream), flags);
}

MYCUDART_EXPORT cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return Entry(Args(stream, priority),
               [=] { return driver::cuStreamGetPriority(stream, priority); });
}

MYCUDART_EXPORT cudaError_t cudaStreamGetPriority_ptsz(cudaStream_t stream, int* priority) {
  return cudaStreamGetPriority(PerThread(stream), priority);
}

MYCUDART_EXPORT cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return Entry(Args(stream, id), [=] { return driver::cuStreamGetId(stream, id); });
}

MYCUDART_EXPORT cudaError_t cudaStreamGetId_ptsz(cudaStream_t stream, unsigned long long* id) {
  return cudaStreamGetId(PerThread(stream), id);
}

MYCUDART_EXPORT cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return Entry(Args(stream, device), [=] {
    return device != nullptr ? driver::cuStreamGetDevice(stream, device) : cudaErrorInvalidValue;
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamGetDevice_ptsz(cudaStream_t stream, int* device) {
  return cudaStreamGetDevice(PerThread(stream), device);
}

MYCUDART_EXPORT cudaError_t cudaStreamAddCallback(cudaStream_t stream,
                                                  cudaStreamCallback_t callback, void* data,
                                                  unsigned flags) {
  return Entry(Args(stream, callback, data, flags),
               [=] { return AddCallback(stream, {callback, stream, data}, flags); });
}

MYCUDART_EXPORT cudaError_t cudaStreamAddCallback_ptsz(cudaStream_t stream,
                                                       cudaStreamCallback_t callback, void* data,
                                                       unsigned flags) {
  return Entry(Args(stream, callback, data, flags),
               [=] { return AddCallback(PerThread(stream), {callback, stream, data}, flags); });
}

MYCUDART_EXPORT cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function,
                                               void* data) {
  return Entry(Args(stream, function, data),
               [=] { return driver::cuLaunchHostFunc(stream, function, data); });
}

MYCUDART_EXPORT cudaError_t cudaLaunchHostFunc_ptsz(cudaStream_t stream, cudaHostFn_t function,
                                                    void* data) {
  return cudaLaunchHostFunc(PerThread(stream), function, data);
}

MYCUDART_EXPORT cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaLaunchAttributeID id,
                                                   cudaLaunchAttributeValue* value) {
  return Entry(Args(stream, id, value), [=] {
    return driver::cuStreamGetAttribute(stream, static_cast<CUlaunchAttributeID>(id),
                                        Mirror<CUlaunchAttributeValue>(value));
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamGetAttribute_ptsz(cudaStream_t stream,
                                                        cudaLaunchAttributeID id,
                                                        cudaLaunchAttributeValue* value) {
  return cudaStreamGetAttribute(PerThread(stream), id, value);
}

MYCUDART_EXPORT cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaLaunchAttributeID id,
                                                   const cudaLaunchAttributeValue* value) {
  return Entry(Args(stream, id, value), [=] {
    return driver::cuStreamSetAttribute(stream, static_cast<CUlaunchAttributeID>(id),
                                        Mirror<CUlaunchAttributeValue>(value));
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamSetAttribute_ptsz(cudaStream_t stream,
                                                        cudaLaunchAttributeID id,
                                                        const cudaLaunchAttributeValue* value) {
  return cudaStreamSetAttribute(PerThread(stream), id, value);
}

MYCUDART_EXPORT cudaError_t cudaStreamCopyAttributes(cudaStream_t dst, cudaStream_t src) {
  return Entry(Args(dst, src), [=] { return driver::cuStreamCopyAttributes(dst, src); });
}

MYCUDART_EXPORT cudaError_t cudaStreamCopyAttributes_ptsz(cudaStream_t dst, cudaStream_t src) {
  return cudaStreamCopyAttributes(PerThread(dst), PerThread(src));
}
