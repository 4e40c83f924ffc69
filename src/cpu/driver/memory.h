// Device, pinned and managed memory, all of which is host memory here. All of this is only for use
// inside Call.
#pragma once
#include "cpu/driver/machine.h"
#include "cpu/engine/memory.h"

namespace mycudart::standin {

enum class MemoryKind : uint8_t {
  kDevice,
  kManaged,
  kPinned,
  kRegistered,
  kVariable,
  kManagedVariable,
  kMapped,  // By cuMemMap.
};

// Its key among the objects is its address.
struct Allocation : Object {
  static constexpr CUresult kIfUnknown = CUDA_ERROR_INVALID_VALUE;
  ~Allocation() override;

  bool IsOnHost() const { return kind == MemoryKind::kPinned || kind == MemoryKind::kRegistered; }
  bool IsManaged() const {
    return kind == MemoryKind::kManaged || kind == MemoryKind::kManagedVariable;
  }

  cpu::Region region;
  MemoryKind kind{};
  CUdevice device = 0;
  unsigned flags = 0;
  unsigned long long id = ++State().last_id;
  const void* pool = nullptr;
  std::optional<cpu::Region> reservation;  // That it is mapped into.
  // A graph's allocation has its address while a node names it, and exists from launch to free.
  bool is_of_graph = false, has_node = false, is_live = true;
  // Kernels can reach it for as long as this lives. Work that is still to come may hold it too.
  std::shared_ptr<void> reachable;
  std::map<CUmem_range_attribute, int> advice;
};

size_t FreeMemory(CUdevice device);

// Zeroed memory, or null if there is too little.
Allocation* Allocate(size_t size, MemoryKind kind, CUdevice device, CUcontext context,
                     size_t alignment = 512);
// For memory that is there already.
Allocation& Adopt(const cpu::Region& region, MemoryKind kind, CUdevice device, CUcontext context);

// Kernels can reach the region while the result lives.
std::shared_ptr<void> MakeReachable(const cpu::Region& region);

// The allocation that begins last before `end`, or null. No other object is inside one.
Allocation* LastBefore(CUdeviceptr end);

// The allocation that holds the address, or null.
Allocation* Holder(CUdeviceptr address);

// Bytes that a copy may use.
struct Span {
  bool IsPageable() const { return !kind; }
  bool IsOnHost() const {
    return !kind || kind == MemoryKind::kPinned || kind == MemoryKind::kRegistered;
  }

  std::byte* host = nullptr;
  std::optional<MemoryKind> kind{};
  std::shared_ptr<void> storage{};
  bool is_writable = true;
  std::shared_ptr<cpu::Shadow> shadow{};
};

// Nothing if the range is partly in an allocation, or is surely no memory at all.
std::optional<Span> FindSpan(CUdeviceptr address, size_t size);

}  // namespace mycudart::standin
