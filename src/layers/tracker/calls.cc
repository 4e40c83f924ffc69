#include "layers/tracker/calls.h"

#include <utility>

#include "base/guarded.h"
#include "base/settings.h"
#include "driver/architecture.h"
#include "driver/load_failure.h"
#include "layers/captures.h"
#include "layers/tracker/recorder.h"
#include "layers/tracker/site.h"
#include "layers/tracker/steps.h"
#include "layers/tracker/streams.h"
#include "layers/tracker/wrappers.h"

namespace mycudart::layers::tracker {
namespace {

constinit thread_local journal::Call* open_call = nullptr;
constinit thread_local uint64_t call_start = 0;  // Only in a trace.

journal::Call* TakeCallSlot() {
  auto& calls = TheJournal().calls;
  const uint32_t thread = ThisThread();
  for (size_t i = 0; i < calls.size(); ++i) {
    journal::Call& call = calls[(thread + i) % calls.size()];
    if (uint32_t none = 0; std::atomic_ref(call.thread).compare_exchange_strong(none, thread))
      return &call;
  }
  return nullptr;
}

void EnterInJournal(journal::Text function, journal::Text site, uint64_t start) {
  journal::Call* call = open_call = open_call ?: TakeCallSlot();
  if (call == nullptr) return;
  NoteAwaited(0, 0);
  Put(call->site, site);
  Put(call->start, start);
  Put(call->function, function);
}

void RemoveFromJournal() {
  journal::Call* call = std::exchange(open_call, nullptr);
  if (call == nullptr) return;
  Put(call->function, 0);
  Put(call->thread, 0);
}

void Record(const DriverFunction& function, CUresult result) {
  constexpr uint64_t kSlow = 100'000;
  const uint64_t duration = trace::Now() - call_start;
  if (!function.traits.MayWait() && duration < kSlow &&
      !function.traits.Is(driver::Kind::kMemset, driver::Kind::kHostFunction)) {
    return;
  }
  const auto [stream, transfer, host_function, has_compiled] = this_call;
  uint64_t flags = stream ? 0 : trace::Submission::kNoStream;
  if (stream && result == CUDA_SUCCESS && IsCaptureSeen(*stream))
    flags |= trace::Submission::kCaptured;
  if (has_compiled) flags |= trace::Submission::kCompiledPtx;
  const trace::Submission submission{.duration = duration,
                                     .stream = stream ? StreamId(*stream) : 0,
                                     .flags = flags,
                                     .result = result};
  Recorder()->driver_called(call_start,
                            {submission, driver::BaseName(function.name), transfer, host_function},
                            stream.value_or(nullptr));
}

}  // namespace

void BeginCall(const DriverFunction& function) noexcept {
  if (function.text.load(std::memory_order_acquire) == 0)
    function.text = KeepText(driver::BaseName(function.name));
  const bool may_wait = function.traits.MayWait();
  const journal::Text site = may_wait ? FindSite() : 0;
  EnterInJournal(function.text, site, trace::Now());
  if (Recorder() == nullptr) return;
  if (may_wait) Recorder()->call_started(driver::BaseName(function.name));
  this_call = {};
  call_start = trace::Now();
}

void EndCall(const DriverFunction& function, CUresult result) noexcept {
  RemoveFromJournal();
  if (Recorder() == nullptr) return;
  Record(function, result);
  if (function.traits.MayWait()) Recorder()->call_ended();
}

void BeginInit() noexcept {
  if (settings::kDebugFolder.Value().empty()) return;
  Guarded([] {
    OpenJournal(/*is_shared=*/true);
    EnterInJournal(KeepText("cuInit"), /*site=*/0, trace::Now());
  });
}

void EndInit() noexcept { RemoveFromJournal(); }

// CUPTI reports only what is compiled once there is a context. Before that, a load that needs PTX
// has not found it in the driver's cache if it takes as long as the least compilation does.
void RecordEarlyLoads() {
  if (!SeesAllCalls()) return;
  Wrap<kLayer>(driver::cuLibraryLoadData, [](auto next, CUlibrary* library, const void* image,
                                             auto... options) {
    constexpr uint64_t kLeastCompilation = 5'000'000;
    const CUresult result = next(library, image, options...);
    if (result == CUDA_SUCCESS) ExplainLibraryLoad(image);
    if (result != CUDA_SUCCESS || trace::Now() - call_start < kLeastCompilation) return result;
    Guarded([=] {
      int gpu = 0;
      this_call.has_compiled = CurrentContext() == nullptr && GetArchitecture(0, &gpu).ok() &&
                               NeedsCompiling(image, gpu);
    });
    return result;
  });
}

void NoteAwaited(uint32_t stream, uint64_t context) {
  if (open_call == nullptr) return;
  Put(open_call->stream, stream);
  Put(open_call->context, context);
}

}  // namespace mycudart::layers::tracker
