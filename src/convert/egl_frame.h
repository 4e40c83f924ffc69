// EGL frames. The runtime describes each plane; the driver only the first, and the colour format.
#pragma once
#include <cudaEGL.h>
#include <cuda_egl_interop.h>

#include "driver/status.h"

namespace mycudart {

Status ToDriver(const cudaEglFrame& frame, CUeglFrame* result);
Status FromDriver(const CUeglFrame& frame, cudaEglFrame* result);

}  // namespace mycudart
