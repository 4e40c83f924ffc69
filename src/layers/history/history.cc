#include "layers/history/history.h"

#include <optional>
#include <utility>

#include "base/demangle.h"
#include "base/guarded.h"
#include "base/log.h"
#include "base/text.h"
#include "layers/captures.h"
#include "layers/families.h"
#include "layers/history/ring.h"
#include "layers/kernels.h"

namespace mycudart::layers::history {
namespace {

constexpr Layer kLayer = Layer::kHistory;

constinit LaunchRing launches;
constinit std::atomic<bool> reported{false};

[[gnu::always_inline]] inline PastLaunch Summarize(const KernelLaunch& launch) {
  const KernelRecord* kernel = FindKernelRecord(launch.function);
  CUcontext context = kernel != nullptr ? kernel->context.load(std::memory_order_relaxed) : nullptr;
  if (context == nullptr) [[unlikely]]
    context = CurrentContext();
  const CUlaunchConfig& c = launch.config;
  return {.subject = kernel != nullptr ? kernel->name.load(std::memory_order_acquire) : nullptr,
          .context = context,
          .stream = StreamKey(launch.stream),
          .grid = {c.gridDimX, c.gridDimY, c.gridDimZ},
          .block = {c.blockDimX, c.blockDimY, c.blockDimZ},
          .shared_bytes = c.sharedMemBytes,
          .is_graph = false};
}

PastLaunch Summarize(CUgraphExec graph, CUstream stream) {
  return {graph, CurrentContext(), StreamKey(stream), {}, {}, 0, /*is_graph=*/true};
}

std::string Describe(const PastLaunch& launch) {
  const std::string stream = launch.stream == 0       ? "stream 0"
                             : launch.stream % 2 != 0 ? "a per-thread stream"
                                                      : "stream " + DescribeAddress(launch.stream);
  if (launch.is_graph)
    return Concat("graph ", DescribeAddress(Address(launch.subject)), " on ", stream);
  const auto* name = static_cast<const char*>(launch.subject);
  const auto shape = [](const auto& d) { return DescribeShape(d[0], d[1], d[2]); };
  return Concat(name != nullptr ? Printable(Demangle(name)) : "(unknown kernel)", " <<<",
                shape(launch.grid), ", ", shape(launch.block), ", ", launch.shared_bytes, ", ",
                stream, ">>>");
}

std::string ListSuspects() {
  std::string suspects;
  launches.ForEachBetween(0, launches.last(), [&](uint64_t /*number*/, const PastLaunch& launch) {
    suspects += "\n    " + Describe(launch);
  });
  if (!suspects.empty()) {
    return Concat(
        "Kernels run asynchronously, so these are only suspects: the last launches that were not "
        "seen to finish, oldest first.",
        suspects,
        "\n  Run with CUDA_LAUNCH_BLOCKING=1 to learn which it was, if it was one of these.");
  }
  return SeesAllCalls() ? "None of the last launches is a suspect."
                        : "No launch through this runtime is a suspect. Under `mycudart run`, this "
                          "report also covers libraries such as cuBLAS.";
}

void ReportFault(cudaError_t fault, const auto& explain) noexcept {
  if (reported.exchange(true)) return;
  Guarded([&] {
    Log(LogLevel::kError, Concat("the GPU has faulted: ", ErrorText(fault), " (",
                                 static_cast<int>(fault), ")\n  ", explain()));
  });
}

// A captured launch does not run, and so is no suspect.
void RememberLaunches() {
  WrapKernelLaunches<kLayer>([](const auto& call, const KernelLaunch& launch) {
    const CUresult result = call();
    if (result != CUDA_SUCCESS || IsCaptureSeen(launch.stream)) [[unlikely]]
      return result;
    launches.Add(Summarize(launch));
    return result;
  });
  WrapGraphLaunches<kLayer>([](const auto& call, CUgraphExec graph, CUstream stream) {
    const CUresult result = call();
    if (result == CUDA_SUCCESS && !IsCaptureSeen(stream)) launches.Add(Summarize(graph, stream));
    return result;
  });
}

// What a thread waited for: a stream, or else all of a context.
struct Wait {
  CUcontext context = nullptr;
  std::optional<uint64_t> stream;
  bool operator==(const Wait&) const = default;
};

// What was launched before a wait began is no suspect once it has succeeded.
CUresult ClearAfter(const auto& call, const Wait& wait) {
  // The thread's last wait. Another for the same work need only look at later launches.
  static constinit thread_local std::pair<Wait, uint64_t> latest;
  const uint64_t last = launches.last();
  const CUresult result = call();
  if (result != CUDA_SUCCESS) return result;
  const auto [before, cleared] = std::exchange(latest, {wait, last});
  launches.ForEachBetween(before == wait ? cleared : 0, last, [&](uint64_t number, auto launch) {
    if (launch.context == wait.context && launch.stream == wait.stream.value_or(launch.stream))
      launches.Remove(number);
  });
  return result;
}

void ForgetFinishedLaunches() {
  WrapTwins<kLayer>(driver::cuStreamSynchronize, driver::cuStreamSynchronize_ptsz,
                    [](auto next, auto meant, CUstream stream) {
                      return ClearAfter([=] { return next(stream); },
                                        {CurrentContext(), StreamKey(meant(stream))});
                    });
  Wrap<kLayer>(driver::cuCtxSynchronize_v2, [](auto next, CUcontext context) {
    return ClearAfter([=] { return next(context); }, {context ?: CurrentContext(), std::nullopt});
  });
  Wrap<kLayer>(driver::cuCtxSynchronize,
               [](auto next) { return ClearAfter(next, {CurrentContext(), std::nullopt}); });
}

// A launch that waits for its kernel reports that kernel's fault, unless there was one before.
void BlameBlockingLaunches() {
  constexpr auto kBlame = [](const auto& call, const auto&... what) {
    CUstreamCaptureStatus unused{};
    if (IsDeviceFault(driver::cuStreamIsCapturing(CU_STREAM_PER_THREAD, &unused))) return call();
    const PastLaunch launch = Summarize(what...);
    const CUresult result = call();
    if (IsDeviceFault(result)) {
      ReportFault(Translate(result),
                  [&] { return "This launch caused it:\n    " + Describe(launch); });
    }
    return result;
  };
  WrapKernelLaunches<kLayer>(kBlame);
  WrapGraphLaunches<kLayer>(kBlame);
}

}  // namespace

void Start(bool blocking) {
  if (blocking) return BlameBlockingLaunches();
  RememberLaunches();
  ForgetFinishedLaunches();
}

void ReportError(cudaError_t error) noexcept {
  if (IsDeviceFault(error)) ReportFault(error, ListSuspects);
}

}  // namespace mycudart::layers::history
