// Copies, memsets and frees that the driver refuses.
#include "layers/memory.h"

#include "layers/allocations.h"
#include "layers/diagnostics/wrappers.h"

namespace mycudart::layers::diagnostics {
namespace {

// Returns whether that end is at fault.
bool ExplainOverrun(const char* work, const char* end, const void* start, size_t count) {
  static constinit RateLimitedMessage cause;
  const Memory memory(start);
  if (memory.size() == 0 || count <= memory.size() - memory.offset()) return false;
  cause.Say(Concat(work, end), [&] {
    return Concat("a ", work, " of ", Count(count, "byte", "bytes"), " overruns its ", end,
                  ", which has ", WithCommas(memory.size() - memory.offset()),
                  " left of an allocation of ", WithCommas(memory.size()),
                  ". Check the size, which is in bytes, and the offset");
  });
  return true;
}

void ExplainCopy(const LinearCopy& copy) {
  static constinit RateLimitedMessage cause;
  if (ExplainOverrun("copy", "destination", copy.dst, copy.count) ||
      ExplainOverrun("copy", "source", copy.src, copy.count)) {
    return;
  }
  const auto check = [&](const char* end, const void* address, cudaMemcpyKind across) {
    if (copy.kind != across && copy.kind != cudaMemcpyDeviceToDevice) return;
    if (!Memory(address).IsPageable()) return;
    cause.Say(end, [&] {
      return Concat("a copy's ", end, ", ", DescribeAddress(Address(address)),
                    ", is in no allocation on the device. Check the direction, and that the memory "
                    "has not been freed");
    });
  };
  check("destination", copy.dst, cudaMemcpyHostToDevice);
  check("source", copy.src, cudaMemcpyDeviceToHost);
}

void ExplainFree(uint64_t address) {
  static constinit RateLimitedMessage inside, unknown, wrong_kind;
  const Memory memory(Pointer(address));
  const auto say = [&](RateLimitedMessage& cause, const std::string& reason) {
    cause.Say("", [&] { return Concat("cannot free ", DescribeAddress(address), ": ", reason); });
  };
  if (memory.size() == 0) {
    say(unknown, "it is in no allocation. It was freed before, or did not come from CUDA");
  } else if (memory.offset() != 0) {
    say(inside, Concat("it is ", Count(memory.offset(), "byte", "bytes"),
                       " into an allocation. Free the pointer that was returned"));
  } else {
    say(wrong_kind,
        "it needs the function that goes with its allocation, such as cudaFreeHost for "
        "cudaMallocHost");
  }
}

CUresult IfInvalid(CUresult result, const auto& explain) {
  if (result == CUDA_ERROR_INVALID_VALUE) [[unlikely]]
    Guarded(explain);
  return result;
}

}  // namespace

void WrapMemory() {
  WrapLinearCopies<kLayer>([](const auto& call, const LinearCopy& copy) {
    return IfInvalid(call(), [&] { ExplainCopy(copy); });
  });
  constexpr auto kOnDevice = [](auto next, CUdeviceptr dst, CUdeviceptr src, size_t count,
                                auto... stream) {
    return IfInvalid(next(dst, src, count, stream...), [=] {
      ExplainCopy({Pointer(dst), Pointer(src), count, cudaMemcpyDeviceToDevice, nullptr, false});
    });
  };
  WrapEach<kLayer>(kOnDevice, driver::cuMemcpyDtoD_ptds, driver::cuMemcpyDtoD,
                   driver::cuMemcpyDtoDAsync_ptsz, driver::cuMemcpyDtoDAsync);
  constexpr auto kSet = [](auto next, CUdeviceptr dst, auto value, size_t count, auto... stream) {
    return IfInvalid(next(dst, value, count, stream...),
                     [=] { ExplainOverrun("memset", "destination", Pointer(dst), count); });
  };
  WrapEach<kLayer>(kSet, driver::cuMemsetD8_ptds, driver::cuMemsetD8, driver::cuMemsetD8Async_ptsz,
                   driver::cuMemsetD8Async);
  WrapFrees<kLayer>([](const auto& call, uint64_t address, CUstream /*stream*/) {
    return IfInvalid(call(), [=] { ExplainFree(address); });
  });
}

}  // namespace mycudart::layers::diagnostics
