// Default streams, and what the driver says of a stream's capture.
#pragma once
#include "driver/functions.h"

namespace mycudart {

inline bool IsLegacyStream(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY;
}

inline bool IsDefaultStream(CUstream stream) {
  return IsLegacyStream(stream) || stream == CU_STREAM_PER_THREAD;
}

inline bool IsCapturing(CUstream stream) {
  // The legacy stream cannot capture, and asking about it may fail while another stream does.
  if (IsLegacyStream(stream)) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver::cuStreamIsCapturing(stream, &status).ok() &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// Whether work would simply run there: the stream is valid, no capture affects it, the device has
// not faulted.
inline bool TakesWork(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver::cuStreamIsCapturing(stream, &status).ok() &&
         status == CU_STREAM_CAPTURE_STATUS_NONE;
}

// While this lives, the calls that this thread makes for our own ends spoil no capture.
class OutsideCaptures {
 public:
  OutsideCaptures() : relaxed_(driver::cuThreadExchangeStreamCaptureMode(&mode_).ok()) {}
  OutsideCaptures(const OutsideCaptures&) = delete;
  OutsideCaptures& operator=(const OutsideCaptures&) = delete;
  ~OutsideCaptures() {
    if (relaxed_) driver::cuThreadExchangeStreamCaptureMode(&mode_).IgnoreError();
  }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool relaxed_;
};

}  // namespace mycudart
