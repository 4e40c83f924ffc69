// Built in place of callbacks.cc and gpu_time.cc if the toolkit lacks CUPTI's headers.
#include "recorder/cupti.h"

namespace mycudart::recorder {

std::string Subscribe() { return "mycudart was built without it"; }

}  // namespace mycudart::recorder
