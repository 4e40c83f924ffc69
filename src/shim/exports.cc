#include "shim/exports.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "base/text.h"
#include "dl/libc_dlsym.h"
#include "driver/barrier.h"
#include "shim/stubs.h"

namespace mycudart::shim {
namespace {

// cmake/Shim.cmake takes them from the toolkit's headers.
#define EXPORT(name, stream) {#name, sizeof #name - 1},
constexpr std::string_view kNames[] = {
#include "shim_exports.inc"
};
#undef EXPORT
static_assert(std::ranges::is_sorted(kNames));

// Which of an export's arguments is its stream. None before that takes more than a word.
#define EXPORT(name, stream) std::optional<uint8_t>(stream),
constexpr std::optional<uint8_t> kStreamPlaces[] = {
#include "shim_exports.inc"
};
#undef EXPORT

// The stubs after the exports' serve functions that the headers did not have.
constexpr size_t kExports = std::size(kNames);

struct Binding {
  std::atomic<void*> real{nullptr};
  std::atomic<void*> wrapper{nullptr};
  std::atomic<void*> inner{nullptr};  // What cuGetProcAddress gives for it, if not `real`.
  std::atomic<driver::Traits> traits{};
  std::atomic<bool> skips_barrier{false};
  std::atomic<bool> is_watched{true};
  std::atomic<uint32_t> label{0};  // See layers::DriverFunction.

  bool StandsFor(const void* function) const {
    return function != nullptr && (real == function || inner == function);
  }
};
constinit std::array<Binding, kExports + kSpareStubs> bindings;

}  // namespace

std::optional<size_t> FindExport(std::string_view name) {
  const std::string_view* found = std::ranges::lower_bound(kNames, name);
  if (found == std::end(kNames) || *found != name) return std::nullopt;
  return found - kNames;
}

bool NeedsBarrier(size_t number) {
  return !bindings[number].skips_barrier.load(std::memory_order_relaxed);
}

driver::Arrival DescribeCall(size_t number, std::span<const Word> arguments) {
  if (number >= kExports) return {NameOf(number), {}, std::nullopt, /*per_thread=*/false};
  const std::string_view name = kNames[number];
  std::optional<CUstream> stream;
  if (const auto place = kStreamPlaces[number]) stream = std::bit_cast<CUstream>(arguments[*place]);
  const bool per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
  return {NameOf(number), bindings[number].traits, stream, per_thread};
}

bool IsWatched(size_t number) {
  return bindings[number].is_watched.load(std::memory_order_relaxed);
}

layers::DriverFunction FunctionOf(size_t number) {
  return {NameOf(number), bindings[number].traits, bindings[number].label};
}

const char* NameOf(size_t number) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
  return number < kExports ? kNames[number].data() : "functions newer than the shim";
}

void BindExports(void* driver) {
  for (size_t i = 0; i < kExports; ++i) {
    bindings[i].real = LibcDlsym()(driver, NameOf(i));
    const driver::Traits traits = driver::TraitsOf(kNames[i], kStreamPlaces[i].has_value());
    bindings[i].traits = traits;
    if (traits.follows == driver::Follows::kNothing) bindings[i].skips_barrier = true;
    bindings[i].is_watched = !traits.Is(driver::Kind::kQuery, driver::Kind::kLaunch);
  }
  // See src/newer/.
  const auto* stub =
      static_cast<const char*>(LibcDlsym()(RTLD_DEFAULT, "mycudartBeforeNewerStubs"));
  for (size_t i = 0; stub != nullptr && i < kNamedStubs; ++i) {
    Dl_info named{};
    stub += kStubBytes;
    if (dladdr(stub, &named) != 0 && named.dli_sname != nullptr)
      bindings[kExports + i].real = LibcDlsym()(driver, named.dli_sname);
  }
}

void BindInnerDriver(void* library) {
  for (size_t i = 0; i < kExports; ++i) bindings[i].inner = LibcDlsym()(library, NameOf(i));
}

void* RealFunction(size_t number) { return bindings[number].real.load(std::memory_order_acquire); }

void* Target(size_t number) {
  return bindings[number].wrapper.load(std::memory_order_acquire) ?: RealFunction(number);
}

// By address, so that the driver alone decides which name has which version and stream.
void Redirect(void* real, void* wrapper, bool skips_barrier) {
  for (Binding& binding : bindings) {
    if (!binding.StandsFor(real)) continue;
    binding.wrapper = wrapper;
    if (skips_barrier) binding.skips_barrier = true;
  }
}

void* ExportFor(void* real) {
  for (size_t i = 0; i < kExports; ++i) {
    if (bindings[i].StandsFor(real)) return StubAddress(i);
  }
  return real;
}

void* SpareStubFor(void* real) {
  for (size_t i = kExports + kNamedStubs; i < bindings.size(); ++i) {
    void* bound = nullptr;
    if (bindings[i].real.compare_exchange_strong(bound, real) || bound == real)
      return StubAddress(i);
  }
  return nullptr;
}

}  // namespace mycudart::shim
