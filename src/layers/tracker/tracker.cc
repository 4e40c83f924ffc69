#include "layers/tracker/tracker.h"

#include "layers/code.h"
#include "layers/families.h"
#include "layers/tracker/allocations.h"
#include "layers/tracker/dump_probe.h"
#include "layers/tracker/recorder.h"
#include "layers/tracker/report.h"
#include "layers/tracker/site.h"
#include "layers/tracker/steps.h"
#include "layers/tracker/streams.h"
#include "layers/tracker/wrappers.h"

namespace mycudart::layers::tracker {
namespace {

void TrackContexts() {
  AfterContextEnds<kLayer>(
      [](CUcontext context) {
        ForgetContext(context);
        FreeAllOf(context);
      },
      [] { ProbeBusyContexts(); });
  if (IsDebugging()) std::atexit(ProbeBusyContexts);
}

void RecordProfilerSwitches() {
  Wrap<kLayer>(driver::cuProfilerStart, [](auto next) {
    const CUresult result = next();
    Recorder()->profiler_switched(true);
    return result;
  });
  Wrap<kLayer>(driver::cuProfilerStop, [](auto next) {
    Recorder()->profiler_switched(false);
    return next();
  });
}

}  // namespace

void Start(bool blocking) {
  OpenJournal(/*is_shared=*/SeesAllCalls());
  if (IsDebugging()) {
    PrepareSites();
    WatchCode();
  }
  TrackContexts();
  TrackStreams();
  TrackAllocations();
  TrackStacks();
  TrackGraphs();
  TrackHostFunctions();
  TrackTransfers();
  TrackWaits();
  // Under `mycudart debug`, a launch that faults may return before the driver notices.
  TrackLaunches(blocking && !IsDebugging());
  if (Recorder() == nullptr) return;
  RecordProfilerSwitches();
  RecordEarlyLoads();
  ExplainCode();
  Recorder()->driver_started();
}

void ReportError(cudaError_t error) noexcept {
  if (IsDeviceFault(error) && internal::the_journal != nullptr && !IsForkedChild())
    ReportFault(error, /*is_certain=*/false);
}

bool IsGpuBusy(std::optional<CUstream> apart_from) {
  const StreamRecord* stream = apart_from ? FindStream(*apart_from) : nullptr;
  return std::ranges::count(BusyContexts(stream), CurrentContext()) != 0;
}

}  // namespace mycudart::layers::tracker
