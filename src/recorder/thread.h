// What the recorder keeps for each thread.
#pragma once
#include "trace/writer.h"

namespace mycudart::recorder {

struct ThreadState {
  trace::Appender appender;
  bool closes_at_exit = false;
  bool in_launch = false;  // Which is being reported already, so another report of it is dropped.
  int started_calls = 0;   // That have a CallStart, and have not ended.
};

inline constinit thread_local ThreadState this_thread;

}  // namespace mycudart::recorder
