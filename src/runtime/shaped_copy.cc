#include "runtime/shaped_copy.h"

#include <algorithm>
#include <tuple>

#include "driver/functions.h"
#include "driver/mirror.h"
#include "runtime/array.h"
#include "runtime/device.h"

namespace mycudart {
namespace {

struct Sides {
  CUmemorytype src;
  CUmemorytype dst;
};

// By cudaMemcpyKind.
constexpr Sides kSides[] = {{CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
                            {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
                            {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
                            {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
                            {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED}};

Status GetSides(cudaMemcpyKind kind, Sides* sides) {
  if (static_cast<size_t>(kind) >= std::size(kSides)) return cudaErrorInvalidMemcpyDirection;
  *sides = kSides[kind];
  return cudaSuccess;
}

Status GetSides(const Plane& dst, const Plane& src, cudaMemcpyKind kind, Sides* sides) {
  RETURN_IF_ERROR(GetSides(kind, sides));
  for (const auto& [plane, type] : {std::pair(src, sides->src), std::pair(dst, sides->dst)}) {
    if (plane.is_array && type == CU_MEMORYTYPE_HOST) return cudaErrorInvalidMemcpyDirection;
    if (plane.is_array && plane.array == nullptr) return cudaErrorInvalidResourceHandle;
  }
  return cudaSuccess;
}

cudaMemcpyKind KindOf(Sides sides) {
  if (sides.src == CU_MEMORYTYPE_UNIFIED || sides.dst == CU_MEMORYTYPE_UNIFIED)
    return cudaMemcpyDefault;
  const bool to_host = sides.dst == CU_MEMORYTYPE_HOST;
  if (sides.src == CU_MEMORYTYPE_HOST)
    return to_host ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
  return to_host ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

// The driver's structs have each of these fields twice, as src... and dst...
struct End {
  CUmemorytype type;
  void* pointer;
  CUarray array;
  size_t x_bytes;
  size_t y;
  size_t pitch;
  size_t z = 0;
  size_t height = 0;

  void* host() const { return type == CU_MEMORYTYPE_HOST ? pointer : nullptr; }
  CUdeviceptr device() const { return type == CU_MEMORYTYPE_HOST ? 0 : Address(pointer); }
};

template <typename Copy>
Copy Join(const End& src, const End& dst) {
  Copy c{};
  std::tie(c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray, c.srcXInBytes, c.srcY, c.srcPitch) =
      std::tuple(src.type, src.host(), src.device(), src.array, src.x_bytes, src.y, src.pitch);
  std::tie(c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray, c.dstXInBytes, c.dstY, c.dstPitch) =
      std::tuple(dst.type, dst.host(), dst.device(), dst.array, dst.x_bytes, dst.y, dst.pitch);
  if constexpr (requires { c.srcZ; }) {
    std::tie(c.srcZ, c.srcHeight, c.dstZ, c.dstHeight) =
        std::tuple(src.z, src.height, dst.z, dst.height);
  }
  return c;
}

End EndOf(const Plane& p, CUmemorytype type) {
  return {p.is_array ? CU_MEMORYTYPE_ARRAY : type,
          const_cast<void*>(p.pointer),
          Handle(p.array),
          p.x_bytes,
          p.y,
          p.pitch};
}

// A pointer's position counts the array's units too, so whole blocks if the array is compressed.
End EndOf(cudaArray_t array, const cudaPitchedPtr& memory, const cudaPos& at, CUmemorytype type,
          Texel texel) {
  if (array == nullptr)
    return {type, memory.ptr, nullptr, at.x * texel.bytes, at.y, memory.pitch, at.z, memory.ysize};
  return {CU_MEMORYTYPE_ARRAY, nullptr, Handle(array), at.x / texel.side * texel.bytes,
          at.y / texel.side,   0,       at.z};
}

Status GetTexelOf(CUarray array, Texel* texel, size_t* row_bytes = nullptr) {
  ArrayInfo info;
  RETURN_IF_ERROR(GetArrayInfo(array, &info));
  RETURN_IF_ERROR(GetTexel(info.format, texel));
  if (row_bytes != nullptr)
    *row_bytes = (info.extent.width + texel->side - 1) / texel->side * texel->bytes;
  return cudaSuccess;
}

// The unit of a 3D copy: that of its arrays, or a byte.
Status GetCommonTexel(CUarray src, CUarray dst, Texel* texel) {
  Texel other;
  if (src != nullptr || dst != nullptr)
    RETURN_IF_ERROR(GetTexelOf(src != nullptr ? src : dst, texel));
  if (src == nullptr || dst == nullptr) return cudaSuccess;
  RETURN_IF_ERROR(GetTexelOf(dst, &other));
  return other.bytes == texel->bytes ? cudaSuccess : cudaErrorInvalidValue;
}

// The pitch is compared with the width in elements, as NVIDIA's runtime does. One that is too small
// only in bytes is left to the driver, which gives another error.
Status CheckEnd(cudaArray_t array, const cudaPitchedPtr& memory, const cudaExtent& extent,
                size_t rows) {
  if ((array == nullptr) == (memory.ptr == nullptr)) return cudaErrorInvalidValue;
  if (array != nullptr) return cudaSuccess;
  const bool bad = ((extent.height > 1 || extent.depth > 1) && memory.pitch < extent.width) ||
                   (extent.depth > 1 && memory.ysize < rows);
  return bad ? cudaErrorInvalidPitchValue : cudaSuccess;
}

bool IsEmpty(const cudaExtent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

// For cudaMemcpy3DParms and cudaMemcpy3DPeerParms, whose fields have the same names.
template <typename Copy>
Status Convert3D(const auto& p, Sides sides, Copy* result) {
  if (p.srcArray != nullptr && sides.src == CU_MEMORYTYPE_HOST) return cudaErrorInvalidValue;
  Texel texel;
  RETURN_IF_ERROR(GetCommonTexel(Handle(p.srcArray), Handle(p.dstArray), &texel));
  // Counts that would overflow as bytes.
  if (std::max({p.extent.width, p.extent.height, p.srcPos.x, p.dstPos.x}) >
      SIZE_MAX / 2 / texel.bytes)
    return cudaErrorInvalidValue;
  const size_t rows = (p.extent.height + texel.side - 1) / texel.side;
  RETURN_IF_ERROR(CheckEnd(p.srcArray, p.srcPtr, p.extent, rows));
  RETURN_IF_ERROR(CheckEnd(p.dstArray, p.dstPtr, p.extent, rows));
  *result = Join<Copy>(EndOf(p.srcArray, p.srcPtr, p.srcPos, sides.src, texel),
                       EndOf(p.dstArray, p.dstPtr, p.dstPos, sides.dst, texel));
  result->WidthInBytes = (p.extent.width + texel.side - 1) / texel.side * texel.bytes;
  result->Height = rows;
  result->Depth = p.extent.depth;
  return cudaSuccess;
}

// Walks one end of CopyAcrossRows. Plain memory is one endless row.
class Cursor {
 public:
  explicit Cursor(const Plane& start) : at_(start) {}

  Status Prepare() {
    Texel texel;
    if (at_.is_array) RETURN_IF_ERROR(GetTexelOf(Handle(at_.array), &texel, &row_));
    if (at_.x_bytes > row_) return cudaErrorInvalidValue;
    Take(0, 0);  // From the end of a row to the start of the next.
    return cudaSuccess;
  }
  size_t left_in_row() const { return row_ - at_.x_bytes; }
  bool HasRowsOf(size_t width) const {
    return !at_.is_array || (at_.x_bytes == 0 && row_ == width);
  }

  Plane Take(size_t width, size_t rows) {
    Plane taken = at_;
    if (at_.is_array) {
      at_.y += (at_.x_bytes + width * rows) / row_;
      at_.x_bytes = (at_.x_bytes + width * rows) % row_;
    } else {
      taken.pitch = width;
      at_.pointer = Pointer(Address(at_.pointer) + width * rows);
    }
    return taken;
  }

 private:
  Plane at_;
  size_t row_ = SIZE_MAX;
};

}  // namespace

Status Copy2D(Plane dst, Plane src, size_t width, size_t height, cudaMemcpyKind kind, Queue queue) {
  if (width == 0 || height == 0) return cudaSuccess;
  for (const Plane& plane : {dst, src}) {
    if (!plane.is_array && height > 1 && width > plane.pitch) return cudaErrorInvalidPitchValue;
  }
  Sides sides{};
  RETURN_IF_ERROR(GetSides(dst, src, kind, &sides));
  auto copy = Join<CUDA_MEMCPY2D>(EndOf(src, sides.src), EndOf(dst, sides.dst));
  copy.WidthInBytes = width;
  copy.Height = height;
  return queue.Submit(driver::cuMemcpy2DUnaligned, driver::cuMemcpy2DUnaligned_ptds,
                      driver::cuMemcpy2DAsync, &copy);
}

Status CopyAcrossRows(Plane dst, Plane src, size_t count, cudaMemcpyKind kind, Queue queue) {
  if (count == 0) return cudaSuccess;
  Sides sides{};
  RETURN_IF_ERROR(GetSides(dst, src, kind, &sides));
  Cursor to(dst);
  Cursor from(src);
  RETURN_IF_ERROR(to.Prepare());
  RETURN_IF_ERROR(from.Prepare());
  while (count != 0) {
    const size_t width = std::min({count, to.left_in_row(), from.left_in_row()});
    const size_t rows = to.HasRowsOf(width) && from.HasRowsOf(width) ? count / width : 1;
    RETURN_IF_ERROR(Copy2D(to.Take(width, rows), from.Take(width, rows), width, rows, kind, queue));
    count -= width * rows;
  }
  return cudaSuccess;
}

Status ToDriver(const cudaMemcpy3DParms* copy, CUDA_MEMCPY3D* result) {
  if (copy == nullptr || IsEmpty(copy->extent)) return cudaErrorInvalidValue;
  Sides sides{};
  RETURN_IF_ERROR(GetSides(copy->kind, &sides));
  return Convert3D(*copy, sides, result);
}

Status FromDriver(const CUDA_MEMCPY3D& c, cudaMemcpy3DParms* result) {
  const auto array = [](CUmemorytype type, CUarray handle) {
    return type == CU_MEMORYTYPE_ARRAY ? handle : nullptr;
  };
  const auto memory = [](CUmemorytype type, const void* host, CUdeviceptr device, size_t pitch,
                         size_t height) {
    void* pointer = type == CU_MEMORYTYPE_HOST ? const_cast<void*>(host) : Pointer(device);
    return type == CU_MEMORYTYPE_ARRAY ? cudaPitchedPtr{}
                                       : cudaPitchedPtr{pointer, pitch, 0, height};
  };
  CUarray src = array(c.srcMemoryType, c.srcArray);
  CUarray dst = array(c.dstMemoryType, c.dstArray);
  Texel texel;
  RETURN_IF_ERROR(GetCommonTexel(src, dst, &texel));
  const auto position = [&](CUarray in, size_t x_bytes, size_t y, size_t z) {
    const size_t side = in != nullptr ? texel.side : 1;
    return cudaPos{x_bytes / texel.bytes * side, y * side, z};
  };
  *result = {.srcArray = Handle(src),
             .srcPos = position(src, c.srcXInBytes, c.srcY, c.srcZ),
             .srcPtr = memory(c.srcMemoryType, c.srcHost, c.srcDevice, c.srcPitch, c.srcHeight),
             .dstArray = Handle(dst),
             .dstPos = position(dst, c.dstXInBytes, c.dstY, c.dstZ),
             .dstPtr = memory(c.dstMemoryType, c.dstHost, c.dstDevice, c.dstPitch, c.dstHeight),
             .extent = {c.WidthInBytes / texel.bytes * texel.side, c.Height * texel.side, c.Depth},
             .kind = KindOf({c.srcMemoryType, c.dstMemoryType})};
  return cudaSuccess;
}

Status Copy3D(const cudaMemcpy3DParms* copy, Queue queue) {
  if (copy != nullptr && IsEmpty(copy->extent)) return cudaSuccess;
  CUDA_MEMCPY3D converted{};
  RETURN_IF_ERROR(ToDriver(copy, &converted));
  return queue.Submit(driver::cuMemcpy3D, driver::cuMemcpy3D_ptds, driver::cuMemcpy3DAsync,
                      &converted);
}

Status Copy3DPeer(const cudaMemcpy3DPeerParms* copy, Queue queue) {
  if (copy == nullptr) return cudaErrorInvalidValue;
  CUcontext src = nullptr;
  CUcontext dst = nullptr;
  RETURN_IF_ERROR(RetainPrimaryContext(copy->srcDevice, &src));
  RETURN_IF_ERROR(RetainPrimaryContext(copy->dstDevice, &dst));
  if (IsEmpty(copy->extent)) return cudaSuccess;
  CUDA_MEMCPY3D_PEER converted{};
  RETURN_IF_ERROR(Convert3D(*copy, kSides[cudaMemcpyDeviceToDevice], &converted));
  converted.srcContext = src;
  converted.dstContext = dst;
  return queue.Submit(driver::cuMemcpy3DPeer, driver::cuMemcpy3DPeer_ptds,
                      driver::cuMemcpy3DPeerAsync, &converted);
}

}  // namespace mycudart
