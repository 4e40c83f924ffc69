#include "shim/shim.h"

#include <absl/cleanup/cleanup.h>
#include <dlfcn.h>

#include <bit>

#include "base/guarded.h"
#include "base/log.h"
#include "base/rate_limited_message.h"
#include "base/settings.h"
#include "driver/inner_driver.h"
#include "driver/mismatch.h"
#include "layers/provider.h"
#include "shim/exports.h"
#include "shim/real_driver.h"
#include "shim/stubs.h"

namespace mycudart::shim {
namespace {

constinit std::atomic<link_map*> real_driver{nullptr};
constinit std::atomic<bool> has_layers{false};

void* Real(std::string_view name) { return RealFunction(FindExport(name).value_or(0)); }

// Not as the driver is opened: one that only forwards may still be in its constructor then.
bool MatchExports() {
  static constinit std::atomic<bool> matched{false};
  if (matched) return true;
  void* inner = driver::FindInnerDriver(real_driver);
  if (inner != nullptr && inner != real_driver) BindInnerDriver(inner);
  dlerror();  // The program must not find the error of a look-up of ours.
  return matched = inner != nullptr;
}

// The layers would miss calls if a function could be had in a way that passes them by.
bool CanProvideLayers() {
  if (!driver::Adopt(real_driver)) return false;
  if (MatchExports()) return true;
  static constinit std::atomic<bool> said{false};
  if (!said.exchange(true)) {
    Log(LogLevel::kError,
        Concat("the shim only forwards, because cuGetProcAddress in ",
               Printable(real_driver.load()->l_name), " does not give any library's exports"));
  }
  return false;
}

// If the layers cannot start, the shim only forwards.
CUresult Init(unsigned flags) {
  const bool is_first = !has_layers && !settings::kShim.IsOff();
  if (is_first) layers::BeginInit();
  const CUresult result = reinterpret_cast<PFN_cuInit_v2000>(Real("cuInit"))(flags);
  if (is_first) layers::EndInit();
  if (static constinit RateLimitedMessage cause;
      result != CUDA_SUCCESS && driver::IsSanitizersFault(result))
    cause.Say("", [] { return driver::kSanitizerRemedy; });
  if (static constinit RateLimitedMessage cause; driver::IsMismatch(result))
    cause.Say("", [=] { return driver::ExplainMismatch(result); });
  if (result != CUDA_SUCCESS || !is_first) return result;
  Guarded([] {
    if (CanProvideLayers() && layers::StartLayers(Redirect).ok()) has_layers = true;
  });
  return result;
}

// A function that we do not know is called through us only if it has a queue to wait for.
void* StubFor(const char* name, void* real) {
  MatchExports();
  void* stub = ExportFor(real);
  if (stub != real || !layers::WantsQueue()) return stub;
  stub = SpareStubFor(real);
  if (stub == nullptr)
    Guarded([&] { layers::NoteCallsPastLayers(Concat("the program asks for ", Printable(name))); });
  return stub ?: real;
}

// Only the second version has `found`.
template <typename... Found>
CUresult GetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                        Found... found) {
  static void* const real =
      Real(sizeof...(found) == 0 ? "cuGetProcAddress" : "cuGetProcAddress_v2");
  const CUresult result = reinterpret_cast<decltype(&GetProcAddress<Found...>)>(real)(
      name, function, version, flags, found...);
  if (result == CUDA_SUCCESS && function != nullptr && *function != nullptr)
    *function = StubFor(name, *function);
  return result;
}

void Bind() {
  link_map* driver = OpenRealDriver();
  if (driver == nullptr) return;
  BindExports(driver);
  Redirect(Real("cuInit"), reinterpret_cast<void*>(&Init));
  Redirect(Real("cuGetProcAddress"), reinterpret_cast<void*>(&GetProcAddress<>));
  Redirect(Real("cuGetProcAddress_v2"),
           reinterpret_cast<void*>(&GetProcAddress<CUdriverProcAddressQueryResult*>));
  real_driver = driver;
}

}  // namespace

// Threads that arrive together each do the work. A lock here would deadlock with a library's
// constructor, which holds the lock that dlopen needs.
link_map* RealDriver() noexcept {
  if (link_map* driver = real_driver.load(std::memory_order_acquire)) [[likely]]
    return driver;
  Guarded(Bind);
  dlerror();  // The program must not find the error of a look-up of ours.
  return real_driver;
}

CUresult mycudartForward(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i,
                         Word j, Word k, Word l, Word m, Word n, Word o, Word p, double x, double y,
                         float number) {
  const auto index = std::bit_cast<uint32_t>(number);
  if (RealDriver() == nullptr) return CUDA_ERROR_NO_DEVICE;
  auto* target = reinterpret_cast<AnyFunction*>(Target(index));
  if (target == nullptr) return CUDA_ERROR_NOT_SUPPORTED;
  const bool is_watched = IsWatched(index) && has_layers;
  if (is_watched) layers::BeginCall(FunctionOf(index));
  CUresult result = CUDA_ERROR_UNKNOWN;  // If the thread is cancelled.
  const absl::Cleanup end_call = [&] {
    if (is_watched) layers::EndCall(FunctionOf(index), result);
  };
  const auto wait = driver::barrier.load(std::memory_order_acquire);
  if (wait != nullptr && NeedsBarrier(index))
    wait(DescribeCall(index, std::array{a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p}));
  result = target(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, x, y);
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY && has_layers)
    layers::ReportDriverError(NameOf(index), result);
  return result;
}

}  // namespace mycudart::shim

[[gnu::visibility("default")]] const mycudart::layers::LayerProvider* mycudartLayers3() noexcept {
  return mycudart::shim::has_layers ? &mycudart::layers::kThisProvider : nullptr;
}
