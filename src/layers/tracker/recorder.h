// The tracker's second sink. The recorder is a library of its own, which is loaded only if
// MYCUDART_TRACE asks for it.
#pragma once
#include <atomic>

#include "trace/hooks.h"

namespace mycudart::layers::tracker {

// Loads the recorder, the first time, if it is wanted. Returns Recorder().
const trace::Hooks* AttachRecorder() noexcept;

namespace internal {
inline constinit std::atomic<const trace::Hooks*> recorder{nullptr};
}  // namespace internal

// Null unless a trace is being made.
inline const trace::Hooks* Recorder() { return internal::recorder.load(std::memory_order_acquire); }

}  // namespace mycudart::layers::tracker
