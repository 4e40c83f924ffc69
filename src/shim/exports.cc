#include "shim/exports.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "driver/barrier.h"
#include "shim/stubs.h"

namespace mycudart::shim {
namespace {

struct Export {
  std::string_view name;
  bool needs_barrier;
};

// cmake/Shim.cmake takes the names from the toolkit's headers.
#define EXPORT(name) {#name, driver::NeedsBarrier(#name)},
constexpr Export kExports[] = {
#include "shim_exports.inc"
};
#undef EXPORT
static_assert(std::ranges::is_sorted(kExports, {}, &Export::name));

struct Binding {
  std::atomic<void*> real{nullptr};
  std::atomic<void*> wrapper{nullptr};
};
constinit std::array<Binding, std::size(kExports)> bindings;

}  // namespace

std::optional<size_t> FindExport(std::string_view name) {
  const Export* found = std::ranges::lower_bound(kExports, name, {}, &Export::name);
  if (found == std::end(kExports) || found->name != name) return std::nullopt;
  return found - kExports;
}

bool NeedsBarrier(size_t number) { return kExports[number].needs_barrier; }

void BindExports(void* driver) {
  for (size_t i = 0; i < bindings.size(); ++i) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
    bindings[i].real = dlsym(driver, kExports[i].name.data());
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
