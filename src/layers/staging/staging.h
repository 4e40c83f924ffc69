// The staging layer, for large copies between pageable memory and a device. The driver moves such a
// copy through its own pinned buffer on one thread; here, several threads share the work.
#pragma once

namespace mycudart::layers::staging {

void Start();

}  // namespace mycudart::layers::staging
