// See ../GL/gl.h.
#pragma once

using EGLImageKHR = void*;
using EGLStreamKHR = void*;
using EGLSyncKHR = void*;
