// The layer's wrappers, by chapter of the driver's API. A function that is wrapped here does not
// pass driver/barrier.h, so its wrapper has to queue it or wait for what it depends on.
#pragma once
#include "driver/streams.h"
#include "layers/families.h"
#include "layers/queue/queue.h"

namespace mycudart::layers::queue {

void WrapLaunches();
void WrapQuestions();
void WrapEvents();
void WrapCopies();
void WrapStreams();
void WrapContexts();

// To be called before a graph may get an event node.
void NoteEventsInGraphs();

// The last queued use of any event that the launch's attributes may name.
Position LastUseOfEventsIn(const CUlaunchConfig& config);

// With the queue's lock held.
void ForgetLoadedKernels();

// Forgets every kernel and graph, and then makes the call.
CUresult ForgetAndCall(absl::FunctionRef<CUresult()> call, const char* function);

// For the result of a call that has waited for the GPU, and done its job. If that is a success and
// a queued call has failed, this gives that call's error, once.
CUresult WithQueuedFailure(CUresult result);

// `device` is -1 for all of them.
inline void WaitForDevice(const char* function, int device) {
  TheQueue().WaitFor({.function = function, .extent = Wait::kDevice, .device = device});
}

// Queues a call on `stream`, if the queue takes one and `is_valid(target)`. `fill` is Queue::Add's.
bool TryToQueue(CUstream stream, const auto& is_valid, const auto& fill) {
  Target target;
  return TheQueue().Admit(stream, &target) == Admission::kQueued && is_valid(target) &&
         TheQueue().Add(target, fill) == Admission::kQueued;
}

// Queues `call`, which reads no memory of the caller's, if `is_valid(target)`. Or else makes it.
CUresult QueueOrCall(const char* function, CUstream stream, const auto& is_valid,
                     const auto& call) {
  const auto fill = [&](Command& command, Position /*position*/) {
    command.SetCall(function, call);
    return Admission::kQueued;
  };
  if (TryToQueue(stream, is_valid, fill)) return CUDA_SUCCESS;
  TheQueue().WaitFor({function, Wait::kInOrder, stream});
  return call();
}

}  // namespace mycudart::layers::queue
