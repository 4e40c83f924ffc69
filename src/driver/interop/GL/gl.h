// The toolkit's interop headers include the headers of OpenGL, EGL and VDPAU for a few scalar
// types. This folder supplies those types, so that the runtime builds without the three SDKs.
#pragma once

// On Arm, the toolkit checks this in place of including the header.
#define GL_VERSION 0x1F02

using GLenum = unsigned int;
using GLuint = unsigned int;
