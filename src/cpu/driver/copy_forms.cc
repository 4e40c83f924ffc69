// Batches of copies, and copies of one row of an array. They are recorded as the copies that they
// amount to.
#include <span>

#include "cpu/driver/array.h"
#include "cpu/driver/stream.h"
#include "driver/mirror.h"

using namespace mycudart;
using namespace mycudart::standin;

namespace {

// A place in an array, or else an address.
struct RowEnd {
  CUmemorytype Type() const {
    return array != nullptr ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED;
  }

  CUdeviceptr address = 0;
  CUarray array = nullptr;
  size_t offset = 0;
};

CUresult CopyRow(RowEnd to, RowEnd from, size_t size,
                 std::optional<CUstream> stream = std::nullopt) {
  const CUDA_MEMCPY2D copy{from.offset, 0,         from.Type(), nullptr,   from.address, from.array,
                           size,        to.offset, 0,           to.Type(), nullptr,      to.address,
                           to.array,    size,      size,        1};
  return stream ? cuMemcpy2DAsync(&copy, *stream) : cuMemcpy2D(&copy);
}

// An operand of a batch's box, in the terms of CUDA_MEMCPY3D.
struct BoxEnd {
  BoxEnd(const CUmemcpy3DOperand& operand, const CUextent3D& extent, size_t element_bytes) {
    if (operand.type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
      row = {0, operand.op.array.array, operand.op.array.offset.x * element_bytes};
      y = operand.op.array.offset.y;
      z = operand.op.array.offset.z;
    } else {
      row.address = operand.op.ptr.ptr;
      pitch = (operand.op.ptr.rowLength ?: extent.width) * element_bytes;
      height = operand.op.ptr.layerHeight ?: extent.height;
    }
  }

  RowEnd row;
  size_t y = 0, z = 0, pitch = 0, height = 0;
};

CUresult CopyBox(const CUDA_MEMCPY3D_BATCH_OP& box, CUstream stream) {
  size_t element_bytes = 1;
  for (const CUmemcpy3DOperand& operand : {box.src, box.dst}) {
    if (operand.type != CU_MEMCPY_OPERAND_TYPE_ARRAY) continue;
    CUDA_ARRAY3D_DESCRIPTOR d{};
    RETURN_IF_FAILED(cuArray3DGetDescriptor(&d, operand.op.array.array));
    element_bytes = ElementBytes(d);
  }
  const BoxEnd from(box.src, box.extent, element_bytes), to(box.dst, box.extent, element_bytes);
  const CUDA_MEMCPY3D copy{from.row.offset,
                           from.y,
                           from.z,
                           0,
                           from.row.Type(),
                           nullptr,
                           from.row.address,
                           from.row.array,
                           nullptr,
                           from.pitch,
                           from.height,
                           to.row.offset,
                           to.y,
                           to.z,
                           0,
                           to.row.Type(),
                           nullptr,
                           to.row.address,
                           to.row.array,
                           nullptr,
                           to.pitch,
                           to.height,
                           box.extent.width * element_bytes,
                           box.extent.height,
                           box.extent.depth};
  return cuMemcpy3DAsync(&copy, stream);
}

bool TakesBatches(CUstream stream) {
  return MeantStream(stream) != nullptr && stream != CU_STREAM_LEGACY;
}

// All is done in the stream's order, so a source that may soon be gone has to be waited for.
template <typename Part>
CUresult AwaitSources(std::span<Part> parts, CUstream stream) {
  const bool waits = std::ranges::count(parts, CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL,
                                        &Part::srcAccessOrder) != 0;
  return waits ? cuStreamSynchronize(stream) : CUDA_SUCCESS;
}

}  // namespace

CUresult cuMemcpyHtoA(CUarray to, size_t offset, const void* from, size_t size) {
  return CopyRow({0, to, offset}, {Address(from)}, size);
}
CUresult cuMemcpyHtoAAsync(CUarray to, size_t offset, const void* from, size_t size,
                           CUstream stream) {
  return CopyRow({0, to, offset}, {Address(from)}, size, stream);
}
CUresult cuMemcpyAtoH(void* to, CUarray from, size_t offset, size_t size) {
  return CopyRow({Address(to)}, {0, from, offset}, size);
}
CUresult cuMemcpyAtoHAsync(void* to, CUarray from, size_t offset, size_t size, CUstream stream) {
  return CopyRow({Address(to)}, {0, from, offset}, size, stream);
}
CUresult cuMemcpyDtoA(CUarray to, size_t offset, CUdeviceptr from, size_t size) {
  return CopyRow({0, to, offset}, {from}, size);
}
CUresult cuMemcpyAtoD(CUdeviceptr to, CUarray from, size_t offset, size_t size) {
  return CopyRow({to}, {0, from, offset}, size);
}
CUresult cuMemcpyAtoA(CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size) {
  return CopyRow({0, to, to_offset}, {0, from, from_offset}, size);
}

extern "C" CUresult cuMemcpyBatchAsync_v2(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes,
                                          size_t count, CUmemcpyAttributes* attributes,
                                          size_t* /*firsts*/, size_t attribute_count,
                                          CUstream stream) {
  if (!to || !from || !sizes || !attributes || count == 0 || attribute_count == 0 ||
      !TakesBatches(stream))
    return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < count; ++i) {
    RETURN_IF_FAILED(cuMemcpyAsync(to[i], from[i], sizes[i], stream));
  }
  return AwaitSources(std::span(attributes, attribute_count), stream);
}

extern "C" CUresult cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP* boxes,
                                            unsigned long long flags, CUstream stream) {
  if (boxes == nullptr || count == 0 || flags != 0 || !TakesBatches(stream))
    return CUDA_ERROR_INVALID_VALUE;
  for (const CUDA_MEMCPY3D_BATCH_OP& box : std::span(boxes, count)) {
    RETURN_IF_FAILED(CopyBox(box, stream));
  }
  return AwaitSources(std::span(boxes, count), stream);
}
