// What a kernel needs, and what it has been allowed. All of this is only for use inside Call.
#pragma once
#include "cpu/driver/module.h"

namespace mycudart::standin {

int FunctionAttribute(Function& function, CUfunction_attribute attribute);

// How many such blocks fit on one multiprocessor at once.
int Occupancy(Function& function, int threads, size_t dynamic_shared_bytes);

}  // namespace mycudart::standin
