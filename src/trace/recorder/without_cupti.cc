// Built in place of activity.cc, callbacks.cc and gpu_time.cc if the toolkit lacks CUPTI's headers.
#include "trace/recorder/cupti.h"

namespace mycudart::recorder {

std::string Subscribe() { return "mycudart was built without it"; }

uint32_t TakeCorrelation(std::optional<trace::Stream> /*stream*/) { return 0; }

void WatchPageFaults() {}

}  // namespace mycudart::recorder
