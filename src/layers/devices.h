// What layers ask of devices and contexts. None of it creates a context.
#pragma once
#include "driver/functions.h"

namespace mycudart::layers {

// To be called before the rest.
Status CountDevices();

int DeviceCount();

// Null if the thread has none.
inline CUcontext CurrentContext() {
  CUcontext context = nullptr;
  driver::cuCtxGetCurrent(&context).IgnoreError();
  return context;
}

// Null while it is not active.
CUcontext ActivePrimaryContext(int device);

// The device on which the stream's work runs, or -1 if the driver cannot tell.
int DeviceOf(CUstream stream);

}  // namespace mycudart::layers
