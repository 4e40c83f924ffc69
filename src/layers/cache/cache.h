// Under --fast, device memory that a loop frees and allocates again stays with the process in
// between. docs/fast.md has the rules.
#pragma once

namespace mycudart::layers::cache {

void Start();

}  // namespace mycudart::layers::cache
