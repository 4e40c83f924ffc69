// What the shim exports for libmycudart_loader.so. Without the shim, these are null.
#pragma once
#include <link.h>

extern "C" {

// For a library that is called libcuda.so: the shim's own path if that is the driver, else `path`.
[[gnu::weak, gnu::visibility("default")]] const char* mycudartShimPathFor(
    const char* path) noexcept;

// For a trace that opens the shim in a running process. `driver` is the one that is loaded, or
// null.
[[gnu::weak, gnu::visibility("default")]] void mycudartShimJoinLate(void* driver) noexcept;

// The shim's own function of that name, or null.
[[gnu::weak, gnu::visibility("default")]] void* mycudartShimExport(const char* name) noexcept;

// For each object that is loaded, before its constructors.
[[gnu::weak, gnu::visibility("default")]] void mycudartShimCheckImports(
    const dl_phdr_info* object) noexcept;

// The real driver's handle in place of `handle`, if only the driver can answer: for a name that the
// shim does not export, or exports although this driver lacks it.
[[gnu::weak, gnu::visibility("default")]] void* mycudartShimHandleFor(void* handle,
                                                                      const char* name) noexcept;
}
