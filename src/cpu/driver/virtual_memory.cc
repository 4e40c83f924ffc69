// Address ranges that the program reserves, and the memory that it maps into them. A reservation is
// one of the host's, and physical memory is a file in memory.
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <span>

#include "cpu/driver/memory.h"
#include "driver/mirror.h"

using namespace mycudart;
using namespace mycudart::standin;

namespace {

constexpr size_t kGranularity = 2 << 20;

struct Physical : Object {
  static constexpr CUresult kIfUnknown = CUDA_ERROR_INVALID_VALUE;
  ~Physical() override { close(file); }

  int file = -1;
  size_t size = 0;
  CUmemAllocationProp properties{};
};

std::map<CUdeviceptr, cpu::Region>& Reservations() {
  static auto* const reservations = new std::map<CUdeviceptr, cpu::Region>;
  return *reservations;
}

// Pages that take no memory. A kernel that is still running may touch them.
void* MapNothing(void* place, size_t size) {
  const int flags =
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place != nullptr ? MAP_FIXED : 0);
  return mmap(place, size, place != nullptr ? PROT_READ | PROT_WRITE : PROT_NONE, flags, -1, 0);
}

// The mappings that make up the whole range, or none.
std::vector<Allocation*> MappingsOf(CUdeviceptr address, size_t size) {
  std::vector<Allocation*> mappings;
  CUdeviceptr next = address;
  for (; next - address < size; next += mappings.back()->region.size) {
    auto* mapping = mappings.emplace_back(Find<Allocation>(Pointer(next)));
    if (mapping == nullptr || mapping->kind != MemoryKind::kMapped) return {};
  }
  return next - address == size ? mappings : std::vector<Allocation*>();
}

}  // namespace

CUresult cuMemGetAllocationGranularity(size_t* granularity,
                                       const CUmemAllocationProp* /*properties*/,
                                       CUmemAllocationGranularity_flags /*option*/) {
  return Call(Needs::kInit, [=] { return Answer(granularity, kGranularity); });
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t size, size_t alignment,
                             CUdeviceptr /*hint*/, unsigned long long flags) {
  return Call(Needs::kInit, [=] {
    const size_t step = std::max(alignment, kGranularity);
    if (address == nullptr || size == 0 || size % kGranularity != 0 || flags != 0 ||
        !std::has_single_bit(step))
      return CUDA_ERROR_INVALID_VALUE;
    const size_t room = size + step;
    void* start = room > size ? MapNothing(nullptr, room) : MAP_FAILED;
    if (start == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    const CUdeviceptr aligned = (Address(start) + step - 1) & -step;
    *address = aligned | (Executes() ? cpu::kDeviceBit : 0);
    Reservations()[*address] = {*address,
                                size,
                                static_cast<std::byte*>(Pointer(aligned)),
                                {start, [=](void* pages) { munmap(pages, room); }}};
    return CUDA_SUCCESS;
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
  return Call(Needs::kInit, [=] {
    const auto found = Reservations().find(address);
    if (found == Reservations().end() || found->second.size != size)
      return CUDA_ERROR_INVALID_VALUE;
    Reservations().erase(found);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return Call(Needs::kInit, [=] {
    if (handle == nullptr || properties == nullptr || size == 0 || size % kGranularity != 0 ||
        flags != 0)
      return CUDA_ERROR_INVALID_VALUE;
    if (!IsDevice(properties->location.id)) return CUDA_ERROR_INVALID_DEVICE;
    if (properties->requestedHandleTypes != 0) return Lacks("memory that processes share");
    auto* physical = Create<Physical>(nullptr);
    physical->file = memfd_create("mycudart", MFD_CLOEXEC);
    physical->size = size;
    physical->properties = *properties;
    if (size <= TotalMemory() && ftruncate(physical->file, static_cast<off_t>(size)) == 0)
      return Answer(handle, physical);
    Destroy<Physical>(physical);
    return CUDA_ERROR_OUT_OF_MEMORY;
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return Call(Needs::kInit, [=] { return Destroy<Physical>(Pointer(handle)); });
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  return CallOn<Physical>(Pointer(handle),
                          [=](Physical& p) { return Answer(properties, p.properties); });
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  return CallOn<Physical>(Pointer(handle), [=](Physical& physical) {
    const auto after = Reservations().upper_bound(address);
    if (after == Reservations().begin() || flags != 0 || offset != 0 || size == 0 ||
        size > physical.size || (address | size) % kGranularity != 0) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    const cpu::Region& reservation = std::prev(after)->second;
    if (!reservation.Holds(address, size)) return CUDA_ERROR_INVALID_VALUE;
    for (size_t done = 0; done < size; done += kGranularity) {
      if (Holder(address + done) != nullptr) return CUDA_ERROR_INVALID_VALUE;
    }
    std::byte* const host = reservation.At(address);
    if (mmap(host, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, physical.file, 0) ==
        MAP_FAILED)
      return CUDA_ERROR_OUT_OF_MEMORY;
    // Kernels cannot reach it before cuMemSetAccess.
    Allocation& mapping = Adopt({address, size, host, reservation.storage}, MemoryKind::kMapped,
                                physical.properties.location.id, nullptr);
    mapping.reachable = nullptr;
    mapping.reservation = reservation;
    return CUDA_SUCCESS;
  });
}

// What one device is given, all are.
CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* list,
                        size_t count) {
  return Call(Needs::kInit, [=] {
    const std::vector<Allocation*> mappings = MappingsOf(address, size);
    if (mappings.empty() || list == nullptr || count == 0) return CUDA_ERROR_INVALID_VALUE;
    const auto most = std::ranges::max(std::span(list, count), {}, &CUmemAccessDesc::flags).flags;
    for (Allocation* mapping : mappings) {
      mapping->flags = most;
      mapping->region.is_writable = most == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
      mapping->reachable = nullptr;
      if (most != CU_MEM_ACCESS_FLAGS_PROT_NONE)
        mapping->reachable = MakeReachable(mapping->region);
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuMemGetAccess(unsigned long long* flags, const CUmemLocation* /*location*/,
                        CUdeviceptr address) {
  return Call(Needs::kInit, [=] {
    const Allocation* mapping = Holder(address);
    if (mapping == nullptr || mapping->kind != MemoryKind::kMapped) return CUDA_ERROR_INVALID_VALUE;
    return Answer(flags, mapping->flags);
  });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  return Call(Needs::kInit, [=] {
    const std::vector<Allocation*> mappings = MappingsOf(address, size);
    for (const Allocation* mapping : mappings) {
      MapNothing(mapping->region.host, mapping->region.size);
      Destroy<Allocation>(Pointer(mapping->region.address));
    }
    return mappings.empty() ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
  });
}
