// Copies and memsets. The recorder learns what they move, and the journal that a blocking copy to
// the host has waited for its stream.
#include "layers/families.h"
#include "layers/memory.h"
#include "layers/tracker/calls.h"
#include "layers/tracker/recorder.h"
#include "layers/tracker/streams.h"
#include "layers/tracker/waits.h"
#include "layers/tracker/wrappers.h"

namespace mycudart::layers::tracker {
namespace {

using trace::Transfer;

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

Transfer TransferOf(const LinearCopy& copy) {
  return {copy.count, PlaceOf(copy.src), PlaceOf(copy.dst)};
}

Transfer TransferOf(const ShapedCopy& c) {
  return {c.bytes(), PlaceOf(c.srcMemoryType, c.srcHost, c.srcDevice),
          PlaceOf(c.dstMemoryType, c.dstHost, c.dstDevice)};
}

bool IsDownload(const Transfer& transfer) {
  return transfer.bytes != 0 && transfer.IsToHost() &&
         (transfer.from == Transfer::kDevice || transfer.from == Transfer::kArray);
}

// Asking the driver where the two ends are takes time, so that is left for last.
bool WaitsForStream(const auto& copy) {
  if (copy.is_async) return false;
  if constexpr (requires { copy.kind; }) {
    if (copy.kind != cudaMemcpyDefault)
      return copy.kind == cudaMemcpyDeviceToHost && copy.count != 0;
  }
  const StreamRecord* stream = FindStream(copy.stream);
  return stream != nullptr && stream->HasUnfinished() && IsDownload(TransferOf(copy));
}

bool IsRecorded() { return Recorder() != nullptr && SeesAllCalls(); }

CUresult Copy(const auto& call, const auto& copy) {
  if (IsRecorded()) this_call = {.stream = copy.stream, .transfer = TransferOf(copy)};
  return WaitsForStream(copy) ? WaitForStream(call, copy.stream) : call();
}

void RecordWorkOnDevice() {
  constexpr auto kCopy = [](auto next, auto meant, CUdeviceptr dst, CUdeviceptr src, size_t bytes,
                            auto... stream) {
    this_call = {.stream = meant(CUstream{stream...}),
                 .transfer = {bytes, PlaceOf(Pointer(src)), PlaceOf(Pointer(dst))}};
    return next(dst, src, bytes, stream...);
  };
  WrapTwins<kLayer>(driver::cuMemcpyDtoD, driver::cuMemcpyDtoD_ptds, kCopy);
  WrapTwins<kLayer>(driver::cuMemcpyDtoDAsync, driver::cuMemcpyDtoDAsync_ptsz, kCopy);

  constexpr auto kSet = [](auto next, auto meant, CUdeviceptr dst, auto value, size_t count,
                           auto... stream) {
    this_call = {.stream = meant(CUstream{stream...}),
                 .transfer = {count * sizeof value, Transfer::kValue, PlaceOf(Pointer(dst))}};
    return next(dst, value, count, stream...);
  };
  WrapTwins<kLayer>(driver::cuMemsetD8, driver::cuMemsetD8_ptds, kSet);
  WrapTwins<kLayer>(driver::cuMemsetD8Async, driver::cuMemsetD8Async_ptsz, kSet);
  WrapTwins<kLayer>(driver::cuMemsetD16Async, driver::cuMemsetD16Async_ptsz, kSet);
  WrapTwins<kLayer>(driver::cuMemsetD32Async, driver::cuMemsetD32Async_ptsz, kSet);
}

}  // namespace

void TrackTransfers() {
  constexpr auto kCopy = [](const auto& call, const auto& copy) { return Copy(call, copy); };
  WrapLinearCopies<kLayer>(kCopy);
  WrapShapedCopies<kLayer>(kCopy);
  if (IsRecorded()) RecordWorkOnDevice();
}

}  // namespace mycudart::layers::tracker
