#include "runtime/history.h"

#include <array>

#include "base/errors.h"
#include "base/log.h"
#include "base/text.h"
#include "driver/functions.h"
#include "runtime/thread.h"

namespace mycudart {
namespace {

constexpr uint64_t kKept = 16;

// A launch as words, which threads may overwrite while it is read. `number` tells whether one did.
struct alignas(64) Slot {
  enum Word : uint8_t { kWhat, kHandle, kContext, kStream, kGridX, kGridYZ, kBlock, kWords };
  using Words = std::array<uint64_t, kWords>;

  void Write(uint64_t launch, const Words& values) {
    number.store(0, std::memory_order_relaxed);
    for (size_t i = 0; i < kWords; ++i) words[i].store(values[i], std::memory_order_release);
    number.store(launch, std::memory_order_release);
  }

  std::optional<Words> Read(uint64_t launch) const {
    if (number.load(std::memory_order_acquire) != launch) return std::nullopt;
    Words values{};
    for (size_t i = 0; i < kWords; ++i) values[i] = words[i].load(std::memory_order_acquire);
    return number == launch ? std::optional(values) : std::nullopt;
  }

  std::atomic<uint64_t> number{0};  // Counts from 1; 0 if the slot is empty.
  std::array<std::atomic<uint64_t>, kWords> words{};
};

constinit std::array<Slot, kKept> slots;
constinit std::atomic<uint64_t> launches{0};
constinit std::atomic<bool> reported{false};

uint64_t Number(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Each thread's per-thread stream is another stream.
uint64_t StreamKey(CUstream stream) {
  if (stream == CU_STREAM_PER_THREAD) return Number(&this_thread) | 1;
  return stream == CU_STREAM_LEGACY ? 0 : Number(stream);
}

// The driver has accepted these dimensions, so all but the grid's first fit in 16 bits.
Slot::Words Pack(const Launched& launch) {
  const CUlaunchConfig& c = launch.config;
  return {static_cast<uint64_t>(launch.what),
          Number(launch.handle),
          Number(this_thread.context.handle),
          StreamKey(c.hStream),
          c.gridDimX | uint64_t{c.sharedMemBytes} << 32,
          c.gridDimY | c.gridDimZ << 16,
          c.blockDimX | c.blockDimY << 16 | uint64_t{c.blockDimZ} << 32};
}

std::string KernelName(const Slot::Words& launch) {
  if (launch[Slot::kWhat] == static_cast<uint64_t>(Launched::What::kUnregistered))
    return "(a kernel that the program loaded itself)";
  const Kernel* kernel = FromStubHandle(reinterpret_cast<cudaKernel_t>(launch[Slot::kHandle]));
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
  if (launch[Slot::kWhat] == static_cast<uint64_t>(Launched::What::kGraph)) {
    return Concat("graph ", DescribeAddress(launch[Slot::kHandle]), " on ", where);
  }
  const auto part = [&](Slot::Word word, int index) { return launch[word] >> 16 * index & 0xffff; };
  return Concat(KernelName(launch), " <<<",
                DescribeShape(launch[Slot::kGridX] & UINT32_MAX, part(Slot::kGridYZ, 0),
                              part(Slot::kGridYZ, 1)),
                ", ",
                DescribeShape(part(Slot::kBlock, 0), part(Slot::kBlock, 1), part(Slot::kBlock, 2)),
                ", ", launch[Slot::kGridX] >> 32, ", ", where, ">>>");
}

void ForEachUpTo(uint64_t last, const auto& visit) {
  for (uint64_t number = last > kKept ? last - kKept + 1 : 1; number <= last; ++number) {
    if (const auto launch = slots[number % kKept].Read(number)) visit(number, *launch);
  }
}

std::string Headline(Status fault) {
  return Concat("the GPU has faulted: ", ErrorText(fault.code()), " (",
                static_cast<int>(fault.code()), ")");
}

}  // namespace

bool IsDeviceFault(Status status) {
  switch (status.code()) {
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

void Remember(const Launched& launch) {
  const uint64_t number = launches.fetch_add(1, std::memory_order_relaxed) + 1;
  slots[number % kKept].Write(number, Pack(launch));
}

Status Synchronize(std::optional<CUstream> stream) {
  const uint64_t last = launches.load(std::memory_order_relaxed);
  RETURN_IF_ERROR(stream ? driver::cuStreamSynchronize(*stream) : driver::cuCtxSynchronize());
  ForEachUpTo(last, [&](uint64_t number, const Slot::Words& launch) {
    if (launch[Slot::kContext] != Number(this_thread.context.handle)) return;
    if (stream && launch[Slot::kStream] != StreamKey(*stream)) return;
    slots[number % kKept].number.compare_exchange_strong(number, 0);
  });
  return cudaSuccess;
}

void ReportSuspects(Status fault) noexcept try {
  if (reported.exchange(true)) return;
  std::string suspects;
  ForEachUpTo(launches, [&](uint64_t /*number*/, const Slot::Words& launch) {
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
  Log(LogLevel::kError,
      Concat(Headline(fault), "\n  This launch caused it:\n    ", Describe(Pack(launch))));
}

}  // namespace mycudart
