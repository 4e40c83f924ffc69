#include "shim/exports.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/libc_dlsym.h"
#include "base/text.h"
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

// The stubs after the exports' serve functions that the headers did not have.
constexpr size_t kExports = std::size(kNames);

struct Binding {
  std::atomic<void*> real{nullptr};
  std::atomic<void*> wrapper{nullptr};
  std::atomic<bool> needs_barrier{true};
  std::atomic<bool> is_watched{true};
  layers::CallLabel label;
};
constinit std::array<Binding, kExports + kSpareStubs> bindings;

bool IsLaunch(std::string_view name) {
  name = BaseName(name);
  return name.starts_with("cuLaunchKernel") || name == "cuLaunchCooperativeKernel" ||
         name == "cuGraphLaunch";
}

}  // namespace

std::optional<size_t> FindExport(std::string_view name) {
  const std::string_view* found = std::ranges::lower_bound(kNames, name);
  if (found == std::end(kNames) || *found != name) return std::nullopt;
  return found - kNames;
}

bool NeedsBarrier(size_t number) {
  return bindings[number].needs_barrier.load(std::memory_order_relaxed);
}

layers::CallLabel* LabelIfWatched(size_t number) {
  Binding& binding = bindings[number];
  return binding.is_watched.load(std::memory_order_relaxed) ? &binding.label : nullptr;
}

const char* NameOf(size_t number) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
  return number < kExports ? kNames[number].data() : "functions newer than the shim";
}

void BindExports(void* driver) {
  for (size_t i = 0; i < kExports; ++i) {
    bindings[i].real = LibcDlsym()(driver, NameOf(i));
    if (!driver::NeedsBarrier(kNames[i])) bindings[i].needs_barrier = false;
    bindings[i].is_watched = driver::NeedsBarrier(kNames[i]) && !IsLaunch(kNames[i]);
  }
}

void* RealFunction(size_t number) { return bindings[number].real.load(std::memory_order_acquire); }

void* Target(size_t number) {
  return bindings[number].wrapper.load(std::memory_order_acquire) ?: RealFunction(number);
}

// By address, so that the driver alone decides which name has which version and stream.
void Redirect(void* real, void* wrapper, bool skips_barrier) {
  for (Binding& binding : bindings) {
    if (real == nullptr || binding.real != real) continue;
    binding.wrapper = wrapper;
    if (skips_barrier) binding.needs_barrier = false;
  }
}

void* ExportFor(void* real) {
  for (size_t i = 0; real != nullptr && i < bindings.size(); ++i) {
    if (RealFunction(i) == real) return StubAddress(i);
  }
  return real;
}

void* SpareStubFor(void* real) {
  for (size_t i = kExports; i < bindings.size(); ++i) {
    void* bound = nullptr;
    if (bindings[i].real.compare_exchange_strong(bound, real) || bound == real)
      return StubAddress(i);
  }
  return nullptr;
}

}  // namespace mycudart::shim
