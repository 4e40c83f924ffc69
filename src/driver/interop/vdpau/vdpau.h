// See ../GL/gl.h.
#pragma once
#include <cstdint>

using VdpDevice = uint32_t;
using VdpOutputSurface = uint32_t;
using VdpVideoSurface = uint32_t;
using VdpGetProcAddress = int(VdpDevice device, uint32_t function_id, void** function);
