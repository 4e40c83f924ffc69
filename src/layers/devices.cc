#include "layers/devices.h"

#include "base/lazy_array.h"
#include "driver/contexts.h"
#include "driver/streams.h"

namespace mycudart::layers {
namespace {

constinit std::atomic<int> devices_counted{0};
constinit LazyArray<std::atomic<CUcontext>> primary_contexts;  // A reset keeps the handle.

}  // namespace

Status CountDevices() {
  int count = 0;
  RETURN_IF_ERROR(driver::cuDeviceGetCount(&count));
  primary_contexts.GetOrCreate(count);
  devices_counted = count;
  return cudaSuccess;
}

int DeviceCount() { return devices_counted.load(std::memory_order_acquire); }

CUcontext ActivePrimaryContext(int device) {
  unsigned flags = 0;
  int active = 0;
  if (device < 0 || device >= DeviceCount() ||
      !below_all(driver::cuDevicePrimaryCtxGetState, device, &flags, &active).ok() || active == 0) {
    return nullptr;
  }
  // The driver tells the handle only by retaining the context.
  std::atomic<CUcontext>& known = primary_contexts.Get()[device];
  if (CUcontext context = nullptr;
      known == nullptr && below_all(driver::cuDevicePrimaryCtxRetain, &context, device).ok()) {
    known = context;
    below_all(driver::cuDevicePrimaryCtxRelease, device).IgnoreError();
  }
  return known;
}

uint64_t ContextId(CUcontext context) {
  unsigned long long id = 0;
  return context != nullptr && driver::cuCtxGetId(context, &id).ok() ? id : kNoContextId;
}

uint64_t CurrentContextId() {
  unsigned long long id = 0;
  return driver::cuCtxGetId(nullptr, &id).ok() ? id : kNoContextId;
}

// Not cuStreamGetDevice, which is not allowed during a capture.
int DeviceOf(CUstream stream) {
  if (DeviceCount() == 1) return 0;
  int device = -1;
  const auto ask = [&] { return driver::cuCtxGetDevice(&device); };
  if (IsDefaultStream(stream)) return ask().ok() ? device : -1;
  CUcontext context = nullptr;
  return GetStreamContext(stream, &context).ok() && InContext(context, ask).ok() ? device : -1;
}

uint64_t CountResidentThreads(int device) {
  return static_cast<uint64_t>(DeviceAttribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device)) *
         DeviceAttribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device);
}

}  // namespace mycudart::layers
