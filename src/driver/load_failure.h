// Says why an image cannot run, and what would help.
#pragma once
#include <string>

#include "driver/status.h"

namespace mycudart {

struct LoadFailure {
  Status status = cudaSuccess;
  std::string damage;   // What is wrong with the bytes, if that is the cause.
  std::string jit_log;  // What the driver's compiler or linker said.
};

// Whether the error lies with the code, so that loading it again on that GPU is futile.
bool IsFaultOfTheCode(Status status);

// Whether it is a fat binary whose images are all for one GPU or one family, such as sm_100f.
bool IsForSpecificGpus(const void* image);

// Whether it is a fat binary or its wrapper, and not a cubin or PTX on its own.
bool IsFatBinary(const void* image);

// Whether the driver would have to compile PTX to run it on that architecture.
bool NeedsCompiling(const void* image, int gpu);

// The message for a kernel or variable `name`, which is null if none was sought. `image` is a fat
// binary, its wrapper, a cubin or PTX, and null if it is gone.
std::string ExplainLoadFailure(const void* image, const char* name, int device,
                               const LoadFailure& failure);

}  // namespace mycudart
