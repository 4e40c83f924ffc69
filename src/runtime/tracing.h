// The runtime's side of a trace. The recorder is a library of its own, loaded only if
// MYCUDART_TRACE asks for it.
#pragma once
#include <atomic>

#include "driver/status.h"
#include "trace/hooks.h"
#include "trace/record.h"

namespace mycudart {

// Null unless a trace is being made.
extern constinit std::atomic<const trace::Hooks*> tracer;

// Loads the recorder, the first time, if it is wanted.
void AttachTracer() noexcept;

// These tell a trace which allocation a pointer lies in. `context` is the one that it goes with.
inline void TraceAllocation(const void* address, size_t size, CUcontext context) {
  if (const trace::Hooks* hooks = tracer; hooks != nullptr && size != 0)
    hooks->allocated(address, size, context);
}

// A free counts from before it, since another thread may be given the address at once.
Status TraceFree(const void* address, const auto& free) {
  const trace::Hooks* hooks = tracer;
  const uint64_t start = hooks != nullptr ? trace::Now() : 0;
  RETURN_IF_ERROR(free());
  if (hooks != nullptr && address != nullptr) hooks->freed(start, address);
  return cudaSuccess;
}

// For a launch that the runtime makes for its own ends, which CUPTI would report as the program's.
Status Untraced(const auto& launch) {
  const trace::Hooks* hooks = tracer;
  const uint64_t start = hooks != nullptr ? hooks->begin_launch() : 0;
  const Status status = launch();
  if (hooks != nullptr) hooks->end_launch(start, /*kernel=*/nullptr, {}, nullptr, false, 0);
  return status;
}

}  // namespace mycudart
