// The load error layer: says why the driver cannot load an image that the program, or a runtime of
// NVIDIA's, has given it. Our own runtime explains its failures itself.
#pragma once

namespace mycudart::layers::load_errors {

void Start();

}  // namespace mycudart::layers::load_errors
