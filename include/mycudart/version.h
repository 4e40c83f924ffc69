// The version of mycudart. Programs need nothing from this folder to use the runtime: they keep
// including the toolkit's cuda_runtime.h.
#pragma once

#define MYCUDART_VERSION "0.1.0"
