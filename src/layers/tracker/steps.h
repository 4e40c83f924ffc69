// What `mycudart trace --explain` says of a program that calls the driver itself. For one that
// calls our runtime, runtime/narration.h says more.
#pragma once
#include "layers/launch.h"

namespace mycudart::layers::tracker {

// Wraps the loads and look-ups, if a trace wants the steps. The next two are for calls that have
// other wrappers.
void ExplainCode();
void ExplainLibraryLoad(const void* image) noexcept;
void ExplainLaunch(const KernelLaunch& launch) noexcept;

}  // namespace mycudart::layers::tracker
