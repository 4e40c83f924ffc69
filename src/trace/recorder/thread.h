// What the recorder keeps for each thread.
#pragma once
#include "trace/format/writer.h"

namespace mycudart::recorder {

struct ThreadState {
  trace::Appender appender;
  bool closes_at_exit = false;
  int started_calls = 0;  // How many calls have a CallStart, and have not ended.
};

inline constinit thread_local ThreadState this_thread;

}  // namespace mycudart::recorder
