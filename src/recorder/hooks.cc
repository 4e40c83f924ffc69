// The recorder's side of trace/hooks.h, and its start in the process.
#include "trace/hooks.h"

#include "base/find_once.h"
#include "driver/mirror.h"
#include "recorder/cupti.h"
#include "recorder/recorder.h"

namespace mycudart::recorder {
namespace {

using trace::Now;

constinit Recorder* the_recorder = nullptr;  // Set before any hook can be called.

uint64_t BeginLaunch(ThreadState& thread) {
  thread.in_runtime_launch = true;
  return Stopwatch::Ticks();
}

// Calls `write` with the launch's time and its Submission.
void EndLaunch(ThreadState& thread, uint64_t ticks, CUstream stream, bool captured, int result,
               const auto& write) noexcept {
  const Stopwatch::Span span = thread.stopwatch.Since(ticks);
  thread.in_runtime_launch = false;
  const trace::Submission submission{span.duration, Address(stream),
                                     captured ? trace::Submission::kCaptured : 0,
                                     static_cast<uint64_t>(result)};
  Guarded([&] { write(span.start, submission); });
}

void EndKernelLaunch(ThreadState& thread, uint64_t ticks, const trace::KnownKernel* kernel,
                     const CUlaunchConfig& config, void** arguments, bool captured,
                     int result) noexcept {
  EndLaunch(thread, ticks, config.hStream, captured, result,
            [&](uint64_t start, const auto& submission) {
              if (kernel != nullptr)
                the_recorder->WriteLaunch(thread, start, submission, *kernel, config, arguments);
            });
}

// Flattened, since the driver leaves the caches cold and each call then costs.
[[gnu::hot, gnu::flatten]] CUresult Launch(const CUlaunchConfig* config, CUfunction function,
                                           void** arguments, PFN_cuLaunchKernelEx_v11060 call,
                                           const trace::KnownKernel* kernel, bool captured) {
  ThreadState& thread = FindOnce(this_thread);
  const uint64_t ticks = BeginLaunch(thread);
  const CUresult result = call(config, function, arguments, nullptr);
  EndKernelLaunch(thread, ticks, kernel, *config, arguments, captured, result);
  return result;
}

void Write(uint64_t clock, const auto& record) noexcept {
  Guarded([&] { the_recorder->Write(clock, record); });
}

// CUPTI sees everybody's memory, ours included.
void WriteUnlessCupti(uint64_t clock, const auto& record) noexcept {
  if (!IsCuptiWatching()) Write(clock, record);
}

trace::Hooks MakeHooks(const trace::Settings& settings) {
  return {
      .wants_calls = settings.calls,
      .wants_notes = settings.explain,
      .driver_started = []() noexcept { Guarded(ExpectCupti); },
      .define_kernel =
          [](std::string_view name, std::string_view image,
             std::span<const uint32_t> sizes) noexcept {
            const trace::KnownKernel* kernel = nullptr;
            Guarded([&] { kernel = the_recorder->Define(name, image, sizes); });
            return kernel;
          },
      .begin_launch = []() noexcept { return BeginLaunch(this_thread); },
      .end_launch =
          [](uint64_t ticks, const trace::KnownKernel* kernel, const CUlaunchConfig& config,
             void** arguments, bool captured, int result) noexcept {
            EndKernelLaunch(this_thread, ticks, kernel, config, arguments, captured, result);
          },
      .end_graph_launch =
          [](uint64_t ticks, CUgraphExec graph, CUstream stream, bool captured,
             int result) noexcept {
            EndLaunch(this_thread, ticks, stream, captured, result,
                      [&](uint64_t start, const auto& submission) {
                        the_recorder->WriteGraphLaunch(start, submission, graph);
                      });
          },
      .allocated =
          [](const void* address, size_t size, CUcontext context) noexcept {
            WriteUnlessCupti(Now(), trace::Allocation{Address(address), size, Address(context)});
          },
      .freed =
          [](uint64_t start, const void* address) noexcept {
            WriteUnlessCupti(start, trace::Free{Address(address)});
          },
      .context_ended =
          [](CUcontext context) noexcept {
            WriteUnlessCupti(Now(), trace::ContextEnd{Address(context)});
          },
      .called =
          [](uint64_t start, std::string_view name, std::string_view arguments,
             int result) noexcept {
            const uint64_t end = Now();
            Write(end, trace::Call{end - start, static_cast<uint64_t>(result), name, arguments});
          },
      .note = [](std::string_view kernel,
                 std::string_view text) noexcept { Write(Now(), trace::Note{kernel, text}); },
      .launch = Launch,
  };
}

}  // namespace
}  // namespace mycudart::recorder

[[gnu::visibility("default")]] const mycudart::trace::Hooks* mycudartTraceHooks2() noexcept {
  using namespace mycudart::recorder;
  Recorder* recorder = Recorder::Get();
  if (recorder == nullptr) return nullptr;
  static const mycudart::trace::Hooks hooks = [&] {
    the_recorder = recorder;
    Guarded(Stopwatch::Calibrate);
    Guarded(ArrangeCupti);
    return MakeHooks(recorder->settings());
  }();
  return &hooks;
}

extern "C" [[gnu::visibility("default")]] const mycudart::trace::Hooks*
mycudartTraceHooks1() noexcept {
  return mycudartTraceHooks2();
}
