#include "runtime/history.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/demangle.h"
#include "base/errors.h"
#include "base/log.h"
#include "base/text.h"
#include "driver/functions.h"

namespace mycudart {
namespace {

using namespace history;

constinit std::atomic<bool> reported{false};

std::string KernelName(const Slot::Words& launch) {
  auto* handle = reinterpret_cast<cudaKernel_t>(launch[Slot::kHandle]);
  if (!IsStubHandle(handle)) return "(a kernel that the program loaded itself)";
  const Kernel* kernel = FromStubHandle(handle);
  Definition definition;
  if (kernel == nullptr || !GetDefinition(*kernel, &definition).ok())
    return "(a kernel that has been unloaded)";
  return Printable(Demangle(definition.name));
}

std::string Describe(const Slot::Words& launch) {
  const uint64_t stream = launch[Slot::kStream];
  const std::string where = stream == 0       ? "stream 0"
                            : stream % 2 != 0 ? "a per-thread stream"
                                              : "stream " + DescribeAddress(stream);
  if (launch[Slot::kSharedAndWhat] >> 32 == static_cast<uint64_t>(Launched::What::kGraph)) {
    return Concat("graph ", DescribeAddress(launch[Slot::kHandle]), " on ", where);
  }
  std::array<unsigned, 6> shape{};
  std::memcpy(shape.data(), &launch[Slot::kShape], sizeof shape);
  return Concat(KernelName(launch), " <<<", DescribeShape(shape[0], shape[1], shape[2]), ", ",
                DescribeShape(shape[3], shape[4], shape[5]), ", ",
                launch[Slot::kSharedAndWhat] & UINT32_MAX, ", ", where, ">>>");
}

void ForEachBetween(uint64_t after, uint64_t last, const auto& visit) {
  for (uint64_t number = std::max(after + kKept, last) - kKept + 1; number <= last; ++number) {
    if (const auto launch = slots[number % kKept].Read(number)) visit(number, *launch);
  }
}

// A thread's latest synchronisation. One for the same work need only look at later launches.
struct Wait {
  uint64_t context = 0;
  std::optional<uint64_t> stream;
  uint64_t last_launch = 0;
};
constinit thread_local Wait latest_wait;

std::string Headline(Status fault) {
  return Concat("the GPU has faulted: ", ErrorText(fault.code()), " (",
                static_cast<int>(fault.code()), ")");
}

}  // namespace

bool IsDeviceFault(Status status) {
  switch (status.code()) {
    case cudaErrorContained:
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorTensorMemoryLeak:
      return true;
    default:
      return false;
  }
}

// If a second thread's first launch coincides with one of the first thread's, they may get the same
// number. At worst, that once spoils a list of suspects.
uint64_t history::TakeSharedNumber(const ThreadState& thread) {
  const uint64_t number = launches.fetch_add(1, std::memory_order_relaxed) + 1;
  static constinit const ThreadState several;
  const ThreadState* sole = sole_launcher.load(std::memory_order_relaxed);
  if (sole != &several &&
      (sole != nullptr || !sole_launcher.compare_exchange_strong(sole, &thread)))
    sole_launcher = &several;
  return number;
}

Status Synchronize(std::optional<CUstream> stream) {
  const uint64_t last = launches.load(std::memory_order_relaxed);
  RETURN_IF_ERROR(stream ? driver::cuStreamSynchronize(*stream) : driver::cuCtxSynchronize());
  const Wait wait{Address(this_thread.context.handle),
                  stream ? std::optional(StreamKey(*stream, this_thread)) : std::nullopt, last};
  const Wait before = std::exchange(latest_wait, wait);
  const bool same = before.context == wait.context && before.stream == wait.stream;
  ForEachBetween(same ? before.last_launch : 0, last, [&](uint64_t number, const auto& launch) {
    if (launch[Slot::kContext] != wait.context) return;
    if (wait.stream && launch[Slot::kStream] != *wait.stream) return;
    slots[number % kKept].number.compare_exchange_strong(number, 0);
  });
  return cudaSuccess;
}

void ReportSuspects(Status fault) noexcept try {
  if (reported.exchange(true)) return;
  std::string suspects;
  ForEachBetween(0, launches, [&](uint64_t /*number*/, const Slot::Words& launch) {
    suspects += "\n    " + Describe(launch);
  });
  Log(LogLevel::kError,
      Headline(fault) +
          (suspects.empty()
               ? "\n  No launch through this runtime is a suspect. `mycudart trace` also shows "
                 "those of libraries such as cuBLAS."
               : Concat("\n  Kernels run asynchronously, so these are only suspects: the last "
                        "launches that were not seen to finish, oldest first.",
                        suspects,
                        "\n  Run with CUDA_LAUNCH_BLOCKING=1 to learn which it was, if it was one "
                        "of these.")));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no memory even for a message.
}

void ReportCulprit(Status fault, const Launched& launch) {
  if (reported.exchange(true)) return;
  Log(LogLevel::kError, Concat(Headline(fault), "\n  This launch caused it:\n    ",
                               Describe(Pack(launch, this_thread))));
}

}  // namespace mycudart
