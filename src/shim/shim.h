#pragma once
#include <link.h>

namespace mycudart::shim {

// Opens the real driver and binds the exports to it, the first time. Null if there is no driver.
link_map* RealDriver() noexcept;

}  // namespace mycudart::shim
