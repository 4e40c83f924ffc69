// What differs between processors. Both files define the same names.
#pragma once

#ifdef __aarch64__
#include "base/processor_aarch64.h"
#else
#include "base/processor_x86_64.h"
#endif
