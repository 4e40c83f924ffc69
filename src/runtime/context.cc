#include "runtime/context.h"

#include "runtime/device.h"

namespace mycudart {

constinit thread_local ThreadState this_thread;
constinit std::atomic<uint32_t> internal::context_epoch{1};

namespace {

Status MakePrimaryCurrent(int device) {
  const uint32_t epoch = internal::context_epoch;
  CUcontext primary = nullptr;
  RETURN_IF_ERROR(RetainPrimaryContext(device, &primary));
  RETURN_IF_ERROR(driver::cuCtxSetCurrent(primary));
  this_thread.context = {.handle = primary, .epoch = epoch, .device = device, .primary = true};
  return cudaSuccess;
}

// A thread that has not chosen a device passes over those that do not work, such as one that
// another process holds exclusively, or whose memory is full.
Status UseFirstAvailableDevice() {
  Status status = cudaErrorNoDevice;
  for (const int device : DefaultDevices()) {
    status = UseDevice(device);
    if (status.ok()) break;
  }
  return status;
}

bool IsDestroyed(CUcontext context) {
  unsigned long long id = 0;
  return driver::cuCtxGetId(context, &id) == cudaErrorContextIsDestroyed;
}

}  // namespace

Status internal::BindContext(CUcontext current) {
  if (current == nullptr) {
    const int device = this_thread.chosen_device;
    return device >= 0 ? MakePrimaryCurrent(device) : UseFirstAvailableDevice();
  }
  ContextKind kind{};
  int device = 0;
  RETURN_IF_ERROR(GetCurrentContextKind(&kind, &device));
  if (kind == ContextKind::kPrimary) return MakePrimaryCurrent(device);
  this_thread.context = {.handle = current, .epoch = context_epoch};
  return cudaSuccess;
}

Status internal::FindDevice(CUcontext current, int* device) {
  if (current != nullptr) return driver::cuCtxGetDevice(device);
  *device = this_thread.chosen_device >= 0 ? this_thread.chosen_device : DefaultDevices().front();
  return cudaSuccess;
}

Status GetCurrentContextKind(ContextKind* kind, int* device) {
  CUcontext current = nullptr;
  RETURN_IF_ERROR(driver::cuCtxGetCurrent(&current));
  RETURN_IF_ERROR(internal::FindDevice(current, device));
  *kind = ContextKind::kNone;
  if (current == nullptr) return cudaSuccess;
  bool primary = false;
  RETURN_IF_ERROR(IsPrimaryContext(*device, current, /*may_activate=*/false, &primary));
  *kind = ContextKind::kPrimary;
  if (primary) return cudaSuccess;
  CUgreenCtx green = nullptr;
  RETURN_IF_ERROR(driver::cuStreamGetGreenCtx(nullptr, &green));
  *kind = green != nullptr ? ContextKind::kGreen : ContextKind::kUser;
  return cudaSuccess;
}

Status UseDevice(int device) {
  CUcontext current = nullptr;
  RETURN_IF_ERROR(driver::cuCtxGetCurrent(&current));
  const KnownContext& known = this_thread.context;
  if (!internal::IsKnown(current) || !known.primary || known.device != device ||
      IsDestroyed(current)) {
    RETURN_IF_ERROR(MakePrimaryCurrent(device));
  }
  this_thread.chosen_device = device;
  return cudaSuccess;
}

Status ResetCurrentDevice() {
  ContextKind kind{};
  int device = 0;
  RETURN_IF_ERROR(GetCurrentContextKind(&kind, &device));
  if (kind != ContextKind::kPrimary) return cudaSuccess;
  RETURN_IF_ERROR(ResetPrimaryContext(device));
  ++internal::context_epoch;
  return cudaSuccess;
}

Status ReviveContext() {
  CUcontext current = nullptr;
  RETURN_IF_ERROR(driver::cuCtxGetCurrent(&current));
  if (current == nullptr) return cudaErrorContextIsDestroyed;
  int device = 0;
  bool primary = false;
  RETURN_IF_ERROR(driver::cuCtxGetDevice(&device));
  const bool destroyed = IsDestroyed(current);
  RETURN_IF_ERROR(IsPrimaryContext(device, current, /*may_activate=*/destroyed, &primary));
  // Even if it is not destroyed now: another thread may have been quicker to revive it.
  if (primary) return MakePrimaryCurrent(device);
  return destroyed ? cudaErrorDeviceUninitialized : cudaErrorContextIsDestroyed;
}

}  // namespace mycudart
