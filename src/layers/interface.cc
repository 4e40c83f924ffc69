// Takes the runtime's calls to whoever hosts the layers: the shim, or else the runtime itself.
#include "layers/interface.h"

#include <absl/cleanup/cleanup.h>
#include <dlfcn.h>

#include "layers/families.h"
#include "layers/host.h"
#include "layers/record/attach.h"
#include "layers/refusals/refusals.h"

namespace mycudart::layers {
namespace {

constinit std::atomic<const Host*> chosen_host{nullptr};

// Null unless the driver is our shim, and has started its layers.
const Host* FindShim() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* get_host = library != nullptr ? dlsym(library, "mycudartLayers2") : nullptr;
  if (get_host == nullptr) {
    dlerror();  // The program must not find the error of a look-up of ours.
    return nullptr;
  }
  return reinterpret_cast<decltype(&mycudartLayers2)>(get_host)();
}

const Host& TheHost() { return *chosen_host.load(std::memory_order_acquire); }

// Tells the shim which calls are the runtime's: it explains the failure of its own loads, and a
// trace marks the launches that are not its own.
void MarkOwnCalls() {
  constexpr Layer kLayer = Layer::kCaller;
  constexpr auto kMark = [](auto next, auto... args) {
    TheHost().set_caller(Caller::kRuntime);
    const absl::Cleanup unmark = [] { TheHost().set_caller(Caller::kOther); };
    return next(args...);
  };
  WrapEach<kLayer>(kMark, driver::cuModuleLoadData, driver::cuModuleLoadDataEx,
                   driver::cuLibraryLoadData, driver::cuLinkAddData);
  if (record::Recorder() == nullptr) return;
  Wrap<kLayer>(driver::cuLaunchKernelEx, kMark);
  Wrap<kLayer>(driver::cuGraphLaunch, kMark);
}

// Before the program can start the driver, because that is when CUPTI joins in.
[[gnu::constructor]] void AttachAtLoad() { Attach(); }

}  // namespace

void Attach() noexcept {
  const trace::Hooks* recorder = record::AttachRecorder();
  if (recorder == nullptr) return;
  wants_calls.store(recorder->wants_calls, std::memory_order_relaxed);
  wants_steps.store(recorder->wants_notes, std::memory_order_relaxed);
}

Status StartForRuntime() {
  const Host* shim = FindShim();
  chosen_host = shim != nullptr ? shim : &kThisHost;
  if (shim == nullptr) return StartLayers(/*redirect=*/nullptr);
  PrepareChains(/*redirect=*/nullptr);
  MarkOwnCalls();
  return cudaSuccess;
}

void DescribeKernel(const KernelDescription& description) {
  TheHost().describe_kernel(description);
}

void ReportError(cudaError_t error) noexcept {
  if (const Host* host = chosen_host) host->report_error(error);
}

// The shim explains the driver's errors itself, but in a child no call gets as far as the driver.
void ExplainError(const char* function, cudaError_t error) noexcept {
  if (chosen_host == &kThisHost || IsForkedChild()) refusals::ExplainError(function, error);
}

void ReportRefusedLaunch(const char* kernel, const CUlaunchConfig& config, Status status) {
  if (status == cudaErrorInvalidConfiguration) refusals::ExplainShape(kernel, config);
  const trace::Hooks* recorder = record::Recorder();
  if (recorder == nullptr) return;
  const trace::LaunchReport report{.config = config,
                                   .kernel = recorder->define_kernel(kernel, "", nullptr)};
  recorder->leave_launch(recorder->enter_launch(), &report, status.code());
}

// Nearly all calls of a framework are such queries, and they never block.
void ReportCallStart(const char* name) noexcept {
  if (!std::string_view(name).starts_with("cudaGet")) record::Recorder()->call_started(name);
}

void ReportCall(uint64_t start, const char* name, std::string_view arguments, cudaError_t result) {
  record::Recorder()->called(start, name, arguments, result);
}

void ReportStep(const char* kernel, std::string_view text) {
  record::Recorder()->note(kernel, text);
}

Status BeginScope(CUstream stream) { return TheHost().begin_scope(stream); }

Status EndScope(CUstream stream) { return TheHost().end_scope(stream); }

// Under the shim, a program that never starts this runtime has counts too.
unsigned long long GetCount(int counter) {
  const Host* host = chosen_host.load() ?: FindShim();
  return host != nullptr ? host->get_count(counter) : 0;
}

}  // namespace mycudart::layers
