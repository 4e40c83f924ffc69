#include "layers/history/history.h"

#include "layers/captures.h"
#include "layers/code.h"
#include "layers/families.h"
#include "layers/history/allocations.h"
#include "layers/history/assertions.h"
#include "layers/history/graphs.h"
#include "layers/history/launches.h"
#include "layers/history/report.h"
#include "layers/history/waits.h"

namespace mycudart::layers::history {
namespace {

// `before` and `after` fill in the slot. A launch that waits for its kernel has either finished, or
// returns that kernel's fault, unless there was one already.
template <bool blocking>
CUresult Remember(const auto& call, CUstream handle, StreamRecord& stream, const auto& before,
                  const auto& after, bool is_marked = false) {
  if (IsCaptureSeen(handle)) [[unlikely]]
    return call();
  if (CUstreamCaptureStatus unused{};
      blocking && IsDeviceFault(driver::cuStreamIsCapturing(CU_STREAM_PER_THREAD, &unused))) {
    return call();
  }
  LaunchEntry entry(stream);
  if (is_marked) [[unlikely]]
    MarkRunning(handle, stream.index(), entry.number());
  const CUresult result = entry.Submit(before, call);
  if (is_marked) [[unlikely]]
    MarkRunning(handle, stream.index(), 0);
  if (result != CUDA_SUCCESS && !(blocking && IsDeviceFault(result))) [[unlikely]] {
    entry.Withdraw();
    return result;
  }
  entry.Complete(before, after);
  if (blocking && result == CUDA_SUCCESS) entry.Withdraw();
  if (blocking && result != CUDA_SUCCESS) ReportFault(Translate(result), /*is_certain=*/true);
  return result;
}

template <bool blocking>
void RememberLaunches() {
  WrapKernelLaunches<Layer::kHistory>([](const auto& call, const KernelLaunch& launch) {
    KernelRecord* kernel = FindKernelRecord(launch.function);
    journal::Text text = kernel != nullptr ? kernel->journal_text.load() : 0;
    const auto before = [&](journal::Launch& slot) {
      Put(slot.kernel, text ?: NameOf(kernel));
      Put(slot.graph, 0);
      PutShape(slot, launch.config);
    };
    const auto after = [&](journal::Launch& slot) {
      if (text == 0 && kernel != nullptr) Put(slot.kernel, text = AddLayout(*kernel));
      PutArguments(slot, text, launch.arguments, launch.extra);
    };
    StreamRecord& stream =
        UseStream(launch.stream, kernel != nullptr ? kernel->context.load() : nullptr);
    return Remember<blocking>(call, launch.stream, stream, before, after,
                              IsDebugging() && kernel != nullptr && HasAssertions(*kernel));
  });
  WrapGraphLaunches<Layer::kHistory>([](const auto& call, CUgraphExec handle, CUstream stream) {
    const GraphEntry graph = UseGraph(handle);
    const auto before = [&](journal::Launch& slot) {
      Put(slot.kernel, 0);
      Put(slot.graph, graph.number);
      for (size_t i = 0; i < graph.words.size(); ++i) Put(slot.arguments[i], graph.words[i]);
    };
    return Remember<blocking>(call, stream, UseStream(stream), before,
                              [](journal::Launch& /*slot*/) {});
  });
}

}  // namespace

void Start(bool blocking) {
  OpenJournal();
  if (IsDebugging()) {
    PrepareSites();
    WatchCode();
  }
  constexpr auto kUnload = [](auto next, auto code) {
    FreeVariablesOf(code);
    return next(code);
  };
  WrapEach<Layer::kHistory>(kUnload, driver::cuModuleUnload, driver::cuLibraryUnload);
  WatchAllocations();
  WatchGraphs();
  WatchWaits();
  // Under `mycudart debug`, a launch that faults may return before the driver notices.
  if (blocking && !IsDebugging()) return RememberLaunches</*blocking=*/true>();
  RememberLaunches</*blocking=*/false>();
}

void ReportError(cudaError_t error) noexcept {
  if (IsDeviceFault(error) && internal::the_journal != nullptr && !IsForkedChild())
    ReportFault(error, /*is_certain=*/false);
}

bool IsGpuBusy(std::optional<CUstream> apart_from) {
  const StreamRecord* stream = apart_from ? FindStream(*apart_from) : nullptr;
  return std::ranges::count(BusyContexts(stream), CurrentContext()) != 0;
}

}  // namespace mycudart::layers::history
