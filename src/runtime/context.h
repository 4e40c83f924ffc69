// The context in which a thread's calls run: the one that is current in the driver or, if there is
// none, the primary context of the thread's device.
#pragma once
#include <atomic>

#include "driver/functions.h"
#include "runtime/thread.h"

namespace mycudart {
namespace internal {

// Counts from 1, and goes up with each cudaDeviceReset, which outdates what threads know.
extern constinit std::atomic<uint32_t> context_epoch;

inline bool IsUpToDate(const KnownContext& known) {
  return known.epoch == context_epoch.load(std::memory_order_relaxed);
}

inline bool IsKnown(CUcontext current) {
  return current == this_thread.context.handle && IsUpToDate(this_thread.context);
}

Status BindContext(CUcontext current);
Status FindDevice(CUcontext current, int* device);

}  // namespace internal

// Makes a context current if none is, and has this_thread.context describe it. It asks the
// driver each time, because programs switch contexts behind the runtime's back.
[[gnu::always_inline]] inline Status EnsureContext() {
  CUcontext current = nullptr;
  RETURN_IF_ERROR(driver::cuCtxGetCurrent(&current));
  if (internal::IsKnown(current)) [[likely]]
    return cudaSuccess;
  return internal::BindContext(current);
}

// The device that the thread's calls go to. Creates no context.
inline Status GetCurrentDevice(int* device) {
  CUcontext current = nullptr;
  RETURN_IF_ERROR(driver::cuCtxGetCurrent(&current));
  if (!internal::IsKnown(current) || !this_thread.context.primary) [[unlikely]] {
    return internal::FindDevice(current, device);
  }
  *device = this_thread.context.device;
  return cudaSuccess;
}

// The same after EnsureContext, which has asked the driver already.
inline Status GetContextDevice(int* device) {
  *device = this_thread.context.device;
  return this_thread.context.primary ? cudaSuccess : driver::cuCtxGetDevice(device);
}

enum class ContextKind : uint8_t {
  kNone,
  kPrimary,
  kGreen,  // A part of the primary context, with a handle of its own.
  kUser,
};

// What is current on this thread, and the device that its calls go to. Creates no context.
Status GetCurrentContextKind(ContextKind* kind, int* device);

// Makes the device's primary context current, in place of the top of the thread's stack.
Status UseDevice(int device);

// Resets the primary context, if that is what is current.
Status ResetCurrentDevice();

// To be called when the driver has answered CUDA_ERROR_CONTEXT_IS_DESTROYED. Succeeds if the
// program had reset the current primary context through the driver, which is now active again.
// Otherwise returns the error to report.
Status ReviveContext();

}  // namespace mycudart
