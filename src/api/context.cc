// Device management: the calls that act on a device's context.
#include "runtime/device.h"
#include "runtime/entry.h"

using namespace mycudart;

namespace {

static_assert(Same(cudaDeviceScheduleBlockingSync, CU_CTX_SCHED_BLOCKING_SYNC) &&
              Same(cudaDeviceMapHost, CU_CTX_MAP_HOST) &&
              Same(cudaDeviceSyncMemops, CU_CTX_SYNC_MEMOPS));
static_assert(Same(cudaLimitPersistingL2CacheSize, CU_LIMIT_PERSISTING_L2_CACHE_SIZE));
static_assert(Same(cudaFuncCachePreferEqual, CU_FUNC_CACHE_PREFER_EQUAL));

// Host memory is always mapped, and the driver refuses to be told so.
Status SetPrimaryFlags(int device, unsigned flags) {
  const unsigned schedule = flags & cudaDeviceScheduleMask;
  if ((flags & ~cudaDeviceMask) != 0 || (schedule & (schedule - 1)) != 0) {
    return cudaErrorInvalidValue;
  }
  return driver::cuDevicePrimaryCtxSetFlags(device, flags & ~cudaDeviceMapHost);
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaDeviceSynchronize() {
  return Entry(Args(), [] { return driver::cuCtxSynchronize(); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceReset() {
  return Entry<Needs::kDriver>(Args(), [] { return ResetCurrentDevice(); });
}

MYCUDART_EXPORT cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  return Entry<Needs::kDriver>(Args(device, device_flags, flags), [=]() -> Status {
    RETURN_IF_ERROR(CheckDevice(device));
    if ((flags & cudaInitDeviceFlagsAreValid) != 0) {
      RETURN_IF_ERROR(SetPrimaryFlags(device, device_flags));
    }
    CUcontext context = nullptr;
    return RetainPrimaryContext(device, &context);
  });
}

MYCUDART_EXPORT cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return Entry<Needs::kDriver>(Args(flags), [=]() -> Status {
    ContextKind kind{};
    int device = 0;
    RETURN_IF_ERROR(GetCurrentContextKind(&kind, &device));
    if (kind == ContextKind::kUser) return cudaErrorIncompatibleDriverContext;
    RETURN_IF_ERROR(SetPrimaryFlags(device, flags));
    return EnsureContext();
  });
}

MYCUDART_EXPORT cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return Entry<Needs::kDriver>(Args(flags), [=]() -> Status {
    if (flags == nullptr) return cudaErrorInvalidValue;
    ContextKind kind{};
    int device = 0;
    RETURN_IF_ERROR(GetCurrentContextKind(&kind, &device));
    if (kind == ContextKind::kUser) {
      RETURN_IF_ERROR(driver::cuCtxGetFlags(flags));
    } else {
      int active = 0;
      RETURN_IF_ERROR(driver::cuDevicePrimaryCtxGetState(device, flags, &active));
      const bool just_reset = kind == ContextKind::kPrimary && active == 0;
      if (!just_reset) *flags |= cudaDeviceMapHost;
    }
    *flags &= ~(CU_CTX_COREDUMP_ENABLE | CU_CTX_USER_COREDUMP_ENABLE);
    return cudaSuccess;
  });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return Entry(Args(value, limit),
               [=] { return driver::cuCtxGetLimit(value, static_cast<CUlimit>(limit)); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return Entry(Args(limit, value),
               [=] { return driver::cuCtxSetLimit(static_cast<CUlimit>(limit), value); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* config) {
  return Entry(Args(config),
               [=] { return driver::cuCtxGetCacheConfig(Mirror<CUfunc_cache>(config)); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache config) {
  return Entry(Args(config),
               [=] { return driver::cuCtxSetCacheConfig(static_cast<CUfunc_cache>(config)); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return Entry(Args(least, greatest),
               [=] { return driver::cuCtxGetStreamPriorityRange(least, greatest); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* config) {
  return Entry(Args(config),
               [=] { return driver::cuCtxGetSharedMemConfig(Mirror<CUsharedconfig>(config)); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig config) {
  return Entry(Args(config), [=] {
    return driver::cuCtxSetSharedMemConfig(static_cast<CUsharedconfig>(config));
  });
}

MYCUDART_EXPORT cudaError_t cudaCtxResetPersistingL2Cache() {
  return Entry(Args(), [] { return driver::cuCtxResetPersistingL2Cache(); });
}

MYCUDART_EXPORT cudaError_t cudaDeviceFlushGPUDirectRDMAWrites(
    cudaFlushGPUDirectRDMAWritesTarget target, cudaFlushGPUDirectRDMAWritesScope scope) {
  static_assert(Same(cudaFlushGPUDirectRDMAWritesToAllDevices,
                     CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_ALL_DEVICES));
  return Entry(Args(target, scope), [=] {
    return driver::cuFlushGPUDirectRDMAWrites(static_cast<CUflushGPUDirectRDMAWritesTarget>(target),
                                              static_cast<CUflushGPUDirectRDMAWritesScope>(scope));
  });
}
