// The recorder's side of trace/hooks.h, and its start in the process.
#include "trace/hooks.h"

#include <utility>

#include "driver/mirror.h"
#include "trace/recorder/calls.h"
#include "trace/recorder/cupti.h"
#include "trace/recorder/late_shim.h"
#include "trace/recorder/memory.h"
#include "trace/recorder/recorder.h"

namespace mycudart::recorder {
namespace {

using trace::Now;

constinit Recorder* the_recorder = nullptr;  // Set before any hook can be called.

void Launched(uint64_t start, const trace::LaunchReport& report, int result) noexcept try {
  RecordLaunch(start, report, result);
  // Not Guarded, which takes longer: what can be cancelled in here defers that itself.
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the record is lost.
}

void Write(uint64_t clock, const auto& record) noexcept {
  Guarded([&] { the_recorder->Write(clock, record); });
}

bool IsInWindow(uint64_t clock) noexcept {
  bool is_in = false;
  Guarded([&] { is_in = the_recorder->IsInWindow(clock); });
  return is_in;
}

void CallStarted(std::string_view name) noexcept {
  const uint64_t now = Now();
  // A call inside a recorded one is recorded too, or its end would pass for that one's.
  if (the_recorder->settings().output.empty() ||
      (this_thread.started_calls == 0 && !IsInWindow(now)))
    return;
  ++this_thread.started_calls;
  Write(now, trace::CallStart{name});
}

// Whether the call that is ending has a CallStart.
bool EndCall() {
  if (this_thread.started_calls == 0) return false;
  --this_thread.started_calls;
  return true;
}

void Called(uint64_t start, std::string_view name, std::string_view arguments,
            int result) noexcept {
  const uint64_t end = Now();
  if (EndCall() || IsInWindow(end))
    Write(end, trace::Call{end - start, static_cast<uint64_t>(result), name, arguments});
}

const trace::KnownKernel* DefineKernel(
    std::string_view name, std::string_view image,
    const std::span<const image::Parameter>* parameters) noexcept {
  const trace::KnownKernel* kernel = nullptr;
  Guarded([&] {
    kernel = the_recorder->Define(
        name, image, parameters != nullptr ? std::optional(*parameters) : std::nullopt);
  });
  return kernel;
}

trace::Hooks MakeHooks(const trace::Settings& settings) {
  return {
      .wants_calls = settings.calls,
      .wants_notes = settings.explain,
      .wants_gpu_times = settings.IsProfile(),
      .driver_started = []() noexcept { Guarded(ExpectCupti); },
      .define_kernel = DefineKernel,
      .launched = Launched,
      .call_started = CallStarted,
      .call_ended =
          []() noexcept {
            if (EndCall()) Write(Now(), trace::CallEnd{});
          },
      .called = Called,
      .driver_called =
          [](uint64_t start, trace::DriverCall call, CUstream stream) noexcept {
            Guarded([&] { RecordDriverCall(start, call, stream); });
          },
      .memory_allocated =
          [](trace::Allocation allocation) noexcept {
            Guarded([&] { RecordAllocation(allocation); });
          },
      .memory_freed = [](uint64_t start, trace::Free free) noexcept { Write(start, free); },
      .tensor_changed =
          [](uint64_t address, uint64_t size) noexcept {
            Guarded([=] { RecordTensor(address, size); });
          },
      .context_ended =
          [](CUcontext context) noexcept { Write(Now(), trace::ContextEnd{Address(context)}); },
      .profiler_switched =
          [](bool on) noexcept { Guarded([=] { the_recorder->SetProfiling(on); }); },
      .note =
          [](std::string_view kernel, std::string_view text) noexcept {
            if (IsInWindow(Now())) Write(Now(), trace::Note{kernel, text});
          },
  };
}

}  // namespace
}  // namespace mycudart::recorder

using mycudart::trace::Hooks;

[[gnu::visibility("default")]] const Hooks* mycudartTraceHooks7() noexcept {
  using namespace mycudart::recorder;
  Recorder* recorder = Recorder::Get();
  if (recorder == nullptr) return nullptr;
  static const Hooks hooks = MakeHooks((the_recorder = recorder)->settings());
  // Not in a static's initialiser: it asks the dynamic linker, which may run the constructor of
  // another of our libraries, and that comes here too.
  if (static constinit std::atomic<bool> begun{false}; !begun.exchange(true)) {
    mycudart::Guarded(ArrangeCupti);
    mycudart::Guarded(ArrangeShim);
    if (recorder->settings().IsWhole())
      setenv("NVTX_INJECTION64_PATH", RecorderPath(), /*replace=*/0);  // See nvtx.cc.
  }
  return &hooks;
}
