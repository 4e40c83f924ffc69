// The last few launches, kept always, so that a device fault can be traced to its suspects.
#pragma once
#include <cstdint>
#include <optional>

#include "runtime/registry.h"

namespace mycudart {

// An error that a kernel caused while it ran, and that every later call reports.
bool IsDeviceFault(Status status);

struct Launched {
  enum class What : uint8_t { kRegistered, kUnregistered, kGraph };
  What what;
  const void* handle;  // A stub's, or else the driver's.
  const CUlaunchConfig& config;
};

// Takes no lock.
void Remember(const Launched& launch);

// Waits for a stream, or for all in the current context. What was launched before is then cleared.
Status Synchronize(std::optional<CUstream> stream);

// Between them, these explain the first fault of the process.
[[gnu::cold]] void ReportSuspects(Status fault) noexcept;
[[gnu::cold]] void ReportCulprit(Status fault, const Launched& launch);

}  // namespace mycudart
