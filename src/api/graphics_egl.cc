// EGL interoperability.
#include "convert/egl_frame.h"
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaEglResourceLocationVidmem, CU_EGL_RESOURCE_LOCATION_VIDMEM));

MYCUDART_EXPORT cudaError_t cudaGraphicsEGLRegisterImage(cudaGraphicsResource_t* resource,
                                                         EGLImageKHR image, unsigned flags) {
  return Entry(Args(resource, image, flags), [=] {
    return driver::cuGraphicsEGLRegisterImage(Mirror<CUgraphicsResource>(resource), image, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphicsResourceGetMappedEglFrame(cudaEglFrame* frame,
                                                                  cudaGraphicsResource_t resource,
                                                                  unsigned index, unsigned level) {
  return Entry(Args(frame, resource, index, level), [=]() -> Status {
    if (frame == nullptr) return cudaErrorInvalidValue;
    CUeglFrame found{};
    RETURN_IF_ERROR(driver::cuGraphicsResourceGetMappedEglFrame(
        &found, reinterpret_cast<CUgraphicsResource>(resource), index, level));
    return FromDriver(found, frame);
  });
}

MYCUDART_EXPORT cudaError_t cudaEventCreateFromEGLSync(cudaEvent_t* event, EGLSyncKHR sync,
                                                       unsigned flags) {
  return Entry(Args(event, sync, flags),
               [=] { return driver::cuEventCreateFromEGLSync(event, sync, flags); });
}

MYCUDART_EXPORT cudaError_t cudaEGLStreamConsumerConnect(cudaEglStreamConnection* connection,
                                                         EGLStreamKHR frames) {
  return Entry(Args(connection, frames),
               [=] { return driver::cuEGLStreamConsumerConnect(connection, frames); });
}

MYCUDART_EXPORT cudaError_t cudaEGLStreamConsumerConnectWithFlags(
    cudaEglStreamConnection* connection, EGLStreamKHR frames, unsigned flags) {
  return Entry(Args(connection, frames, flags), [=] {
    return driver::cuEGLStreamConsumerConnectWithFlags(connection, frames, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaEGLStreamConsumerDisconnect(cudaEglStreamConnection* connection) {
  return Entry(Args(connection), [=] { return driver::cuEGLStreamConsumerDisconnect(connection); });
}

MYCUDART_EXPORT cudaError_t cudaEGLStreamConsumerAcquireFrame(cudaEglStreamConnection* connection,
                                                              cudaGraphicsResource_t* resource,
                                                              cudaStream_t* stream,
                                                              unsigned timeout) {
  return Entry(Args(connection, resource, stream, timeout), [=] {
    return driver::cuEGLStreamConsumerAcquireFrame(connection, Mirror<CUgraphicsResource>(resource),
                                                   stream, timeout);
  });
}

MYCUDART_EXPORT cudaError_t cudaEGLStreamConsumerReleaseFrame(cudaEglStreamConnection* connection,
                                                              cudaGraphicsResource_t resource,
                                                              cudaStream_t* stream) {
  return Entry(Args(connection, resource, stream), [=] {
    return driver::cuEGLStreamConsumerReleaseFrame(
        connection, reinterpret_cast<CUgraphicsResource>(resource), stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaEGLStreamProducerConnect(cudaEglStreamConnection* connection,
                                                         EGLStreamKHR frames, EGLint width,
                                                         EGLint height) {
  return Entry(Args(connection, frames, width, height), [=] {
    return driver::cuEGLStreamProducerConnect(connection, frames, width, height);
  });
}

MYCUDART_EXPORT cudaError_t cudaEGLStreamProducerDisconnect(cudaEglStreamConnection* connection) {
  return Entry(Args(connection), [=] { return driver::cuEGLStreamProducerDisconnect(connection); });
}

MYCUDART_EXPORT cudaError_t cudaEGLStreamProducerPresentFrame(cudaEglStreamConnection* connection,
                                                              cudaEglFrame frame,
                                                              cudaStream_t* stream) {
  return Entry(Args(connection, frame, stream), [&]() -> Status {
    CUeglFrame converted{};
    RETURN_IF_ERROR(ToDriver(frame, &converted));
    return driver::cuEGLStreamProducerPresentFrame(connection, converted, stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaEGLStreamProducerReturnFrame(cudaEglStreamConnection* connection,
                                                             cudaEglFrame* frame,
                                                             cudaStream_t* stream) {
  return Entry(Args(connection, frame, stream), [=]() -> Status {
    if (frame == nullptr) return cudaErrorInvalidValue;
    CUeglFrame returned{};
    RETURN_IF_ERROR(driver::cuEGLStreamProducerReturnFrame(connection, &returned, stream));
    return FromDriver(returned, frame);
  });
}
