// Contexts other than the current one.
#pragma once
#include <absl/cleanup/cleanup.h>

#include "driver/functions.h"

namespace mycudart {

// For a green context's stream, that context's own handle. The first version of cuStreamGetCtx says
// the same, but refuses such a stream before driver 580.
inline Status GetStreamContext(CUstream stream, CUcontext* context) {
  CUgreenCtx green = nullptr;
  RETURN_IF_ERROR(driver::cuStreamGetCtx(stream, context, &green));
  return green != nullptr ? driver::cuCtxFromGreenCtx(context, green) : cudaSuccess;
}

// Runs `body` with `context` current, and then puts the thread's own back.
Status InContext(CUcontext context, const auto& body) {
  CUcontext current = nullptr;
  RETURN_IF_ERROR(driver::cuCtxGetCurrent(&current));
  if (current == context) return body();
  RETURN_IF_ERROR(driver::cuCtxPushCurrent(context));
  const absl::Cleanup pop = [&] { driver::cuCtxPopCurrent(&current).IgnoreError(); };
  return body();
}

}  // namespace mycudart
