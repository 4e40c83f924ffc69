// What the recorder keeps for each thread. It is one object, because each thread-local costs a
// call to find.
#pragma once
#include "recorder/stopwatch.h"
#include "trace/writer.h"

namespace mycudart::recorder {

struct ThreadState {
  trace::Appender appender;
  Stopwatch stopwatch;
  bool closes_at_exit = false;
  bool has_recorded_launch = false;  // So all is set up for the next.
  bool in_runtime_launch = false;    // Which we report ourselves, so CUPTI's report is dropped.
};

extern constinit thread_local ThreadState this_thread;

}  // namespace mycudart::recorder
