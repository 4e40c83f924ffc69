// What the layer's chapters share.
#pragma once
#include <string>

#include "base/rate_limited_message.h"
#include "driver/slow_load.h"
#include "layers/families.h"
#include "layers/launch.h"

namespace mycudart::layers::diagnostics {

inline constexpr Layer kLayer = Layer::kDiagnostics;
inline constexpr Below below(kLayer);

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

}  // namespace mycudart::layers::diagnostics
