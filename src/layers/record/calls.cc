#include "layers/record/calls.h"

#include "base/guarded.h"
#include "base/text.h"
#include "driver/architecture.h"
#include "driver/load_failure.h"
#include "layers/captures.h"
#include "layers/families.h"
#include "layers/memory.h"
#include "layers/record/attach.h"

namespace mycudart::layers::record {
namespace {

using trace::Transfer;

// Any other call is recorded only if it takes this long.
constexpr uint64_t kSlowCall = 100'000;

struct CallInProgress {
  uint64_t start = 0;
  std::optional<CUstream> stream;
  Transfer transfer;
  bool has_compiled = false;
};
constinit thread_local CallInProgress call_in_progress;

uint64_t PlaceOf(const void* address) {
  const Memory memory(address);
  if (memory.IsManaged()) return Transfer::kManaged;
  if (memory.IsOnDevice()) return Transfer::kDevice;
  if (memory.IsPinned()) return Transfer::kPinned;
  return memory.IsPageable() ? Transfer::kPageable : Transfer::kUnknown;
}

uint64_t PlaceOf(CUmemorytype type, const void* host, CUdeviceptr device) {
  if (type == CU_MEMORYTYPE_ARRAY) return Transfer::kArray;
  return PlaceOf(type == CU_MEMORYTYPE_HOST ? host : Pointer(device));
}

// Afterwards, since a lower layer may make such calls of its own in between.
CUresult Describe(const auto& call, CUstream stream, const auto& find_transfer) {
  const CUresult result = call();
  call_in_progress.transfer = find_transfer();
  call_in_progress.stream = stream;
  return result;
}

CUresult DescribeCopy(const auto& call, CUstream stream, const void* dst, const void* src,
                      size_t bytes) {
  return Describe(call, stream, [=] { return Transfer{bytes, PlaceOf(src), PlaceOf(dst)}; });
}

void DescribeCopies() {
  constexpr Layer kRecord = Layer::kRecord;
  WrapLinearCopies<kRecord>([](const auto& call, const LinearCopy& copy) {
    return DescribeCopy(call, copy.stream, copy.dst, copy.src, copy.count);
  });
  WrapShapedCopies<kRecord>([](const auto& call, const CUDA_MEMCPY3D& c, CUstream stream) {
    return Describe(call, stream, [&] {
      return Transfer{c.WidthInBytes * c.Height * c.Depth,
                      PlaceOf(c.srcMemoryType, c.srcHost, c.srcDevice),
                      PlaceOf(c.dstMemoryType, c.dstHost, c.dstDevice)};
    });
  });
  constexpr auto kOnDevice = [](auto next, auto meant, CUdeviceptr dst, CUdeviceptr src,
                                size_t bytes, auto... stream) {
    return DescribeCopy([=] { return next(dst, src, bytes, stream...); },
                        meant(CUstream{stream...}), Pointer(dst), Pointer(src), bytes);
  };
  WrapTwins<kRecord>(driver::cuMemcpyDtoD, driver::cuMemcpyDtoD_ptds, kOnDevice);
  WrapTwins<kRecord>(driver::cuMemcpyDtoDAsync, driver::cuMemcpyDtoDAsync_ptsz, kOnDevice);
}

void DescribeMemsets() {
  constexpr Layer kRecord = Layer::kRecord;
  constexpr auto kSet = [](auto next, auto meant, CUdeviceptr dst, auto value, size_t count,
                           auto... stream) {
    return Describe(
        [=] { return next(dst, value, count, stream...); }, meant(CUstream{stream...}),
        [=] { return Transfer{count * sizeof value, Transfer::kValue, PlaceOf(Pointer(dst))}; });
  };
  WrapTwins<kRecord>(driver::cuMemsetD8, driver::cuMemsetD8_ptds, kSet);
  WrapTwins<kRecord>(driver::cuMemsetD8Async, driver::cuMemsetD8Async_ptsz, kSet);
  WrapTwins<kRecord>(driver::cuMemsetD16Async, driver::cuMemsetD16Async_ptsz, kSet);
  WrapTwins<kRecord>(driver::cuMemsetD32Async, driver::cuMemsetD32Async_ptsz, kSet);
}

// CUPTI reports only what is compiled once there is a context. Before that, a load that needs PTX
// has not found it in the driver's cache if it takes as long as the least compilation does.
void DescribeEarlyLoads() {
  Wrap<Layer::kRecord>(driver::cuLibraryLoadData, [](auto next, CUlibrary* library,
                                                     const void* image, auto... options) {
    constexpr uint64_t kLeastCompilation = 5'000'000;
    const CUresult result = next(library, image, options...);
    if (result != CUDA_SUCCESS || trace::Now() - call_in_progress.start < kLeastCompilation)
      return result;
    Guarded([=] {
      int gpu = 0;
      call_in_progress.has_compiled = CurrentContext() == nullptr &&
                                      GetArchitecture(0, &gpu).ok() && NeedsCompiling(image, gpu);
    });
    return result;
  });
}

}  // namespace

void DescribeCalls() {
  DescribeEarlyLoads();
  DescribeCopies();
  DescribeMemsets();
  WrapTwins<Layer::kRecord>(driver::cuStreamSynchronize, driver::cuStreamSynchronize_ptsz,
                            [](auto next, auto meant, CUstream stream) {
                              return Describe([=] { return next(stream); }, meant(stream),
                                              [] { return Transfer{}; });
                            });
}

void BeginCall(const char* function, bool may_wait) noexcept {
  if (may_wait) Recorder()->call_started(BaseName(function));
  call_in_progress = {.start = trace::Now(), .stream = {}, .transfer = {}};
}

void EndCall(const char* function, bool may_wait, CUresult result) noexcept {
  const auto [start, stream, transfer, has_compiled] = call_in_progress;
  trace::DriverCall call{{.duration = trace::Now() - start,
                          .stream = Address(stream.value_or(nullptr)),
                          .flags = stream ? 0 : trace::Submission::kNoStream,
                          .result = result},
                         BaseName(function),
                         transfer};
  if (stream && result == CUDA_SUCCESS && IsCaptureSeen(*stream))
    call.flags |= trace::Submission::kCaptured;
  if (has_compiled) call.flags |= trace::Submission::kCompiledPtx;
  if (may_wait || call.duration >= kSlowCall || call.name.starts_with("cuMemset"))
    Recorder()->driver_called(start, call);
  if (may_wait) Recorder()->call_ended();
}

}  // namespace mycudart::layers::record
