#include "convert/shaped_copy.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "driver/mirror.h"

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

// The unit of a 3D copy: that of its arrays, or a byte.
Status GetCommonTexel(TexelSource texel_of, CUarray src, CUarray dst, Texel* texel) {
  Texel other;
  if (src != nullptr || dst != nullptr)
    RETURN_IF_ERROR(texel_of(src != nullptr ? src : dst, texel));
  if (src == nullptr || dst == nullptr) return cudaSuccess;
  RETURN_IF_ERROR(texel_of(dst, &other));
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

// For cudaMemcpy3DParms and cudaMemcpy3DPeerParms, whose fields have the same names.
template <typename Copy>
Status Convert3D(const auto& p, Sides sides, TexelSource texel_of, Copy* result) {
  if (p.srcArray != nullptr && sides.src == CU_MEMORYTYPE_HOST) return cudaErrorInvalidValue;
  Texel texel;
  RETURN_IF_ERROR(GetCommonTexel(texel_of, Handle(p.srcArray), Handle(p.dstArray), &texel));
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

}  // namespace

Status CheckPlanes(const Plane& dst, const Plane& src, cudaMemcpyKind kind) {
  Sides sides{};
  RETURN_IF_ERROR(GetSides(kind, &sides));
  for (const auto& [plane, type] : {std::pair(src, sides.src), std::pair(dst, sides.dst)}) {
    if (plane.is_array && type == CU_MEMORYTYPE_HOST) return cudaErrorInvalidMemcpyDirection;
    if (plane.is_array && plane.array == nullptr) return cudaErrorInvalidResourceHandle;
  }
  return cudaSuccess;
}

Status ToDriver(const Plane& dst, const Plane& src, size_t width, size_t height,
                cudaMemcpyKind kind, CUDA_MEMCPY2D* result) {
  for (const Plane& plane : {dst, src}) {
    if (!plane.is_array && height > 1 && width > plane.pitch) return cudaErrorInvalidPitchValue;
  }
  RETURN_IF_ERROR(CheckPlanes(dst, src, kind));
  *result = Join<CUDA_MEMCPY2D>(EndOf(src, kSides[kind].src), EndOf(dst, kSides[kind].dst));
  result->WidthInBytes = width;
  result->Height = height;
  return cudaSuccess;
}

Status ToDriver(const cudaMemcpy3DParms* copy, TexelSource texel_of, CUDA_MEMCPY3D* result) {
  if (copy == nullptr || IsEmpty(copy->extent)) return cudaErrorInvalidValue;
  Sides sides{};
  RETURN_IF_ERROR(GetSides(copy->kind, &sides));
  return Convert3D(*copy, sides, texel_of, result);
}

Status FromDriver(const CUDA_MEMCPY3D& c, TexelSource texel_of, cudaMemcpy3DParms* result) {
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
  RETURN_IF_ERROR(GetCommonTexel(texel_of, src, dst, &texel));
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

Status ToDriver(const cudaMemcpy3DPeerParms& copy, TexelSource texel_of,
                CUDA_MEMCPY3D_PEER* result) {
  return Convert3D(copy, kSides[cudaMemcpyDeviceToDevice], texel_of, result);
}

}  // namespace mycudart
