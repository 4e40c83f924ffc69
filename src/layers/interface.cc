// Takes the runtime's calls to whoever provides the layers: the shim, or else the runtime itself.
#include "layers/interface.h"

#include <absl/cleanup/cleanup.h>
#include <dlfcn.h>

#include "base/text.h"
#include "layers/diagnostics/diagnostics.h"
#include "layers/families.h"
#include "layers/provider.h"
#include "layers/tracker/recorder.h"
#include "symbols/launch_text.h"
#include "trace/format/value.h"

namespace mycudart::layers {
namespace {

constinit std::atomic<const LayerProvider*> chosen_provider{nullptr};

// Null unless the driver is our shim, and has started its layers.
const LayerProvider* FindShim() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* get_provider = library != nullptr ? dlsym(library, "mycudartLayers3") : nullptr;
  if (get_provider == nullptr) {
    dlerror();  // The program must not find the error of a look-up of ours.
    return nullptr;
  }
  return reinterpret_cast<decltype(&mycudartLayers3)>(get_provider)();
}

const LayerProvider& Provider() { return *chosen_provider.load(std::memory_order_acquire); }

// Tells the shim which calls are the runtime's: it explains the failure of its own loads, and a
// trace marks the launches that are not its own.
void MarkOwnCalls() {
  constexpr Layer kLayer = Layer::kCaller;
  constexpr auto kMark = [](auto next, auto... args) {
    Provider().set_caller(Caller::kRuntime);
    const absl::Cleanup unmark = [] { Provider().set_caller(Caller::kOther); };
    return next(args...);
  };
  WrapEach<kLayer>(kMark, driver::cuModuleLoadData, driver::cuModuleLoadDataEx,
                   driver::cuLibraryLoadData, driver::cuLinkAddData);
  if (tracker::Recorder() == nullptr) return;
  WrapEach<kLayer>(kMark, driver::cuLaunchKernelEx, driver::cuGraphLaunch,
                   driver::cuModuleGetFunction, driver::cuLibraryGetKernel);
}

// A stream that the tracker does not know is shown as an address.
std::string WithStreamIds(std::string_view arguments) {
  const LayerProvider* provider = chosen_provider;
  std::string values;
  trace::ForEachValue(arguments, [&](uint8_t type, std::string_view bytes) {
    const int output = type & trace::kOutput;
    if (type - output != static_cast<int>(trace::Type::kStream))
      return trace::AppendBytes(values, type, bytes.data(), bytes.size());
    auto word = FromBytes<uint64_t>(bytes);
    if (provider == nullptr ||
        !provider->find_stream_id(static_cast<CUstream>(Pointer(word)), &word))
      type = output | static_cast<int>(trace::Type::kPointer);
    trace::AppendBytes(values, type, &word, sizeof word);
  });
  return values;
}

// This comes before the program can start the driver, which is when CUPTI joins in.
[[gnu::constructor]] void AttachAtLoad() { Attach(); }

}  // namespace

void Attach() noexcept {
  const trace::Hooks* recorder = tracker::AttachRecorder();
  if (recorder == nullptr) return;
  wants_calls.store(recorder->wants_calls, std::memory_order_relaxed);
  wants_steps.store(recorder->wants_notes, std::memory_order_relaxed);
}

Status StartForRuntime() {
  const LayerProvider* shim = FindShim();
  chosen_provider = shim != nullptr ? shim : &kThisProvider;
  if (shim == nullptr) return StartLayers(/*redirect=*/nullptr);
  PrepareChains(/*redirect=*/nullptr);
  MarkOwnCalls();
  return cudaSuccess;
}

void DescribeKernel(const KernelDescription& description) {
  Provider().describe_kernel(description);
}

void ReportError(cudaError_t error) noexcept {
  if (const LayerProvider* provider = chosen_provider) provider->report_error(error);
}

// The shim explains the driver's errors itself, but in a child no call gets as far as the driver.
void ExplainError(const char* function, cudaError_t error) noexcept {
  if (chosen_provider == &kThisProvider || IsForkedChild())
    diagnostics::ExplainError(function, error);
}

void ReportRefusedLaunch(const char* kernel, const CUlaunchConfig& config, Status status) {
  if (status == cudaErrorInvalidConfiguration) diagnostics::ExplainShape(kernel, config);
  const trace::Hooks* recorder = tracker::Recorder();
  if (recorder == nullptr) return;
  uint64_t stream = symbols::kUnknownStream;
  Provider().find_stream_id(config.hStream, &stream);
  const trace::LaunchReport report{.stream = {stream, config.hStream},
                                   .kernel = recorder->define_kernel(kernel, "", nullptr),
                                   .config = &config};
  recorder->launched(trace::Now(), report, status.code());
}

// Nearly all calls of a framework are such queries, and they never block.
void ReportCallStart(const char* name) noexcept {
  if (!std::string_view(name).starts_with("cudaGet")) tracker::Recorder()->call_started(name);
}

void ReportCall(uint64_t start, const char* name, std::string_view arguments, cudaError_t result) {
  tracker::Recorder()->called(start, name, WithStreamIds(arguments), result);
}

void ReportStep(const char* kernel, std::string_view text) {
  tracker::Recorder()->note(kernel, text);
}

Status BeginScope(CUstream stream) { return Provider().begin_scope(stream); }

Status EndScope(CUstream stream) { return Provider().end_scope(stream); }

// Under the shim, a program that never starts this runtime has counts too.
unsigned long long GetCount(int counter) {
  const LayerProvider* provider = chosen_provider.load() ?: FindShim();
  return provider != nullptr ? provider->get_count(counter) : 0;
}

}  // namespace mycudart::layers
