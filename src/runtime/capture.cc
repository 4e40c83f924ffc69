#include "runtime/capture.h"

#include <map>
#include <mutex>

#include "runtime/thread.h"

namespace mycudart {
namespace {

// By StreamKey: the context that was current when the capture began.
using Captures = std::map<uint64_t, CUcontext>;

void ChangeCaptures(const auto& change) {
  static constinit std::mutex captures_mutex;
  static Captures& captures = *new Captures;
  const std::scoped_lock lock(captures_mutex);
  change(captures);
  if (captures.empty() == IsWatching(kCapture)) watchers ^= kCapture;
}

}  // namespace

Status NoteCapture(CUstream stream, Status begun) {
  RETURN_IF_ERROR(begun);
  ChangeCaptures([=](Captures& captures) {
    captures[StreamKey(stream, this_thread)] = this_thread.context.handle;
  });
  // Launches had better ask whose stream it is: a failed one would spoil the capture.
  this_thread.context.own_streams = {};
  return cudaSuccess;
}

void ForgetCapture(CUstream stream) {
  if (!IsWatching(kCapture)) return;
  ChangeCaptures([=](Captures& captures) { captures.erase(StreamKey(stream, this_thread)); });
}

void ForgetCapturesIn(CUcontext context) {
  if (!IsWatching(kCapture)) return;
  ChangeCaptures([=](Captures& captures) {
    std::erase_if(captures, [=](const auto& capture) { return capture.second == context; });
  });
}

}  // namespace mycudart
