// Records in words. The text is raw: what writes it escapes it, for a terminal or for JSON.
#pragma once
#include <string>

#include "trace/process_model.h"

namespace mycudart::trace {

// "copy of 4 MiB from pageable memory to the device". A size of 0 is left out.
std::string DescribeTransfer(const Transfer& transfer);

// Empty if the view does not show the event.
std::string Describe(const Event& event, ProcessModel& process, const View& view);

}  // namespace mycudart::trace
