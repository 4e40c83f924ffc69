// The driver functions that allocate, register and describe memory.
#include <sys/mman.h>
#include <unistd.h>

#include "cpu/driver/capture.h"
#include "cpu/driver/pool.h"
#include "driver/mirror.h"

using namespace mycudart;
using namespace mycudart::standin;

namespace {

CUresult AllocateFor(auto* output, size_t size, MemoryKind kind, unsigned flags = 0) {
  Note(Concat(size, " bytes"));
  RETURN_IF_FAILED(RefuseIfUnsafe());
  if (output == nullptr || size == 0) return CUDA_ERROR_INVALID_VALUE;
  Allocation* allocation = Allocate(size, kind, CurrentContext()->device, CurrentContext());
  if (allocation == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
  allocation->flags = flags;
  return Answer(output, Pointer(allocation->region.address));
}

// A free waits for the device, whose work may still use the memory.
CUresult Free(const void* pointer, std::initializer_list<MemoryKind> kinds) {
  RETURN_IF_FAILED(RefuseIfUnsafe());
  if (pointer == nullptr) return CUDA_SUCCESS;
  auto* allocation = Find<Allocation>(pointer);
  if (allocation == nullptr || !allocation->is_live ||
      std::ranges::count(kinds, allocation->kind) == 0)
    return CUDA_ERROR_INVALID_VALUE;
  AwaitContext(allocation->context ?: CurrentContext());
  Defer([kept = Release(*allocation)] { return CUDA_SUCCESS; });
  return CUDA_SUCCESS;
}

// All is zero for an address that the driver does not know.
CUresult Describe(CUdeviceptr address, CUpointer_attribute name, void* value) {
  const Allocation* known = Holder(address);
  const auto answer = [&]<typename T>(T, auto read) {
    return known != nullptr ? Answer(static_cast<T*>(value), read(*known))
                            : Answer(static_cast<T*>(value), T{});
  };
  using A = const Allocation&;
  switch (name) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return answer(0U,
                    [](A a) { return a.IsOnHost() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE; });
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return answer(0U, [](A a) { return a.IsManaged(); });
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return Answer(static_cast<int*>(value), known != nullptr ? known->device : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return answer(CUcontext(), [](A a) { return a.context; });
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return answer(static_cast<const void*>(nullptr), [](A a) { return a.pool; });
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return answer(0ULL, [](A a) { return a.id; });
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return answer(0U, [](A a) -> unsigned {
        return a.reservation ? a.flags : +CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
      });
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return answer(0ULL, [=](A a) { return a.IsOnHost() && !CurrentContext() ? 0 : address; });
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return answer(0ULL, [=](A a) { return a.IsOnHost() || a.IsManaged() ? address : 0; });
#if CUDA_VERSION >= 13040
    case CU_POINTER_ATTRIBUTE_LOCALITY_DOMAIN_ORDINAL:
      return Answer(static_cast<int*>(value), -1);
#endif
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return answer(0ULL, [](A a) { return a.reservation.value_or(a.region).address; });
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
      return answer(0ULL, [](A a) { return a.region.address; });
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return answer(size_t{}, [](A a) { return a.reservation.value_or(a.region).size; });
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
      return answer(size_t{}, [](A a) { return a.region.size; });
    default:
      return CUDA_ERROR_NOT_SUPPORTED;
  }
}

bool IsMapped(void* start, size_t size) {
  const size_t offset = Address(start) % getpagesize();
  return msync(static_cast<char*>(start) - offset, offset + size, MS_ASYNC) == 0;
}

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return Call(Needs::kContext, [=] { return AllocateFor(address, size, MemoryKind::kDevice); });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                         unsigned /*element_size*/) {
  return Call(Needs::kContext, [=] {
    const size_t row = (width + 511) / 512 * 512;
    if (height != 0 && (row < width || row > SIZE_MAX / height)) return CUDA_ERROR_OUT_OF_MEMORY;
    RETURN_IF_FAILED(Answer(pitch, row));
    return AllocateFor(address, row * height, MemoryKind::kDevice);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned flags) {
  return Call(Needs::kContext, [=] {
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
      return CUDA_ERROR_INVALID_VALUE;
    return AllocateFor(address, size, MemoryKind::kManaged);
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned flags) {
  return Call(Needs::kContext, [=] {
    return flags <= 7 ? AllocateFor(pointer, size, MemoryKind::kPinned, flags)
                      : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuMemAllocHost(void** pointer, size_t size) { return cuMemHostAlloc(pointer, size, 0); }

CUresult cuMemFree(CUdeviceptr address) {
  return Call(Needs::kContext,
              [=] { return Free(Pointer(address), {MemoryKind::kDevice, MemoryKind::kManaged}); });
}

CUresult cuMemFreeHost(void* pointer) {
  return Call(Needs::kContext, [=] { return Free(pointer, {MemoryKind::kPinned}); });
}

CUresult cuMemHostRegister(void* pointer, size_t size, unsigned flags) {
  return Call(Needs::kContext, [=] {
    Note(Concat(size, " bytes"));
    const CUdeviceptr address = Address(pointer);
    if (pointer == nullptr || size == 0 || flags > 15 || !FindSpan(address, 1) ||
        !IsMapped(pointer, size))
      return CUDA_ERROR_INVALID_VALUE;
    if (const Allocation* holder = Holder(address);
        holder != nullptr && holder->kind == MemoryKind::kPinned)
      return CUDA_ERROR_INVALID_VALUE;
    if (const Allocation* last = LastBefore(address + size);
        Holder(address) != nullptr || (last != nullptr && last->region.address >= address)) {
      return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    }
    const cpu::Region region{.address = address,
                             .size = size,
                             .host = static_cast<std::byte*>(pointer),
                             .is_writable = (flags & CU_MEMHOSTREGISTER_READ_ONLY) == 0};
    Adopt(region, MemoryKind::kRegistered, CurrentContext()->device, CurrentContext()).flags =
        flags;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return Call(Needs::kContext, [=] {
    if (Holder(Address(pointer)) == nullptr) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    return Free(pointer, {MemoryKind::kRegistered});
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
  return Call(Needs::kContext, [=] {
    const Allocation* allocation = Holder(Address(pointer));
    if (allocation == nullptr || flags != 0 || !(allocation->IsOnHost() || allocation->IsManaged()))
      return CUDA_ERROR_INVALID_VALUE;
    return Answer(address, pointer);
  });
}

CUresult cuMemHostGetFlags(unsigned* flags, void* pointer) {
  return Call(Needs::kContext, [=] {
    const Allocation* allocation = Holder(Address(pointer));
    if (allocation == nullptr || !allocation->IsOnHost()) return CUDA_ERROR_INVALID_VALUE;
    return Answer(flags, allocation->flags | CU_MEMHOSTALLOC_DEVICEMAP);
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* size, CUdeviceptr address) {
  return Call(Needs::kContext, [=] {
    const Allocation* allocation = Holder(address);
    if (allocation == nullptr) return CUDA_ERROR_NOT_FOUND;
    Answer(start, allocation->region.address);
    Answer(size, allocation->region.size);
    return CUDA_SUCCESS;
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute name, CUdeviceptr address) {
  return Call(Needs::kInit, [=] {
    return Holder(address) != nullptr ? Describe(address, name, value) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* names, void** values,
                                CUdeviceptr address) {
  return Call(Needs::kInit, [=] {
    for (unsigned i = 0; i < count; ++i) {
      RETURN_IF_FAILED(Describe(address, names[i], values[i]));
    }
    return CUDA_SUCCESS;
  });
}
