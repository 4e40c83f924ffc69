// Allocations and tensors.
#pragma once
#include "trace/format/record.h"

namespace mycudart::recorder {

void RecordAllocation(trace::Allocation allocation);
void RecordTensor(uint64_t address, uint64_t size);

}  // namespace mycudart::recorder
