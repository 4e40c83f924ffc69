// Which module, library and context each kernel's handle goes with. When one of them goes, the
// records of its kernels are given up, so that they do not pile up in a long-lived process.
#pragma once

namespace mycudart::layers {

void WatchOwners();

// The module or library that a kernel came from, or else `handle` itself.
const void* OutermostOwner(const void* handle);

}  // namespace mycudart::layers
