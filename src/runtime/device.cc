#include "runtime/device.h"

#include <atomic>
#include <numeric>
#include <utility>

#include "base/lazy_array.h"
#include "base/mutex.h"
#include "driver/functions.h"
#include "runtime/process.h"

namespace mycudart {
namespace {

struct Device {
  std::atomic<CUcontext> primary{nullptr};
  Mutex mutex;
  bool retained = false;  // Guarded by `mutex`.
};

constinit LazyArray<Device> all_devices;
constinit std::atomic<int> device_count{0};

constinit Mutex defaults_mutex;
constinit std::vector<int>* default_devices = nullptr;  // Guarded by `defaults_mutex`.

// A plug-in with the static runtime takes its copy along when it is unloaded. At exit, the driver
// has shut down by now, and refuses.
[[gnu::destructor(101)]] void ReleasePrimaryContexts() {
  for (int device = 0; !IsForkedChild() && device < device_count; ++device) {
    Device& state = all_devices.Get()[device];
    const std::unique_lock lock(state.mutex, std::try_to_lock);
    if (lock && std::exchange(state.retained, false))
      driver::cuDevicePrimaryCtxRelease(device).IgnoreError();
  }
}

}  // namespace

Status FindDevices() {
  int count = 0;
  RETURN_IF_ERROR(driver::cuDeviceGetCount(&count));
  if (count == 0) return cudaErrorNoDevice;
  all_devices.GetOrCreate(count);
  device_count = count;
  return cudaSuccess;
}

int DeviceCount() { return device_count; }

void SetDefaultDevices(std::span<const int> devices) {
  const std::scoped_lock lock(defaults_mutex);
  if (default_devices == nullptr) default_devices = new std::vector<int>;
  default_devices->assign(devices.begin(), devices.end());
}

std::vector<int> DefaultDevices() {
  const std::scoped_lock lock(defaults_mutex);
  if (default_devices != nullptr && !default_devices->empty()) return *default_devices;
  std::vector<int> all(DeviceCount());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Status RetainPrimaryContext(int device, CUcontext* context) {
  RETURN_IF_ERROR(CheckDevice(device));
  Device& state = all_devices.Get()[device];
  const std::scoped_lock lock(state.mutex);
  if (state.retained) {
    bool active = false;
    RETURN_IF_ERROR(IsPrimaryContextActive(device, &active));
    if (active) {
      *context = state.primary;
      return cudaSuccess;
    }
    // A reset leaves our retain counted. If the program released it for us, this fails.
    driver::cuDevicePrimaryCtxRelease(device).IgnoreError();
    state.retained = false;
  }
  const Status status = driver::cuDevicePrimaryCtxRetain(context, device);
  // A fault on the device outlasts a reset: the driver answers each later retain with it.
  if (!status.ok()) return IsDeviceFault(status) ? cudaErrorDevicesUnavailable : status;
  state.primary = *context;
  state.retained = true;
  return cudaSuccess;
}

Status ResetPrimaryContext(int device) {
  Device& state = all_devices.Get()[device];
  const std::scoped_lock lock(state.mutex);
  RETURN_IF_ERROR(driver::cuDevicePrimaryCtxReset(device));
  if (state.retained) driver::cuDevicePrimaryCtxRelease(device).IgnoreError();
  state.retained = false;
  return cudaSuccess;
}

CUcontext PrimaryContextHandle(int device) { return all_devices.Get()[device].primary; }

Status IsPrimaryContext(int device, CUcontext context, bool may_activate, bool* primary) {
  if (PrimaryContextHandle(device) == nullptr) {
    bool active = false;
    RETURN_IF_ERROR(IsPrimaryContextActive(device, &active));
    if (active || may_activate) {
      CUcontext handle = nullptr;
      RETURN_IF_ERROR(driver::cuDevicePrimaryCtxRetain(&handle, device));
      all_devices.Get()[device].primary = handle;
      RETURN_IF_ERROR(driver::cuDevicePrimaryCtxRelease(device));
    }
  }
  *primary = context == PrimaryContextHandle(device);
  return cudaSuccess;
}

Status IsPrimaryContextActive(int device, bool* active) {
  unsigned flags = 0;
  int is_active = 0;
  RETURN_IF_ERROR(driver::cuDevicePrimaryCtxGetState(device, &flags, &is_active));
  *active = is_active != 0;
  return cudaSuccess;
}

Status CheckDeviceIsUnused(int device) {
  RETURN_IF_ERROR(CheckDevice(device));
  bool active = false;
  RETURN_IF_ERROR(IsPrimaryContextActive(device, &active));
  return active ? cudaErrorSetOnActiveProcess : cudaSuccess;
}

}  // namespace mycudart
