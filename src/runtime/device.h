// The visible GPUs and their primary contexts. A device is its ordinal, which is also its CUdevice.
#pragma once
#include <span>
#include <vector>

#include "driver/status.h"

namespace mycudart {

// Part of Start. Everything below needs it.
Status FindDevices();

int DeviceCount();

inline Status CheckDevice(int device) {
  return device >= 0 && device < DeviceCount() ? cudaSuccess : cudaErrorInvalidDevice;
}

// The devices to try, in order, for a thread that has not chosen one. An empty list means all.
void SetDefaultDevices(std::span<const int> devices);
std::vector<int> DefaultDevices();

// Makes the device's primary context active. The runtime holds one retain of it, however often
// this is called, and takes a new one if the program has reset the context through the driver.
Status RetainPrimaryContext(int device, CUcontext* context);

// Destroys all that is in the primary context, and gives up the runtime's retain.
Status ResetPrimaryContext(int device);

// The primary context's handle, which a reset does not change; null until it was first retained.
CUcontext PrimaryContextHandle(int device);

// Whether `context` is the device's primary one. The driver can only tell by handing that out, so
// unless `may_activate` is set, a primary context that we never saw active is not recognised.
Status IsPrimaryContext(int device, CUcontext context, bool may_activate, bool* primary);

Status IsPrimaryContextActive(int device, bool* active);

// For the calls that must come before a device's first use.
Status CheckDeviceIsUnused(int device);

}  // namespace mycudart
