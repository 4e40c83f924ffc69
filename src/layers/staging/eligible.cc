#include "layers/staging/eligible.h"

#include "layers/memory.h"
#include "layers/staging/rules.h"

namespace mycudart::layers::staging {
namespace {

// One end, as the program has described it.
struct End {
  CUmemorytype type;
  Pitched memory;
};

constexpr size_t kMostPitch = INT32_MAX;  // As on every GPU.
constexpr size_t kMostRows = 1 << 30;     // In all slices together, so that no address overflows.

bool CanBe(const End& end, CUmemorytype type) {
  return end.type == type || end.type == CU_MEMORYTYPE_UNIFIED;
}

std::optional<Transfer> Between(const End& dst, const End& src, const Box& box) {
  const Memory source(Pointer(src.memory.start));
  const bool to_device = CanBe(src, CU_MEMORYTYPE_HOST) && source.IsPageable();
  const End& host = to_device ? src : dst;
  const End& device = to_device ? dst : src;
  if (!CanBe(host, CU_MEMORYTYPE_HOST) || !CanBe(device, CU_MEMORYTYPE_DEVICE)) return std::nullopt;
  const Memory destination(Pointer(dst.memory.start));
  const Memory& memory = to_device ? destination : source;
  const Transfer transfer{box,       host.memory,      device.memory,
                          to_device, CurrentContext(), memory.device()};
  const bool suits =
      (to_device ? source : destination).IsPageableFor(transfer.SpanOf(host.memory)) &&
      transfer.context != nullptr && memory.IsOnDevice() &&
      memory.Allows(to_device ? Access::kWrite : Access::kRead, transfer.SpanOf(device.memory),
                    transfer.context) &&
      transfer.context == ActivePrimaryContext(memory.device());
  return suits ? std::optional(transfer) : std::nullopt;
}

struct Corner {
  size_t x;
  size_t y;
  size_t z;
};

// Nothing, unless the box lies within the pitch and the slices that are given.
std::optional<End> EndAt(CUmemorytype type, const void* host, CUdeviceptr device, size_t pitch,
                         size_t rows, Corner at, const Box& box) {
  const uintptr_t base = type == CU_MEMORYTYPE_HOST ? Address(host) : device;
  const auto fits = [](size_t start, size_t size, size_t room) {
    return start <= room && size <= room - start;
  };
  if (base == 0 || pitch > kMostPitch || rows == 0 || rows > kMostRows ||
      !fits(at.x, box.width, pitch) || !fits(at.y, box.rows, rows) ||
      !fits(at.z, box.slices, kMostRows / rows)) {
    return std::nullopt;
  }
  return End{type, {base + (at.z * rows + at.y) * pitch + at.x, pitch, rows}};
}

}  // namespace

std::optional<Transfer> AsTransfer(const LinearCopy& copy) {
  const auto type = [&](cudaMemcpyKind on_host) {
    return copy.kind == cudaMemcpyDefault ? CU_MEMORYTYPE_UNIFIED
           : copy.kind == on_host         ? CU_MEMORYTYPE_HOST
                                          : CU_MEMORYTYPE_DEVICE;
  };
  return Between({type(cudaMemcpyDeviceToHost), {Address(copy.dst), copy.count}},
                 {type(cudaMemcpyHostToDevice), {Address(copy.src), copy.count}}, {copy.count});
}

std::optional<Transfer> AsTransfer(const CUDA_MEMCPY3D& c) {
  const Box box{c.WidthInBytes, c.Height, c.Depth};
  const std::optional<End> dst = EndAt(c.dstMemoryType, c.dstHost, c.dstDevice, c.dstPitch,
                                       c.dstHeight, {c.dstXInBytes, c.dstY, c.dstZ}, box);
  const std::optional<End> src = EndAt(c.srcMemoryType, c.srcHost, c.srcDevice, c.srcPitch,
                                       c.srcHeight, {c.srcXInBytes, c.srcY, c.srcZ}, box);
  const bool is_plain =
      c.dstLOD == 0 && c.srcLOD == 0 && c.reserved0 == nullptr && c.reserved1 == nullptr;
  if (!dst || !src || !is_plain || box.width < kLeastStagedRow) return std::nullopt;
  return Between(*dst, *src, box);
}

}  // namespace mycudart::layers::staging
