// What the layer's chapters share.
#pragma once
#include <string>

#include "base/cause.h"
#include "driver/slow_load.h"
#include "layers/families.h"
#include "layers/kernels.h"

namespace mycudart::layers::refusals {

inline constexpr Layer kLayer = Layer::kRefusals;

void WrapLaunches();
void WrapMemory();

// Only under the shim: our runtime explains its own loads.
void WrapLoads(bool loads_lazily);
void ExplainUnloadable(CUfunction kernel, Status status);

void WrapSlowLoads(bool (*is_busy)(std::optional<CUstream>), bool loads_lazily);
void ExplainSlowLoad(const LoadTimer& timer, CUfunction kernel) noexcept;
void NoteFirstLaunch(const KernelRecord& kernel, CUstream stream) noexcept;

// What the driver has logged about this thread's last call, which has failed. It may be empty.
std::string ReadDriversReason();

}  // namespace mycudart::layers::refusals
