#include "layers/captures.h"

#include <pthread.h>

#include <map>

#include "base/guarded.h"
#include "base/mutex.h"
#include "layers/families.h"

namespace mycudart::layers {
namespace {

// Tells streams apart where their handles do not: each thread's per-thread stream is another one.
// It is 0 for the legacy stream, and odd for a per-thread stream.
uint64_t StreamKey(CUstream stream) {
  if (stream == CU_STREAM_PER_THREAD) return pthread_self() | 1;
  return stream == CU_STREAM_LEGACY ? 0 : reinterpret_cast<uintptr_t>(stream);
}

struct OpenCapture {
  CUstream stream;
  CUcontext context;  // That was current when it began.
  pthread_t thread;
};

// By StreamKey. One that ends unseen stays here, which costs launches some time and nothing else.
using Captures = std::map<uint64_t, OpenCapture>;

constinit Mutex captures_mutex;
constinit Captures* captures = nullptr;

void ChangeCaptures(const auto& change) {
  const std::scoped_lock lock(captures_mutex);
  Guarded([&] {
    if (captures == nullptr) captures = new Captures;
    change(*captures);
    internal::any_capture = !captures->empty();
  });
}

void ForgetCapture(CUstream stream) {
  if (internal::any_capture) ChangeCaptures([=](Captures& all) { all.erase(StreamKey(stream)); });
}

}  // namespace

std::optional<CUstream> StreamCapturedByThisThread() {
  const std::scoped_lock lock(captures_mutex);
  if (captures == nullptr) return std::nullopt;
  for (const auto& [key, capture] : *captures) {
    if (capture.thread == pthread_self()) return capture.stream;
  }
  return std::nullopt;
}

void WatchCaptures() {
  constexpr Layer kLayer = Layer::kCaptures;
  WrapCaptureBeginnings<kLayer>([](const auto& call, CUstream stream) {
    const CUresult result = call();
    if (result != CUDA_SUCCESS) return result;
    CUcontext context = CurrentContext();
    ChangeCaptures(
        [&](Captures& all) { all[StreamKey(stream)] = {stream, context, pthread_self()}; });
    return result;
  });
  WrapTwins<kLayer>(driver::cuStreamEndCapture, driver::cuStreamEndCapture_ptsz,
                    [](auto next, auto meant, CUstream stream, CUgraph* graph) {
                      const CUresult result = next(stream, graph);
                      // After some errors the capture goes on.
                      if (result == CUDA_SUCCESS || !IsCaptureSeen(meant(stream)))
                        ForgetCapture(meant(stream));
                      return result;
                    });
  Wrap<kLayer>(driver::cuStreamDestroy, [](auto next, CUstream stream) {
    if (!IsDefaultStream(stream)) ForgetCapture(stream);
    return next(stream);
  });
  AfterContextEnds<kLayer>([](CUcontext context) {
    ChangeCaptures([=](Captures& all) {
      std::erase_if(all, [=](const auto& capture) { return capture.second.context == context; });
    });
  });
}

}  // namespace mycudart::layers
