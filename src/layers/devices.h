// What layers ask of devices and contexts. None of it creates a context.
#pragma once
#include "driver/functions.h"

namespace mycudart::layers {

// To be called before the rest.
Status CountDevices();

int DeviceCount();

// 0 if the driver will not tell.
inline int DeviceAttribute(CUdevice_attribute name, int device) {
  int value = 0;
  return driver::cuDeviceGetAttribute(&value, name, device).ok() ? value : 0;
}

// Null if the thread has none.
inline CUcontext CurrentContext() {
  CUcontext context = nullptr;
  driver::cuCtxGetCurrent(&context).IgnoreError();
  return context;
}

// Null while it is not active.
CUcontext ActivePrimaryContext(int device);

// A primary context keeps its handle when it ends and another thread retains it at once, but not
// its id. These give kNoContextId for one that is not there.
inline constexpr uint64_t kNoContextId = UINT64_MAX;
uint64_t ContextId(CUcontext context);
uint64_t CurrentContextId();
inline uint64_t PrimaryContextId(int device) { return ContextId(ActivePrimaryContext(device)); }

// The device on which the stream's work runs, or -1 if the driver cannot tell.
int DeviceOf(CUstream stream);

// The driver reserves a stack for each thread that a GPU can hold, whatever the size of a launch.
// This is 0 if it will not tell how many that are.
uint64_t CountResidentThreads(int device);

}  // namespace mycudart::layers
