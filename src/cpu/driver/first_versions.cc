// The first versions of functions whose names the header gives to later ones.
#include <cuda.h>

extern "C" {

CUresult BeginCaptureWithoutMode(CUstream stream) asm("cuStreamBeginCapture");
CUresult BeginCaptureWithoutMode(CUstream stream) {
  return cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult FirstPrimaryCtxRelease(CUdevice device) asm("cuDevicePrimaryCtxRelease");
CUresult FirstPrimaryCtxRelease(CUdevice device) { return cuDevicePrimaryCtxRelease(device); }

CUresult FirstPrimaryCtxReset(CUdevice device) asm("cuDevicePrimaryCtxReset");
CUresult FirstPrimaryCtxReset(CUdevice device) { return cuDevicePrimaryCtxReset(device); }

}  // extern "C"
