// Memory management: linear device, managed and pinned memory. An allocation of nothing succeeds,
// and one that fails writes null.
#include <array>

#include "runtime/entry.h"

using namespace mycudart;

namespace {

static_assert(Same(cudaHostAllocWriteCombined, CU_MEMHOSTALLOC_WRITECOMBINED) &&
              Same(cudaHostRegisterReadOnly, CU_MEMHOSTREGISTER_READ_ONLY) &&
              Same(cudaMemAttachHost, CU_MEM_ATTACH_HOST));

// Makes the context current itself, because a null `pointer` is refused without making one.
Status Allocate(void** pointer, size_t size, const auto& allocate) {
  if (pointer == nullptr) return cudaErrorInvalidValue;
  *pointer = nullptr;
  RETURN_IF_ERROR(EnsureContext());
  return size != 0 ? allocate() : cudaSuccess;
}

Status AllocatePitched(void** pointer, size_t* pitch, size_t width, size_t rows) {
  if (pitch == nullptr) return cudaErrorInvalidValue;
  *pitch = 0;
  return Allocate(pointer, std::min(width, rows), [=] {
    constexpr unsigned kElementSize = 4;  // The least that the driver accepts.
    return driver::cuMemAllocPitch(Mirror<CUdeviceptr>(pointer), pitch, width, rows, kElementSize);
  });
}

#if CUDA_VERSION >= 13040
// -1 for memory that is in no one domain, as all is under an older driver.
Status GetLocalityDomain(cudaMemoryType type, const void* pointer, int* ordinal) {
  *ordinal = -1;
  if (type != cudaMemoryTypeDevice || driver::Version() < 13040) return cudaSuccess;
  CUpointer_attribute name = CU_POINTER_ATTRIBUTE_LOCALITY_DOMAIN_ORDINAL;
  void* value = ordinal;
  return driver::cuPointerGetAttributes(1, &name, &value, Address(pointer));
}
#endif

}  // namespace

MYCUDART_EXPORT cudaError_t cudaMalloc(void** pointer, size_t size) {
  return Entry<Needs::kDriver>(Args(pointer, size), [=] {
    return Allocate(pointer, size,
                    [=] { return driver::cuMemAlloc(Mirror<CUdeviceptr>(pointer), size); });
  });
}

MYCUDART_EXPORT cudaError_t cudaMallocManaged(void** pointer, size_t size, unsigned flags) {
  return Entry<Needs::kDriver>(Args(pointer, size, flags), [=] {
    return Allocate(pointer, size, [=] {
      return driver::cuMemAllocManaged(Mirror<CUdeviceptr>(pointer), size, flags);
    });
  });
}

MYCUDART_EXPORT cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width,
                                            size_t height) {
  return Entry<Needs::kDriver>(Args(pointer, pitch, width, height),
                               [=] { return AllocatePitched(pointer, pitch, width, height); });
}

MYCUDART_EXPORT cudaError_t cudaMalloc3D(cudaPitchedPtr* pitched, cudaExtent extent) {
  return Entry<Needs::kDriver>(Args(pitched, extent), [=]() -> Status {
    if (pitched == nullptr) return cudaErrorInvalidValue;
    size_t rows = 0;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) rows = SIZE_MAX;
    RETURN_IF_ERROR(AllocatePitched(&pitched->ptr, &pitched->pitch, extent.width, rows));
    pitched->xsize = extent.width;
    pitched->ysize = extent.height;
    return cudaSuccess;
  });
}

// Null goes to the driver too: programs call cudaFree(0) to make a context, or to see a fault.
MYCUDART_EXPORT cudaError_t cudaFree(void* pointer) {
  return Entry(Args(pointer), [=] { return driver::cuMemFree(Address(pointer)); });
}

MYCUDART_EXPORT cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned flags) {
  return Entry<Needs::kDriver>(Args(pointer, size, flags), [=] {
    return Allocate(pointer, size, [=] { return driver::cuMemHostAlloc(pointer, size, flags); });
  });
}

MYCUDART_EXPORT cudaError_t cudaMallocHost(void** pointer, size_t size) {
  return cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

MYCUDART_EXPORT cudaError_t cudaFreeHost(void* pointer) {
  return Entry(Args(pointer),
               [=] { return pointer != nullptr ? driver::cuMemFreeHost(pointer) : cudaSuccess; });
}

MYCUDART_EXPORT cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned flags) {
  return Entry(Args(pointer, size, flags),
               [=] { return driver::cuMemHostRegister(pointer, size, flags); });
}

MYCUDART_EXPORT cudaError_t cudaHostUnregister(void* pointer) {
  return Entry(Args(pointer), [=] { return driver::cuMemHostUnregister(pointer); });
}

MYCUDART_EXPORT cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host,
                                                     unsigned flags) {
  return Entry(Args(on_device, on_host, flags), [=] {
    return driver::cuMemHostGetDevicePointer(Mirror<CUdeviceptr>(on_device), on_host, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
  return Entry(Args(flags, pointer), [=] { return driver::cuMemHostGetFlags(flags, pointer); });
}

MYCUDART_EXPORT cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return Entry(Args(free, total), [=] { return driver::cuMemGetInfo(free, total); });
}

MYCUDART_EXPORT cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes,
                                                     const void* pointer) {
  return Entry<Needs::kDriver>(Args(attributes, pointer), [=]() -> Status {
    if (attributes == nullptr) return cudaErrorInvalidValue;
    cudaPointerAttributes found{};
    unsigned type = 0;
    unsigned managed = 0;
    std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                        CU_POINTER_ATTRIBUTE_HOST_POINTER};
    std::array<void*, names.size()> values = {&type, &managed, &found.device, &found.devicePointer,
                                              &found.hostPointer};
    RETURN_IF_ERROR(driver::cuPointerGetAttributes(names.size(), names.data(), values.data(),
                                                   Address(pointer)));
    static_assert(Same(cudaMemoryTypeHost, CU_MEMORYTYPE_HOST) &&
                  Same(cudaMemoryTypeDevice, CU_MEMORYTYPE_DEVICE));
    found.type = managed != 0 ? cudaMemoryTypeManaged : static_cast<cudaMemoryType>(type);
    if (found.type == cudaMemoryTypeUnregistered) {
      found.device = cudaInvalidDeviceId;
      found.devicePointer = nullptr;
      found.hostPointer = const_cast<void*>(pointer);
    }
#if CUDA_VERSION >= 13040
    RETURN_IF_ERROR(GetLocalityDomain(found.type, pointer, &found.localityDomainOrdinal));
#endif
    *attributes = found;
    return cudaSuccess;
  });
}
