// The driver functions that this driver has only in order to refuse them by name.
#pragma once

namespace mycudart::standin {

bool IsOnlyRefused(const void* function);

}  // namespace mycudart::standin
