// Under --fast, large pinned allocations are made of huge pages, which several threads fill. The
// driver then only has to register them.
#pragma once

namespace mycudart::layers::pinning {

void Start();

}  // namespace mycudart::layers::pinning
