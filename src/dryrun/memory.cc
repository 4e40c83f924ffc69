#include "dryrun/memory.h"

#include <cstdlib>
#include <cstring>
#include <span>

#include "driver/mirror.h"

using namespace mycudart;
using namespace mycudart::dryrun;

namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kLargestAllocation = size_t{16} << 30;

struct Allocation : Object {
  ~Allocation() override { std::free(block); }
  void* block = nullptr;  // Null for registered memory, which is the program's.
  const void* start = nullptr;
  size_t size = 0;
  MemoryKind kind{};
};

// The allocation that holds all of the range, or null.
const Allocation* Holder(const void* start, size_t size) {
  auto next = State().objects.upper_bound(start);
  if (next == State().objects.begin()) return nullptr;
  const auto& [first, object] = *--next;
  const auto* allocation = dynamic_cast<const Allocation*>(object.get());
  const size_t offset = Address(start) - Address(first);
  const bool inside =
      allocation != nullptr && offset < allocation->size && size <= allocation->size - offset;
  return inside ? allocation : nullptr;
}

Allocation& Adopt(const void* start, size_t size, MemoryKind kind, CUcontext context) {
  auto owner = std::make_unique<Allocation>();
  Allocation& allocation = *owner;
  allocation.context = context;
  allocation.start = start;
  allocation.size = size;
  allocation.kind = kind;
  State().objects[start] = std::move(owner);
  return allocation;
}

