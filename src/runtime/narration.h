// What `mycudart trace --explain` says at each step from registration to the driver.
#pragma once
#include "image/container.h"
#include "runtime/registry.h"
#include "runtime/tracing.h"
#include "runtime/watchers.h"

namespace mycudart {

inline bool IsNarrating() { return IsWatching(kNarration); }

// To be called only if IsNarrating. `name` is that of the kernel or variable that is being sought.
namespace narrate {

[[gnu::cold]] void FatBinary(const void* wrapper) noexcept;
[[gnu::cold]] void Registration(const char* name) noexcept;
[[gnu::cold]] void Push(dim3 grid, dim3 block, size_t shared_bytes) noexcept;
[[gnu::cold]] void StubHandle(const Kernel& kernel) noexcept;
[[gnu::cold]] void Pop() noexcept;
[[gnu::cold]] void Arrival(const Kernel& kernel, bool by_handle) noexcept;
[[gnu::cold]] void Images(const char* name, const image::Container& container, int gpu) noexcept;
[[gnu::cold]] void Link(const char* name, size_t objects, int gpu) noexcept;
[[gnu::cold]] void Load(const char* name, const image::Entry& chosen, bool has_state,
                        bool as_library) noexcept;
[[gnu::cold]] void Refusal(const char* name, Status status) noexcept;
[[gnu::cold]] void LookUp(const char* name, bool in_library) noexcept;
[[gnu::cold]] void Launch(const Kernel& kernel, CUfunction function,
                          const CUlaunchConfig& config) noexcept;

}  // namespace narrate
}  // namespace mycudart
