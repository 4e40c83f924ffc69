#include "runtime/shaped_copy.h"

#include <algorithm>

#include "driver/functions.h"
#include "driver/mirror.h"
#include "runtime/device.h"

namespace mycudart {
namespace {

Status GetRowBytes(CUarray array, size_t* bytes) {
  ArrayInfo info;
  Texel texel;
  RETURN_IF_ERROR(GetArrayInfo(array, &info));
  RETURN_IF_ERROR(GetTexel(info.format, &texel));
  *bytes = (info.extent.width + texel.side - 1) / texel.side * texel.bytes;
  return cudaSuccess;
}

// Walks one end of CopyAcrossRows. Plain memory is one endless row.
class Cursor {
 public:
  explicit Cursor(const Plane& start) : at_(start) {}

  Status Prepare() {
    if (at_.is_array) RETURN_IF_ERROR(GetRowBytes(Handle(at_.array), &row_));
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
  CUDA_MEMCPY2D copy{};
  RETURN_IF_ERROR(ToDriver(dst, src, width, height, kind, &copy));
  return queue.Submit(driver::cuMemcpy2DUnaligned, driver::cuMemcpy2DUnaligned_ptds,
                      driver::cuMemcpy2DAsync, &copy);
}

Status CopyAcrossRows(Plane dst, Plane src, size_t count, cudaMemcpyKind kind, Queue queue) {
  if (count == 0) return cudaSuccess;
  RETURN_IF_ERROR(CheckPlanes(dst, src, kind));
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

Status Copy3D(const cudaMemcpy3DParms* copy, Queue queue) {
  if (copy != nullptr && IsEmpty(copy->extent)) return cudaSuccess;
  CUDA_MEMCPY3D converted{};
  RETURN_IF_ERROR(ToDriver(copy, GetArrayTexel, &converted));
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
  RETURN_IF_ERROR(ToDriver(*copy, GetArrayTexel, &converted));
  converted.srcContext = src;
  converted.dstContext = dst;
  return queue.Submit(driver::cuMemcpy3DPeer, driver::cuMemcpy3DPeer_ptds,
                      driver::cuMemcpy3DPeerAsync, &converted);
}

}  // namespace mycudart
