// Waiting for streams, and the calls on them that are never queued.
#include "layers/queue/start.h"
#include "layers/queue/wrappers.h"

namespace mycudart::layers::queue {
namespace {

void WrapWaits() {
  WrapTwins<kQueueLayer>(driver::cuStreamSynchronize, driver::cuStreamSynchronize_ptsz,
                         [](auto next, auto meant, CUstream stream) {
                           TheQueue().WaitFor({"cuStreamSynchronize", Wait::kNamed, meant(stream)});
                           return WithQueuedFailure(next(stream));
                         });
  WrapTwins<kQueueLayer>(driver::cuStreamQuery, driver::cuStreamQuery_ptsz,
                         [](auto next, auto meant, CUstream stream) {
                           if (TheQueue().IsPending(meant(stream))) return CUDA_ERROR_NOT_READY;
                           return WithQueuedFailure(next(stream));
                         });
}

}  // namespace

void WrapStreams() {
  WrapWaits();
  // Nothing is queued from the start of a capture to its end. The worker's own calls spoil none.
  WrapCaptureBeginnings<kQueueLayer>([](const auto& call, CUstream stream) {
    const Queue::Closed closed(TheQueue());
    TheQueue().WaitFor({"cuStreamBeginCapture", Wait::kInOrder, stream});
    return call();
  });
#if CUDA_VERSION >= 13020
  WrapTwins<kQueueLayer>(driver::cuStreamBeginCaptureToCig, driver::cuStreamBeginCaptureToCig_ptsz,
                         [](auto next, auto /*meant*/, auto... args) {
                           Forbid("the program captures a stream into a graphics command list");
                           return next(args...);
                         });
#endif
  Wrap<kQueueLayer>(driver::cuStreamDestroy, [](auto next, CUstream stream) {
    const Position last = TheQueue().Locked([=] { return TheQueue().LastOn(stream); });
    TheQueue().WaitFor({"cuStreamDestroy", Wait::kNamed, {}, last});
    TheQueue().Locked([=] { TheQueue().ForgetStream(stream); });
    return next(stream);
  });
  constexpr auto kHostFunction = [](auto next, auto meant, CUstream stream, CUhostFn function,
                                    void* data, auto... mode) {
    constexpr unsigned kLastMode = 1;  // The driver may refuse any beyond it.
    const auto is_valid = [=](const Target& /*target*/) {
      return function != nullptr && ((mode <= kLastMode) && ...);
    };
    return QueueOrCall("cuLaunchHostFunc", meant(stream), is_valid,
                       [=] { return next(stream, function, data, mode...); });
  };
  WrapTwins<kQueueLayer>(driver::cuLaunchHostFunc_v2, driver::cuLaunchHostFunc_v2_ptsz,
                         kHostFunction);
  WrapTwins<kQueueLayer>(driver::cuLaunchHostFunc, driver::cuLaunchHostFunc_ptsz, kHostFunction);
}

}  // namespace mycudart::layers::queue
