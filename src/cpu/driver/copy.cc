// Copies. Each is a box of rows, as in CUDA_MEMCPY3D.
#include <cstring>

#include "cpu/checks/transfers.h"
#include "cpu/driver/array.h"
#include "cpu/driver/capture.h"
#include "cpu/driver/memory.h"
#include "driver/mirror.h"

namespace mycudart::standin {
namespace {

// One end of a copy, as the program gives it.
struct GivenEnd {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  size_t x, y, z, pitch, height;
};

struct Rows {
  Span span;
  size_t pitch = 0, slice_pitch = 0;
};

struct Box {
  void Copy() const {
    for (size_t z = 0; z < depth; ++z) {
      for (size_t y = 0; y < height; ++y) {
        std::byte* const target = to.span.host + z * to.slice_pitch + y * to.pitch;
        const std::byte* const source = from.span.host + z * from.slice_pitch + y * from.pitch;
        cpu::checks::CheckCopy({to.span.shadow.get(), target}, {from.span.shadow.get(), source},
                               width, to.span.IsOnHost());
        std::memmove(target, source, width);
      }
    }
  }

  size_t width, height, depth;
  Rows from{}, to{};
};

CUresult FindRowsInArray(const GivenEnd& end, const Box& box, Rows& rows) {
  const auto* array = Find<Array>(end.array);
  if (array == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  const cpu::Level& level = array->level;
  const auto fits = [](size_t start, size_t count, size_t all) {
    return start <= all && count <= all - start;
  };
  if (!fits(end.x, box.width, level.pitch) || !fits(end.y, box.height, level.size[1]) ||
      !fits(end.z, box.depth, level.size[2])) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  rows = {{level.At(end.x, end.y, end.z), MemoryKind::kDevice, level.region.storage},
          level.pitch,
          level.pitch * level.size[1]};
  return CUDA_SUCCESS;
}

CUresult FindRows(const GivenEnd& end, const Box& box, Rows& rows) {
  if (end.type == CU_MEMORYTYPE_ARRAY) return FindRowsInArray(end, box, rows);
  if (end.type == 0 || end.type > CU_MEMORYTYPE_UNIFIED) return CUDA_ERROR_INVALID_VALUE;
  const bool has_rows = box.height > 1 || box.depth > 1;
  if ((has_rows && end.pitch < box.width) || (box.depth > 1 && end.height < box.height))
    return CUDA_ERROR_INVALID_VALUE;
  using Wide = unsigned __int128;
  const Wide slice = Wide{end.pitch} * end.height;
  const Wide start = (end.type == CU_MEMORYTYPE_HOST ? Address(end.host) : end.device) +
                     slice * end.z + Wide{end.pitch} * end.y + end.x;
  const Wide size = slice * (box.depth - 1) + Wide{end.pitch} * (box.height - 1) + box.width;
  const std::optional<Span> span =
      start + size <= UINT64_MAX ? FindSpan(start, size) : std::nullopt;
  if (!span || (end.type == CU_MEMORYTYPE_DEVICE && span->IsPageable()))
    return CUDA_ERROR_INVALID_VALUE;
  rows = {*span, end.pitch, static_cast<size_t>(slice)};
  return CUDA_SUCCESS;
}

CUresult FindBox(const CUDA_MEMCPY3D& c, Box& box) {
  box = {c.WidthInBytes, c.Height, c.Depth};
  if (box.width == 0 || box.height == 0 || box.depth == 0) return CUDA_ERROR_INVALID_VALUE;
  const GivenEnd from{c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray, c.srcXInBytes,
                      c.srcY,          c.srcZ,    c.srcPitch,  c.srcHeight};
  const GivenEnd to{c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray, c.dstXInBytes,
                    c.dstY,          c.dstZ,    c.dstPitch,  c.dstHeight};
  RETURN_IF_FAILED(FindRows(from, box, box.from));
  RETURN_IF_FAILED(FindRows(to, box, box.to));
  return box.to.span.is_writable ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

Work WorkOf(const Box& box) {
  return [box] {
    box.Copy();
    return CUDA_SUCCESS;
  };
}

// The program may reuse pageable memory as soon as the call returns, so its bytes are set aside.
void SetSourceAside(Box& box) {
  const cpu::Region aside =
      cpu::AllocateRegion(box.width * box.height * box.depth, 16, cpu::HostAccess::kYes);
  const Rows rows{
      {aside.host, MemoryKind::kPinned, aside.storage}, box.width, box.width * box.height};
  Box{box.width, box.height, box.depth, box.from, rows}.Copy();
  box.from = rows;
}

// Whether the caller waits follows "API synchronization behavior" in the driver's manual.
CUresult CopyIn(Stream& stream, const CUDA_MEMCPY3D& copy, bool is_async) {
  constexpr size_t kMostSetAside = 1 << 20;
  if (copy.WidthInBytes == 0 || copy.Height == 0 || copy.Depth == 0) return CUDA_SUCCESS;
  if (is_async && stream.capturing.capture != nullptr) {
    NodeParameters node(CU_GRAPH_NODE_TYPE_MEMCPY);
    node.memcpy.copyParams = copy;
    return Enqueue(stream, node);
  }
  Box box{};
  RETURN_IF_FAILED(RefuseIfCapturing(stream));
  RETURN_IF_FAILED(FindBox(copy, box));
  const Span &from = box.from.span, &to = box.to.span;
  const bool is_small = box.width * box.height * box.depth <= kMostSetAside;
  if (is_async && Executes() && from.IsPageable() && !to.IsOnHost() && is_small)
    SetSourceAside(box);
  const bool waits =
      is_async ? from.IsPageable() || to.IsPageable() || (from.IsOnHost() && to.IsOnHost())
               : from.kind != MemoryKind::kDevice || to.kind != MemoryKind::kDevice;
  Submit(stream, WorkOf(box), waits ? Caller::kWaits : Caller::kGoesOn);
  return CUDA_SUCCESS;
}

// A synchronous call has no stream.
CUresult Copy(const CUDA_MEMCPY3D* copy, std::optional<CUstream> handle,
              const char* name = __builtin_FUNCTION()) {
  return CallOnStream(
      handle.value_or(nullptr),
      [=](Stream& stream) {
        return copy != nullptr ? CopyIn(stream, *copy, handle.has_value())
                               : CUDA_ERROR_INVALID_VALUE;
      },
      name);
}

CUresult Copy(const CUDA_MEMCPY2D* c, std::optional<CUstream> handle,
              const char* name = __builtin_FUNCTION()) {
  if (c == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUDA_MEMCPY3D box{c->srcXInBytes,
                          c->srcY,
                          0,
                          0,
                          c->srcMemoryType,
                          c->srcHost,
                          c->srcDevice,
                          c->srcArray,
                          nullptr,
                          c->srcPitch,
                          0,
                          c->dstXInBytes,
                          c->dstY,
                          0,
                          0,
                          c->dstMemoryType,
                          c->dstHost,
                          c->dstDevice,
                          c->dstArray,
                          nullptr,
                          c->dstPitch,
                          0,
                          c->WidthInBytes,
                          c->Height,
                          1};
  return Copy(&box, handle, name);
}

struct LinearEnd {
  CUmemorytype type;
  CUdeviceptr address;
  CUcontext context = nullptr;  // That it must be in.
};
LinearEnd Device(CUdeviceptr address, CUcontext context = nullptr) {
  return {CU_MEMORYTYPE_DEVICE, address, context};
}
LinearEnd Host(const void* pointer) { return {CU_MEMORYTYPE_HOST, Address(pointer)}; }
LinearEnd Either(CUdeviceptr address) { return {CU_MEMORYTYPE_UNIFIED, address}; }

CUresult Copy(LinearEnd to, LinearEnd from, size_t size,
              std::optional<CUstream> handle = std::nullopt,
              const char* name = __builtin_FUNCTION()) {
  const CUDA_MEMCPY3D box{
      0,    0, 0, 0, from.type, Pointer(from.address), from.address, nullptr, nullptr, size, 1,
      0,    0, 0, 0, to.type,   Pointer(to.address),   to.address,   nullptr, nullptr, size, 1,
      size, 1, 1};
  return CallOnStream(
      handle.value_or(nullptr),
      [&](Stream& stream) {
        Note(Concat(size, " bytes"));
        for (const LinearEnd& end : {to, from}) {
          const Allocation* holder = end.context != nullptr ? Holder(end.address) : nullptr;
          if (holder != nullptr && holder->kind == MemoryKind::kDevice &&
              holder->device != end.context->device)
            return CUDA_ERROR_INVALID_VALUE;
        }
        return CopyIn(stream, box, handle.has_value());
      },
      name);
}

// The two differ only in the contexts, which stand where the other has reserved words.
const CUDA_MEMCPY3D* WithoutContexts(const CUDA_MEMCPY3D_PEER* copy) {
  return Mirror<CUDA_MEMCPY3D>(copy);
}

}  // namespace

CUresult PrepareCopy(Operation& operation) {
  Box box{};
  RETURN_IF_FAILED(FindBox(operation.parameters.memcpy.copyParams, box));
  operation.start = [work = WorkOf(box)](Stream& stream) { Submit(stream, work); };
  return CUDA_SUCCESS;
}

}  // namespace mycudart::standin

using namespace mycudart::standin;

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return Copy(Either(to), Either(from), size);
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(Either(to), Either(from), size, stream);
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return Copy(Device(to), Host(from), size);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return Copy(Device(to), Host(from), size, stream);
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return Copy(Host(to), Device(from), size);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(Host(to), Device(from), size, stream);
}
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return Copy(Device(to), Device(from), size);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(Device(to), Device(from), size, stream);
}
CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t size) {
  return Copy(Device(to, to_context), Device(from, from_context), size);
}
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size, CUstream stream) {
  return Copy(Device(to, to_context), Device(from, from_context), size, stream);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) { return Copy(copy, std::nullopt); }
CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* copy) { return Copy(copy, std::nullopt); }
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) { return Copy(copy, stream); }
CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) { return Copy(copy, std::nullopt); }
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) { return Copy(copy, stream); }
CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* copy) {
  return Copy(WithoutContexts(copy), std::nullopt);
}
CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* copy, CUstream stream) {
  return Copy(WithoutContexts(copy), stream);
}
