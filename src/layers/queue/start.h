// The queue layer. A launch is copied into a queue and returns, and a worker thread gives it to the
// driver. Where launches pile up, the worker replays those that repeat as graphs. docs/fast.md has
// the rules.
//
//   start.cc             what turns it on
//   launches.cc, events.cc, copies.cc, streams.cc, contexts.cc
//                        the wrappers: which calls may be queued, and what the others wait for
//   queue.cc             the callers' side: adding a command, and waiting
//   admission_policy.cc  whether calls are queued just now
//   trials.cc            whether the queue and its graphs pay
//   stats.cc             what it says at exit
//   ring.h               the commands between the two sides
//   worker.cc, graphs.cc the other side
#pragma once
#include <string_view>

#include "driver/status.h"

namespace mycudart::layers::queue {

// Whether MYCUDART_FAST or MYCUDART_BATCH asks for it.
bool IsRequested();

void Start();

// Turns it off for good, and says why if it was asked for. May be called before Start.
void Forbid(std::string_view why);

// The first scope chains the layer, if no setting has.
Status BeginScope(CUstream stream);
Status EndScope(CUstream stream);

}  // namespace mycudart::layers::queue
