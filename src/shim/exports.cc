#include "shim/exports.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/libc_dlsym.h"
#include "driver/barrier.h"
#include "shim/stubs.h"

namespace mycudart::shim {
namespace {

// cmake/Shim.cmake takes them from the toolkit's headers.
#define EXPORT(name) {#name, sizeof #name - 1},
constexpr std::string_view kNames[] = {
#include "shim_exports.inc"
};
#undef EXPORT
static_assert(std::ranges::is_sorted(kNames));

struct Binding {
  std::atomic<void*> real{nullptr};
  std::atomic<void*> wrapper{nullptr};
  std::atomic<bool> needs_barrier{true};
};
constinit std::array<Binding, std::size(kNames)> bindings;

}  // namespace

std::optional<size_t> FindExport(std::string_view name) {
  const std::string_view* found = std::ranges::lower_bound(kNames, name);
  if (found == std::end(kNames) || *found != name) return std::nullopt;
  return found - kNames;
}

bool NeedsBarrier(size_t number) {
  return bindings[number].needs_barrier.load(std::memory_order_relaxed);
}

void BindExports(void* driver) {
  for (size_t i = 0; i < bindings.size(); ++i) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
    bindings[i].real = LibcDlsym()(driver, kNames[i].data());
    bindings[i].needs_barrier = driver::NeedsBarrier(kNames[i]);
  }
}

void* RealFunction(size_t number) { return bindings[number].real.load(std::memory_order_acquire); }

void* Target(size_t number) {
  return bindings[number].wrapper.load(std::memory_order_acquire) ?: RealFunction(number);
}

// By address, so that the driver alone decides which name has which version and stream.
void Redirect(void* real, void* wrapper) {
  for (Binding& binding : bindings) {
    if (real != nullptr && binding.real == real) binding.wrapper = wrapper;
  }
}

void* ExportFor(void* real) {
  for (size_t i = 0; real != nullptr && i < bindings.size(); ++i) {
    if (RealFunction(i) == real) return StubAddress(i);
  }
  return real;
}

}  // namespace mycudart::shim
