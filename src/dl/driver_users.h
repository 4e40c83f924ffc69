// Whether anything in the process but our runtime could call the driver. If nothing can, launches
// may be queued, and a trace needs no CUPTI.
#pragma once
#include <string>

namespace mycudart {

// Says which loaded object could, and how: "./app imports dlopen". Empty if none could. That answer
// stays true, since it takes dlopen to load another object. Our runtime for the other major version
// of CUDA counts as another user, unless the two share the shim.
std::string FindOtherDriverUser(bool count_other_major = true);

}  // namespace mycudart
