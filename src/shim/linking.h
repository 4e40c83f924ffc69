// What the shim exports for libmycudart_loader.so. Without the shim, these are null.
#pragma once
#include <link.h>

extern "C" {

// For a library that is called libcuda.so: the shim's own path if that is the driver, else `path`.
[[gnu::weak, gnu::visibility("default")]] const char* mycudartShimPathFor(
    const char* path) noexcept;

// For each object that is loaded, before its constructors.
[[gnu::weak, gnu::visibility("default")]] void mycudartShimCheckImports(
    const dl_phdr_info* object) noexcept;

// The real driver's handle in place of `handle`, if only the driver can answer: for a name that the
// shim does not export, or exports although this driver lacks it.
[[gnu::weak, gnu::visibility("default")]] void* mycudartShimHandleFor(void* handle,
                                                                      const char* name) noexcept;
}
