#include "layers/diagnostics/diagnostics.h"

#include "layers/diagnostics/wrappers.h"

namespace mycudart::layers::diagnostics {
namespace {

// Null unless the error is that of a call that breaks a capture.
const char* CaptureRule(cudaError_t error) {
  switch (error) {
    case cudaErrorStreamCaptureUnsupported:
      return "such a call is not allowed during one. Move it before the capture or after it";
    case cudaErrorStreamCaptureImplicit:
      return "it uses the legacy stream, which would wait for the captured one. Give it the "
             "captured stream, or capture one that was made with cudaStreamNonBlocking";
    case cudaErrorStreamCaptureIsolation:
      return "it would tie captured work to work outside. Record the event within the capture";
    case cudaErrorStreamCaptureMerge:
      return "it would merge two captures. Fork the second stream from the first with an event";
    case cudaErrorStreamCaptureUnjoined:
      return "a stream that was forked from it has not joined. Make the first stream wait for it";
    case cudaErrorStreamCaptureUnmatched:
      return "the capture began on another stream. End it there";
    case cudaErrorStreamCaptureWrongThread:
      return "another thread began it. End it there, or use cudaStreamCaptureModeRelaxed";
    case cudaErrorCapturedEvent:
      return "the event was last recorded in a capture. Only a captured stream may wait for it";
    default:
      return nullptr;
  }
}

std::string HandleRule(std::string_view function) {
  if (HasAny(function, {"ElapsedTime"}))
    return "both events must have been recorded, and made without cudaEventDisableTiming";
  const std::string reason = ReadDriversReason();
  return Concat(reason, reason.empty() ? "" : ". ",
                "Check that each stream and event was made on this device, and is not destroyed");
}

}  // namespace

void ExplainError(const char* function, cudaError_t error) noexcept {
  static constinit RateLimitedMessage fork, handle;
  static constinit std::array<RateLimitedMessage, 9> capture;  // By error.
  const std::string_view name = driver::BaseName(function);
  // Libraries clean up in any child, and probe with queries, and expect either to fail.
  if (IsForkedChild()) {
    if (error != cudaErrorInitializationError ||
        HasAny(name, {"Destroy", "Free", "GetState", "Release", "Unload", "Unregister"})) {
      return;
    }
    fork.Say("", [&] {
      return Concat(name,
                    " fails, because this process was forked after CUDA had started in its parent. "
                    "Fork before the first CUDA call, or start children anew (Python's \"spawn\")");
    });
  } else if (HasAny(name, {"StreamGet", "StreamIsCapturing"})) {
    return;
  } else if (const char* rule = CaptureRule(error)) {
    capture[error - cudaErrorStreamCaptureUnsupported].Say(
        name, [&] { return Concat(name, " has broken a stream capture: ", rule); });
  } else if (error == cudaErrorInvalidResourceHandle &&
             HasAny(name, {"Event", "Stream", "Launch"})) {
    handle.Say(name,
               [&] { return Concat(name, " was given an invalid handle: ", HandleRule(name)); });
  }
}

Status Start(IsGpuBusy* is_busy) {
  CUmoduleLoadingMode mode = CU_MODULE_LAZY_LOADING;
  RETURN_IF_ERROR(driver::cuModuleGetLoadingMode(&mode));
  if (SeesAllCalls()) WrapLoads(mode == CU_MODULE_LAZY_LOADING);
  WrapSlowLoads(is_busy, mode == CU_MODULE_LAZY_LOADING);
  WrapLaunches();
  WrapMemory();
  return cudaSuccess;
}

}  // namespace mycudart::layers::diagnostics