// All is zero for an address that the driver does not know.
CUresult Describe(const void* pointer, CUpointer_attribute name, void* value) {
  const Allocation none;
  const Allocation& memory = *(Holder(pointer, 1) ?: &none);
  const bool known = &memory != &none;
  switch (name) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return Answer(static_cast<unsigned*>(value), !known ? 0
                                                   : memory.kind == MemoryKind::kPinned
                                                       ? CU_MEMORYTYPE_HOST
                                                       : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return Answer(static_cast<unsigned*>(value), memory.kind == MemoryKind::kManaged);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return Answer(static_cast<int*>(value),
                    memory.context != nullptr ? memory.context->device : 0);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return Answer(static_cast<CUcontext*>(value), memory.context);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return Answer(static_cast<unsigned*>(value),
                    known ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return Answer(static_cast<CUdeviceptr*>(value), known ? pointer : nullptr);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return Answer(static_cast<const void**>(value),
                    known && memory.kind != MemoryKind::kDevice ? pointer : nullptr);
#if CUDA_VERSION >= 13040
    case CU_POINTER_ATTRIBUTE_LOCALITY_DOMAIN_ORDINAL:
      return Answer(static_cast<int*>(value), -1);
#endif
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
      return Answer(static_cast<CUdeviceptr*>(value), memory.start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
      return Answer(static_cast<size_t*>(value), memory.size);
    default:
      return CUDA_ERROR_NOT_SUPPORTED;
  }
}

CUresult AllocateFor(auto* output, size_t size, MemoryKind kind) {
  Note(Concat(size, " bytes"));
  if (output == nullptr || size == 0) return CUDA_ERROR_INVALID_VALUE;
  void* memory = Allocate(size, kind, CurrentContext());
  return memory != nullptr ? Answer(output, memory) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult Free(const void* pointer, bool pinned) {
  if (pointer == nullptr) return CUDA_SUCCESS;
  const auto* allocation = Find<Allocation>(pointer);
  if (allocation == nullptr || allocation->kind == MemoryKind::kVariable ||
      (allocation->kind == MemoryKind::kPinned) != pinned) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return Destroy<Allocation>(pointer);
}

// One end of a copy. Memory that the driver knows is checked, and "device" memory must be known.
struct End {
  bool Covers(size_t size) const {
    if (start == nullptr) return false;
    const Allocation* holder = Holder(start, size);
    if (holder != nullptr) return context == nullptr || holder->context == context;
    return !on_device && Holder(start, 1) == nullptr;
  }
  const void* start;
  bool on_device;
  CUcontext context = nullptr;
};
End Device(CUdeviceptr address) { return {Pointer(address), true}; }
End Host(const void* pointer) { return {pointer, false}; }
End Either(CUdeviceptr address) { return {Pointer(address), false}; }

CUresult Copy(End dst, End src, size_t size, CUstream stream = nullptr,
              const char* name = __builtin_FUNCTION()) {
  return CallOnStream(
      stream,
      [=](CUcontext) {
        Note(Concat(size, " bytes"));
        if (!dst.Covers(size) || !src.Covers(size)) return CUDA_ERROR_INVALID_VALUE;
        std::memmove(const_cast<void*>(dst.start), src.start, size);
        return CUDA_SUCCESS;
      },
      name);
}

CUresult Set(CUdeviceptr dst, unsigned char value, size_t size, CUstream stream = nullptr,
             const char* name = __builtin_FUNCTION()) {
  return CallOnStream(
      stream,
      [=](CUcontext) {
        if (!Device(dst).Covers(size)) return CUDA_ERROR_INVALID_VALUE;
        std::memset(Pointer(dst), value, size);
        return CUDA_SUCCESS;
      },
      name);
}

}  // namespace

void* mycudart::dryrun::Allocate(size_t size, MemoryKind kind, CUcontext context) {
  if (size > kLargestAllocation) return nullptr;
  size_t space = size + kAlignment;
  void* block = std::calloc(1, space);
  if (block == nullptr) return nullptr;
  void* start = block;
  std::align(kAlignment, size, start, space);
  Adopt(start, size, kind, context).block = block;
  return start;
}

bool mycudart::dryrun::IsAllocated(const void* start, size_t size) {
  return Holder(start, size) != nullptr;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return Call(Needs::kContext, [=] { return AllocateFor(address, size, MemoryKind::kDevice); });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned /*flags*/) {
  return Call(Needs::kContext, [=] { return AllocateFor(address, size, MemoryKind::kManaged); });
}

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned /*flags*/) {
  return Call(Needs::kContext, [=] { return AllocateFor(pointer, size, MemoryKind::kPinned); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return Call(Needs::kContext, [=] { return Free(Pointer(address), /*pinned=*/false); });
}

CUresult cuMemFreeHost(void* pointer) {
  return Call(Needs::kContext, [=] { return Free(pointer, /*pinned=*/true); });
}

CUresult cuMemHostRegister(void* pointer, size_t size, unsigned /*flags*/) {
  return Call(Needs::kContext, [=] {
    Note(Concat(size, " bytes"));
    if (Holder(pointer, 1) != nullptr) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    Adopt(pointer, size, MemoryKind::kPinned, CurrentContext());
    return CUDA_SUCCESS;
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return Call(Needs::kContext, [=] { return Free(pointer, /*pinned=*/true); });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned /*flags*/) {
  return Call(Needs::kContext, [=] {
    return IsAllocated(pointer, 1) ? Answer(address, pointer) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* names, void** values,
                                CUdeviceptr address) {
  return Call(Needs::kInit, [=] {
    for (unsigned i = 0; i < count; ++i) {
      if (const CUresult result = Describe(Pointer(address), names[i], values[i])) return result;
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t size) {
  return Copy(Either(dst), Either(src), size);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream) {
  return Copy(Either(dst), Either(src), size, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr dst, const void* src, size_t size) {
  return Copy(Device(dst), Host(src), size);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void* src, size_t size, CUstream stream) {
  return Copy(Device(dst), Host(src), size, stream);
}

CUresult cuMemcpyDtoH(void* dst, CUdeviceptr src, size_t size) {
  return Copy(Host(dst), Device(src), size);
}

CUresult cuMemcpyDtoHAsync(void* dst, CUdeviceptr src, size_t size, CUstream stream) {
  return Copy(Host(dst), Device(src), size, stream);
}

CUresult cuMemcpyDtoD(CUdeviceptr dst, CUdeviceptr src, size_t size) {
  return Copy(Device(dst), Device(src), size);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream) {
  return Copy(Device(dst), Device(src), size, stream);
}

CUresult mycudart::dryrun::CopyBox(const CUDA_MEMCPY3D& c) {
  const auto row = [&](CUmemorytype type, const void* host, CUdeviceptr device, size_t offset) {
    const CUdeviceptr base = type == CU_MEMORYTYPE_HOST ? Address(host) : device;
    return End{base != 0 ? Pointer(base + offset) : nullptr, type == CU_MEMORYTYPE_DEVICE};
  };
  if (c.srcMemoryType == CU_MEMORYTYPE_ARRAY || c.dstMemoryType == CU_MEMORYTYPE_ARRAY)
    return CUDA_ERROR_NOT_SUPPORTED;
  if (c.WidthInBytes > std::min(c.srcPitch, c.dstPitch)) return CUDA_ERROR_INVALID_VALUE;
  // Backwards, so that a box that is too large fails before anything is copied.
  for (size_t i = c.Height * c.Depth; i-- > 0;) {
    const size_t y = i % c.Height;
    const size_t z = i / c.Height;
    const End src = row(c.srcMemoryType, c.srcHost, c.srcDevice,
                        ((c.srcZ + z) * c.srcHeight + c.srcY + y) * c.srcPitch + c.srcXInBytes);
    const End dst = row(c.dstMemoryType, c.dstHost, c.dstDevice,
                        ((c.dstZ + z) * c.dstHeight + c.dstY + y) * c.dstPitch + c.dstXInBytes);
    if (!dst.Covers(c.WidthInBytes) || !src.Covers(c.WidthInBytes)) return CUDA_ERROR_INVALID_VALUE;
    std::memmove(const_cast<void*>(dst.start), src.start, c.WidthInBytes);
  }
  return CUDA_SUCCESS;
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) {
  return Call(Needs::kContext, [=] { return CopyBox(*copy); });
}

CUresult cuMemcpyPeer(CUdeviceptr dst, CUcontext to, CUdeviceptr src, CUcontext from, size_t size) {
  // Each end must lie in the context that is named for it.
  const auto end = [](CUdeviceptr address, CUcontext context) {
    return End{Pointer(address), true, context};
  };
  return Copy(end(dst, to), end(src, from), size);
}

CUresult cuMemsetD8(CUdeviceptr dst, unsigned char value, size_t size) {
  return Set(dst, value, size);
}

CUresult cuMemsetD8Async(CUdeviceptr dst, unsigned char value, size_t size, CUstream stream) {
  return Set(dst, value, size, stream);
}
