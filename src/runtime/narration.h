// What `mycudart trace --explain` says at each step from registration to the driver.
#pragma once
#include <vector_types.h>

#include "image/container.h"
#include "layers/interface.h"

namespace mycudart {

// Narrate(step::Push, grid, block, shared_bytes) does nothing unless a trace wants the steps.
inline void Narrate(auto step, const auto&... details) {
  if (layers::wants_steps.load(std::memory_order_relaxed)) [[unlikely]]
    step(details...);
}

// `name` is that of the kernel or variable that is being sought.
namespace step {

void FatBinary(const void* wrapper) noexcept;
void Registration(const char* name) noexcept;
void Push(dim3 grid, dim3 block, size_t shared_bytes) noexcept;
void GetHandle(const char* name) noexcept;
void Pop() noexcept;
void StubHandle(const char* name) noexcept;
void StubAddress(const char* name) noexcept;
void Images(const char* name, const image::Container& container, int gpu) noexcept;
void Link(const char* name, size_t objects, int gpu) noexcept;
void Load(const char* name, const image::Entry& chosen, bool has_state, bool as_library) noexcept;
void Refusal(const char* name, Status status) noexcept;
void LookUp(const char* name, bool in_library) noexcept;
void Launch(const char* name, CUfunction function, CUkernel in_library,
            const CUlaunchConfig& config) noexcept;

}  // namespace step
}  // namespace mycudart
