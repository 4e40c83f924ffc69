// See ../GL/gl.h.
#pragma once
#include <cstdint>

using EGLint = int32_t;
