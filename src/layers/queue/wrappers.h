// The layer's wrappers, by chapter of the driver's API. A function that is wrapped here does not
// pass driver/barrier.h, so its wrapper has to queue it or wait for what it depends on.
#pragma once
#include "driver/streams.h"
#include "layers/families.h"
#include "layers/queue/queue.h"

namespace mycudart::layers::queue {

inline constexpr Layer kQueueLayer = Layer::kQueue;

void WrapLaunches();
void WrapEvents();
void WrapCopies();
void WrapStreams();
void WrapContexts();

// For the result of a call that has waited for the GPU, and done its job. If that is a success and
// a queued call has failed, this gives that call's error, once.
CUresult WithQueuedFailure(CUresult result);

// Queues `call`, which reads no memory of the caller's, if `is_valid(target)`. Or else makes it.
CUresult QueueOrCall(const char* function, CUstream stream, const auto& is_valid,
                     const auto& call) {
  Queue& queue = TheQueue();
  const auto fill = [&](Command& command, Position /*position*/) {
    command.SetCall(function, [call](const char* /*data*/) { return call(); });
    return Verdict::kQueued;
  };
  if (Target target; queue.Admit(stream, &target) == Verdict::kQueued && is_valid(target) &&
                     queue.Add(target, fill) == Verdict::kQueued) {
    return CUDA_SUCCESS;
  }
  queue.WaitFor({function, Wait::kInOrder, stream});
  return call();
}

}  // namespace mycudart::layers::queue
