// Advice and prefetches for managed memory. They move nothing, and are kept for the program to read
// back, as of a whole allocation.
#include "cpu/driver/memory.h"
#include "cpu/driver/stream.h"

using namespace mycudart::standin;

namespace {

Allocation* FindManaged(CUdeviceptr address, size_t size) {
  Allocation* allocation = Holder(address);
  const bool fits =
      allocation != nullptr && allocation->IsManaged() && allocation->region.Holds(address, size);
  return fits ? allocation : nullptr;
}

// A device, CU_DEVICE_CPU or CU_DEVICE_INVALID.
CUdevice ProcessorAt(CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_INVALID) return CU_DEVICE_INVALID;
  if (location.type != CU_MEM_LOCATION_TYPE_DEVICE) return CU_DEVICE_CPU;
  return IsDevice(location.id) ? location.id : CU_DEVICE_INVALID;
}

CUmemLocation LocationOf(CUdevice processor) {
  CUmemLocation location{};
  location.type =
      processor == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = processor;
  return location;
}

CUresult GetAdvice(void* data, size_t size, CUmem_range_attribute name, Allocation* allocation) {
  const bool is_list = name == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY;
  if (allocation == nullptr || data == nullptr || size == 0 ||
      (is_list ? size % 4 != 0 : size != 4))
    return CUDA_ERROR_INVALID_VALUE;
  auto* const values = static_cast<int*>(data);
  std::fill_n(values, size / 4, name == CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY ? 0 : CU_DEVICE_INVALID);
  const auto given = [&](CUmem_range_attribute what) {
    return allocation->advice.contains(what) ? allocation->advice[what] : values[0];
  };
  if (name <= CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION) return Answer(values, given(name));
  const CUdevice processor = given(name <= CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID
                                       ? CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION
                                       : CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION);
  if (name == CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID ||
      name == CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID)
    return Answer(values, processor);
  return Answer(values, processor == CU_DEVICE_INVALID ? CU_MEM_LOCATION_TYPE_INVALID
                                                       : LocationOf(processor).type);
}

}  // namespace

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise advice,
                        CUmemLocation location) {
  return Call(Needs::kContext, [=] {
    Allocation* allocation = FindManaged(address, size);
    if (allocation == nullptr || size == 0 || advice == 0 ||
        advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY)
      return CUDA_ERROR_INVALID_VALUE;
    // Each attribute has one advice that sets it, and the next unsets it.
    const auto name = static_cast<CUmem_range_attribute>((advice + 1) / 2);
    const int value = name == CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY ? 1 : ProcessorAt(location);
    if (advice % 2 == 0) {
      allocation->advice.erase(name);
      return CUDA_SUCCESS;
    }
    return value != CU_DEVICE_INVALID ? Answer(&allocation->advice[name], value)
                                      : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location,
                               unsigned /*flags*/, CUstream stream) {
  return CallOnStream(stream, [=](Stream&) {
    Allocation* allocation = FindManaged(address, size);
    if (allocation == nullptr || size == 0) return CUDA_ERROR_INVALID_VALUE;
    if (ProcessorAt(location) == CU_DEVICE_INVALID) return CUDA_ERROR_INVALID_DEVICE;
    return Answer(&allocation->advice[CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION],
                  ProcessorAt(location));
  });
}

extern "C" CUresult cuMemPrefetchBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count,
                                            CUmemLocation* locations, size_t* firsts,
                                            size_t location_count, unsigned long long /*flags*/,
                                            CUstream stream) {
  if (count == 0 || location_count == 0 || !addresses || !sizes || !locations || !firsts)
    return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0, place = 0; i < count; ++i) {
    if (place + 1 < location_count && i == firsts[place + 1]) ++place;
    RETURN_IF_FAILED(cuMemPrefetchAsync_v2(addresses[i], sizes[i], locations[place], 0, stream));
  }
  return CUDA_SUCCESS;
}

// What is discarded may keep its values.
extern "C" CUresult cuMemDiscardBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count,
                                           unsigned long long /*flags*/, CUstream stream) {
  return CallOnStream(stream, [=](Stream&) {
    bool are_managed = count != 0 && addresses != nullptr && sizes != nullptr;
    for (size_t i = 0; are_managed && i < count; ++i)
      are_managed = FindManaged(addresses[i], sizes[i]);
    return are_managed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

extern "C" CUresult cuMemDiscardAndPrefetchBatchAsync(CUdeviceptr* addresses, size_t* sizes,
                                                      size_t count, CUmemLocation* locations,
                                                      size_t* firsts, size_t location_count,
                                                      unsigned long long flags, CUstream stream) {
  return cuMemPrefetchBatchAsync(addresses, sizes, count, locations, firsts, location_count, flags,
                                 stream);
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size,
                                unsigned /*flags*/) {
  return CallOnStream(stream, [=](Stream&) {
    return FindManaged(address, size) != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuMemRangeGetAttribute(void* data, size_t data_size, CUmem_range_attribute name,
                                CUdeviceptr address, size_t size) {
  return cuMemRangeGetAttributes(&data, &data_size, &name, 1, address, size);
}

CUresult cuMemRangeGetAttributes(void** data, size_t* sizes, CUmem_range_attribute* names,
                                 size_t count, CUdeviceptr address, size_t size) {
  return Call(Needs::kContext, [=] {
    for (size_t i = 0; i < count; ++i) {
      RETURN_IF_FAILED(GetAdvice(data[i], sizes[i], names[i], FindManaged(address, size)));
    }
    return CUDA_SUCCESS;
  });
}
