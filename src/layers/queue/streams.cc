// Waiting for streams, and the calls on them that are never queued.
#include "layers/queue/wrappers.h"

namespace mycudart::layers::queue {
namespace {

template <typename... Args>
std::optional<CUstream> StreamAmong(Args... args) {
  if constexpr ((std::is_same_v<Args, CUstream> || ...)) {
    return std::get<CUstream>(std::tuple(args...));
  } else {
    return std::nullopt;
  }
}

// These could pass the barrier like any other. But a thread may make them on its way to the launch
// that releases a blocked worker, so they wait for no more than they must.
template <typename... Functions>
void WrapInOrder(Functions... functions) {
  (Wrap<kQueueLayer>(functions,
                     [](auto next, auto... args) {
                       std::optional<CUstream> stream = StreamAmong(args...);
                       if (stream == nullptr && Functions::kIsPerThread)
                         stream = CU_STREAM_PER_THREAD;
                       TheQueue().WaitFor({Functions::kName, Wait::kInOrder, stream});
                       return next(args...);
                     }),
   ...);
}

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
  constexpr auto kWholeContext = [](auto next, auto... context) {
    TheQueue().WaitFor({"cuCtxSynchronize", Wait::kAll});
    return WithQueuedFailure(next(context...));
  };
  Wrap<kQueueLayer>(driver::cuCtxSynchronize, kWholeContext);
  Wrap<kQueueLayer>(driver::cuCtxSynchronize_v2, kWholeContext);
}

}  // namespace

void WrapStreams() {
  WrapWaits();
  // Nothing is queued from the start of a capture to its end.
  WrapCaptureBeginnings<kQueueLayer>([](const auto& call, CUstream /*stream*/) {
    const Queue::Closed closed(TheQueue());
    TheQueue().WaitFor({"cuStreamBeginCapture", Wait::kAll});
    return call();
  });
  Wrap<kQueueLayer>(driver::cuStreamDestroy, [](auto next, CUstream stream) {
    TheQueue().WaitFor({"cuStreamDestroy", Wait::kNamed, stream});
    TheQueue().Locked([=] { TheQueue().ForgetStream(stream); });
    return next(stream);
  });
  WrapTwins<kQueueLayer>(driver::cuLaunchHostFunc, driver::cuLaunchHostFunc_ptsz,
                         [](auto next, auto meant, CUstream stream, CUhostFn function, void* data) {
                           return QueueOrCall(
                               "cuLaunchHostFunc", meant(stream),
                               [=](const Target& /*target*/) { return function != nullptr; },
                               [=] { return next(stream, function, data); });
                         });
  WrapInOrder(driver::cuMemAlloc, driver::cuMemAllocHost, driver::cuMemAllocManaged,
              driver::cuMemAllocPitch, driver::cuMemHostAlloc, driver::cuMemcpyPeerAsync,
              driver::cuMemsetD2D8Async, driver::cuStreamAddCallback, driver::cuStreamWaitValue32,
              driver::cuStreamWriteValue32);
  WrapInOrder(driver::cuMemAllocAsync_ptsz, driver::cuMemAllocAsync,
              driver::cuMemAllocFromPoolAsync_ptsz, driver::cuMemAllocFromPoolAsync,
              driver::cuMemFreeAsync_ptsz, driver::cuMemFreeAsync);
}

}  // namespace mycudart::layers::queue
