#include "trace/recorder/calls.h"

#include "trace/recorder/cupti.h"
#include "trace/recorder/recorder.h"
#include "trace/recorder/sites.h"

namespace mycudart::recorder {
namespace {

using trace::Submission;

// Adds what only a profile has. False if the call is outside the window.
bool Complete(Recorder& recorder, uint64_t clock, Submission& submission, CUstream stream,
              symbols::Depth depth) {
  if (!recorder.settings().IsProfile()) return recorder.IsInWindow(clock);
  // A stream that the driver has refused may be no stream at all.
  const bool has_stream = submission.result == 0 && (submission.flags & Submission::kNoStream) == 0;
  submission.correlation = TakeCorrelation(
      has_stream ? std::optional(trace::Stream{submission.stream, stream}) : std::nullopt);
  if (!recorder.IsInWindow(clock, submission.correlation)) return false;
  submission.site = RecordSite(clock, depth);
  return true;
}

}  // namespace

void RecordLaunch(uint64_t start, const trace::LaunchReport& report, int result) {
  Recorder& recorder = *Recorder::Get();
  const uint64_t flags = (report.captured ? Submission::kCaptured : 0) |
                         (report.via_driver ? Submission::kViaDriver : 0);
  Submission submission{trace::Now() - start, report.stream.id, flags,
                        static_cast<uint64_t>(result), static_cast<uint64_t>(report.device) + 1};
  if (Complete(recorder, start, submission, report.stream.handle, symbols::Depth::kPython))
    recorder.WriteLaunch(start, submission, report);
}

void RecordDriverCall(uint64_t start, trace::DriverCall call, CUstream stream) {
  Recorder& recorder = *Recorder::Get();
  if (!recorder.settings().IsWhole() ||
      !Complete(recorder, start, call, stream, symbols::Depth::kNativeToo))
    return;
  const uint64_t end = start + call.duration;
  recorder.Write(end, call);
  if ((call.flags & Submission::kCompiledPtx) != 0)
    recorder.Write(end, trace::Compilation{start - recorder.settings().origin, call.duration});
}

}  // namespace mycudart::recorder
