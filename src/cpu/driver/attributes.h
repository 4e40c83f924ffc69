// What a device says about itself. Its limits are those of the GPU that it stands for.
#pragma once
#include "cpu/driver/machine.h"

namespace mycudart::standin {

// Only for use inside Call. It is 0 for whatever the device lacks.
int Attribute(CUdevice_attribute attribute, CUdevice device);

}  // namespace mycudart::standin
