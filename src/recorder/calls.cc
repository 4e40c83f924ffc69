#include "recorder/calls.h"

#include "driver/mirror.h"
#include "recorder/cupti.h"
#include "recorder/recorder.h"
#include "recorder/sites.h"

namespace mycudart::recorder {
namespace {

using trace::Submission;

// Adds what only a profile has. False if the call is outside the window.
bool Complete(Recorder& recorder, uint64_t clock, Submission& submission) {
  if (!recorder.settings().IsProfile()) return recorder.IsInWindow(clock);
  // A stream that the driver has refused may be no stream at all.
  const bool has_stream = submission.result == 0 && (submission.flags & Submission::kNoStream) == 0;
  submission.correlation = TakeCorrelation(
      has_stream ? std::optional(reinterpret_cast<CUstream>(submission.stream)) : std::nullopt);
  if (!recorder.IsInWindow(clock, submission.correlation)) return false;
  submission.site = RecordSite(clock);
  return true;
}

}  // namespace

void RecordLaunch(uint64_t clock, uint64_t duration, const trace::LaunchReport& report, int result,
                  uint64_t flags) {
  Recorder& recorder = *Recorder::Get();
  if (report.captured) flags |= Submission::kCaptured;
  if (report.via_driver) flags |= Submission::kViaDriver;
  Submission submission{duration, Address(report.config.hStream), flags,
                        static_cast<uint64_t>(result), static_cast<uint64_t>(report.device) + 1};
  if (Complete(recorder, clock, submission)) recorder.WriteLaunch(clock, submission, report);
}

void RecordDriverCall(uint64_t start, trace::DriverCall call) {
  Recorder& recorder = *Recorder::Get();
  if (!recorder.settings().IsWhole() || !Complete(recorder, start, call)) return;
  const uint64_t end = start + call.duration;
  recorder.Write(end, call);
  if ((call.flags & Submission::kCompiledPtx) != 0)
    recorder.Write(end, trace::Compilation{start - recorder.settings().origin, call.duration});
}

// Also outside the window, since the memory may be used inside it.
void RecordAllocation(trace::Allocation allocation) {
  Recorder& recorder = *Recorder::Get();
  const uint64_t now = trace::Now();
  if (!recorder.settings().output.empty()) allocation.site = RecordSite(now);
  recorder.Write(now, allocation);
}

}  // namespace mycudart::recorder
