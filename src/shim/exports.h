// The shim is a libcuda.so.1 that forwards each call to the real driver, through the layers.
//
//   stubs.cc         the exported symbols
//   exports.cc       where each of them leads
//   real_driver.cc   finding and opening the real driver
//   shim.cc          the way of a call, and the few that are more than forwarded
//   linking.cc       what makes dlopen and dlsym arrive here
#pragma once
#include <optional>
#include <span>
#include <string_view>

#include "layers/provider.h"
#include "shim/stubs.h"

namespace mycudart::shim {

// Exports go by their numbers.
std::optional<size_t> FindExport(std::string_view name);
const char* NameOf(size_t number);
bool NeedsBarrier(size_t number);
driver::Arrival DescribeCall(size_t number, std::span<const Word> arguments);

// Finds the driver's function for each export. Threads may call it at the same time, and again.
void BindExports(void* driver);

// For a driver that only forwards to `library`, whose functions its cuGetProcAddress gives.
void BindInnerDriver(void* library);

// Null if the driver lacks it.
void* RealFunction(size_t number);

// Where a call goes: to a wrapper, or else to RealFunction.
void* Target(size_t number);

// Has the exports that stand for `real` call `wrapper`.
void Redirect(void* real, void* wrapper, bool skips_barrier = false);

// The export that stands for a function of the driver's. One that has none is returned as it is.
void* ExportFor(void* real);

// A stub for a function that has no export, so that it passes the barrier. Null if none is left.
void* SpareStubFor(void* real);

// False for a query, which cannot block, and for a launch, which the tracker wraps.
bool IsWatched(size_t number);
layers::DriverFunction FunctionOf(size_t number);

}  // namespace mycudart::shim
