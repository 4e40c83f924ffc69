// Execution context management, from CUDA 13.1: green contexts, and the resources that they are
// made of. A cudaExecutionContext_t is the driver's CUcontext. No call here changes what is
// current.
#include "driver/contexts.h"
#include "runtime/device.h"
#include "runtime/entry.h"

#if CUDA_VERSION >= 13010
namespace mycudart::driver::for13_1 {
DRIVER_FUNCTION(cuCtxGetDevResource, 12040);
DRIVER_FUNCTION(cuCtxGetDevice, 13000);
DRIVER_FUNCTION(cuCtxWaitEvent, 12050);
DRIVER_FUNCTION(cuDevResourceGenerateDesc, 12040);
DRIVER_FUNCTION(cuDevSmResourceSplit, 13010);
DRIVER_FUNCTION(cuDevSmResourceSplitByCount, 12040);
DRIVER_FUNCTION(cuDeviceGetDevResource, 12040);
DRIVER_FUNCTION(cuGreenCtxCreate, 12040);
DRIVER_FUNCTION(cuGreenCtxDestroy, 12040);
DRIVER_FUNCTION(cuStreamGetDevResource, 13010);
}  // namespace mycudart::driver::for13_1

using namespace mycudart;

namespace {

// Null does not stand for the current context, as it does in the driver.
cudaError_t ContextEntry(const auto& args, cudaExecutionContext_t context, const auto& body) {
  return Entry<Needs::kNamedContext>(args, [&]() -> Status {
    if (context == nullptr) return cudaErrorInvalidValue;
    return body(reinterpret_cast<CUcontext>(context));
  });
}

// Null if it is another kind of context.
Status GetGreenContext(CUcontext context, CUgreenCtx* green) {
  return InContext(context, [=] { return driver::cuStreamGetGreenCtx(nullptr, green); });
}

// A green context's streams are all non-blocking.
Status CreateStream(CUstream* stream, CUcontext context, unsigned flags, int priority) {
  CUgreenCtx green = nullptr;
  RETURN_IF_ERROR(GetGreenContext(context, &green));
  if (green != nullptr) {
    return driver::cuGreenCtxStreamCreate(stream, green, flags | CU_STREAM_NON_BLOCKING, priority);
  }
  return InContext(context,
                   [=] { return driver::cuStreamCreateWithPriority(stream, flags, priority); });
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaDeviceGetDevResource(int device, cudaDevResource* resource,
                                                     cudaDevResourceType type) {
  return Entry<Needs::kDriver>(Args(device, resource, type), [=] {
    return driver::for13_1::cuDeviceGetDevResource(device, Mirror<CUdevResource>(resource),
                                                   static_cast<CUdevResourceType>(type));
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamGetDevResource(cudaStream_t stream, cudaDevResource* resource,
                                                     cudaDevResourceType type) {
  return Entry(Args(stream, resource, type), [=]() -> Status {
    if (driver::Version() >= 13010) {
      return driver::for13_1::cuStreamGetDevResource(stream, Mirror<CUdevResource>(resource),
                                                     static_cast<CUdevResourceType>(type));
    }
    // An older driver can still tell which SMs the stream's context has.
    CUcontext context = nullptr;
    RETURN_IF_ERROR(GetStreamContext(stream, &context));
    if (resource != nullptr && type != cudaDevResourceTypeSm) return cudaErrorInvalidResourceType;
    return driver::for13_1::cuCtxGetDevResource(context, Mirror<CUdevResource>(resource),
                                                static_cast<CUdevResourceType>(type));
  });
}

MYCUDART_EXPORT cudaError_t cudaStreamGetDevResource_ptsz(cudaStream_t stream,
                                                          cudaDevResource* resource,
                                                          cudaDevResourceType type) {
  return cudaStreamGetDevResource(PerThread(stream), resource, type);
}

MYCUDART_EXPORT cudaError_t cudaDevSmResourceSplitByCount(cudaDevResource* groups, unsigned* count,
                                                          const cudaDevResource* whole,
                                                          cudaDevResource* rest, unsigned flags,
                                                          unsigned least_sms) {
  return Entry<Needs::kDriver>(Args(groups, count, whole, rest, flags, least_sms), [=] {
    return driver::for13_1::cuDevSmResourceSplitByCount(
        Mirror<CUdevResource>(groups), count, Mirror<CUdevResource>(whole),
        Mirror<CUdevResource>(rest), flags, least_sms);
  });
}

MYCUDART_EXPORT cudaError_t cudaDevSmResourceSplit(cudaDevResource* groups, unsigned count,
                                                   const cudaDevResource* whole,
                                                   cudaDevResource* rest, unsigned flags,
                                                   cudaDevSmResourceGroupParams* wanted) {
  return Entry<Needs::kDriver>(Args(groups, count, whole, rest, flags, wanted), [=] {
    return driver::for13_1::cuDevSmResourceSplit(
        Mirror<CUdevResource>(groups), count, Mirror<CUdevResource>(whole),
        Mirror<CUdevResource>(rest), flags, Mirror<CU_DEV_SM_RESOURCE_GROUP_PARAMS>(wanted));
  });
}

MYCUDART_EXPORT cudaError_t cudaDevResourceGenerateDesc(cudaDevResourceDesc_t* descriptor,
                                                        cudaDevResource* resources,
                                                        unsigned count) {
  return Entry<Needs::kDriver>(Args(descriptor, resources, count), [=]() -> Status {
    if (count == 0) return cudaErrorInvalidValue;  // Driver 580 crashes.
    return driver::for13_1::cuDevResourceGenerateDesc(descriptor, Mirror<CUdevResource>(resources),
                                                      count);
  });
}

MYCUDART_EXPORT cudaError_t cudaGreenCtxCreate(cudaExecutionContext_t* context,
                                               cudaDevResourceDesc_t descriptor, int device,
                                               unsigned flags) {
  return Entry<Needs::kDriver>(Args(context, descriptor, device, flags), [=]() -> Status {
    if (context == nullptr || descriptor == nullptr || flags != 0) return cudaErrorInvalidValue;
    CUgreenCtx green = nullptr;
    // Before CUDA 13.3, the driver insists on this flag.
    RETURN_IF_ERROR(
        driver::for13_1::cuGreenCtxCreate(&green, descriptor, device, CU_GREEN_CTX_DEFAULT_STREAM));
    return driver::cuCtxFromGreenCtx(Mirror<CUcontext>(context), green);
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetExecutionCtx(cudaExecutionContext_t* context, int device) {
  return Entry<Needs::kDriver>(Args(context, device), [=] {
    return context != nullptr ? RetainPrimaryContext(device, Mirror<CUcontext>(context))
                              : cudaErrorInvalidValue;
  });
}

MYCUDART_EXPORT cudaError_t cudaExecutionCtxDestroy(cudaExecutionContext_t context) {
  return ContextEntry(Args(context), context, [](CUcontext handle) -> Status {
    CUgreenCtx green = nullptr;
    RETURN_IF_ERROR(GetGreenContext(handle, &green));
    return green != nullptr ? driver::for13_1::cuGreenCtxDestroy(green) : cudaErrorInvalidValue;
  });
}

MYCUDART_EXPORT cudaError_t cudaExecutionCtxStreamCreate(cudaStream_t* stream,
                                                         cudaExecutionContext_t context,
                                                         unsigned flags, int priority) {
  return ContextEntry(Args(stream, context, flags, priority), context, [=](CUcontext handle) {
    return CreateStream(stream, handle, flags, priority);
  });
}

MYCUDART_EXPORT cudaError_t cudaExecutionCtxGetDevResource(cudaExecutionContext_t context,
                                                           cudaDevResource* resource,
                                                           cudaDevResourceType type) {
  return ContextEntry(Args(context, resource, type), context, [=](CUcontext handle) {
    return driver::for13_1::cuCtxGetDevResource(handle, Mirror<CUdevResource>(resource),
                                                static_cast<CUdevResourceType>(type));
  });
}

MYCUDART_EXPORT cudaError_t cudaExecutionCtxGetDevice(int* device, cudaExecutionContext_t context) {
  return ContextEntry(Args(device, context), context, [=](CUcontext handle) {
    return driver::for13_1::cuCtxGetDevice(device, handle);
  });
}

MYCUDART_EXPORT cudaError_t cudaExecutionCtxGetId(cudaExecutionContext_t context,
                                                  unsigned long long* id) {
  return ContextEntry(Args(context, id), context,
                      [=](CUcontext handle) { return driver::cuCtxGetId(handle, id); });
}

MYCUDART_EXPORT cudaError_t cudaExecutionCtxSynchronize(cudaExecutionContext_t context) {
  return ContextEntry(Args(context), context, driver::cuCtxSynchronize_v2);
}

MYCUDART_EXPORT cudaError_t cudaExecutionCtxRecordEvent(cudaExecutionContext_t context,
                                                        cudaEvent_t event) {
  return ContextEntry(Args(context, event), context,
                      [=](CUcontext handle) { return driver::cuCtxRecordEvent(handle, event); });
}

MYCUDART_EXPORT cudaError_t cudaExecutionCtxWaitEvent(cudaExecutionContext_t context,
                                                      cudaEvent_t event) {
  return ContextEntry(Args(context, event), context, [=](CUcontext handle) {
    return driver::for13_1::cuCtxWaitEvent(handle, event);
  });
}
#endif
