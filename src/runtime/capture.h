// What the runtime knows of stream capture.
#pragma once
#include "driver/functions.h"
#include "runtime/watchers.h"

namespace mycudart {

inline bool IsLegacyStream(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY;
}

inline bool IsCapturing(CUstream stream) {
  // The legacy stream cannot capture, and asking about it may fail while another stream does.
  if (IsLegacyStream(stream)) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver::cuStreamIsCapturing(stream, &status).ok() &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// Launches ask the driver about their stream for as long as any capture is noted here. So one that
// ends unseen costs some time, and nothing else.
Status NoteCapture(CUstream stream, Status begun);  // Returns `begun`.
void ForgetCapture(CUstream stream);
void ForgetCapturesIn(CUcontext context);

// The same as IsCapturing, without a driver call as a rule, but blind to captures that were
// begun through the driver.
inline bool IsCapturingThroughUs(CUstream stream) {
  if (!IsWatching(kCapture)) [[likely]]
    return false;
  return IsCapturing(stream);
}

// Whether work would simply run there: the stream is valid, no capture affects it, the device has
// not faulted.
inline bool TakesWork(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver::cuStreamIsCapturing(stream, &status).ok() &&
         status == CU_STREAM_CAPTURE_STATUS_NONE;
}

// While this lives, the calls that this thread makes for the runtime's own ends spoil no capture.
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
