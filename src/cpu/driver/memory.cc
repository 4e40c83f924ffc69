#include "cpu/driver/memory.h"

#include "cpu/checks/allocations.h"
#include "cpu/checks/mode.h"
#include "driver/mirror.h"

namespace mycudart::standin {
namespace {

bool CountsOnDevice(MemoryKind kind) { return kind == MemoryKind::kDevice; }

// Mapped memory is not checked, since it can have several addresses.
std::optional<cpu::checks::MemoryTraits> TraitsForChecks(MemoryKind kind) {
  using Traits = cpu::checks::MemoryTraits;
  switch (kind) {
    case MemoryKind::kDevice:
      return Traits{.name = "device memory", .starts_unset = true, .needs_free = true};
    case MemoryKind::kManaged:
      return Traits{.name = "managed memory", .is_visible = true, .needs_free = true};
    case MemoryKind::kPinned:
      return Traits{.name = "pinned memory", .is_visible = true, .needs_free = true};
    case MemoryKind::kRegistered:
      return Traits{.name = "registered memory", .is_visible = true};
    case MemoryKind::kVariable:
      return Traits{.name = "a __device__ variable"};
    case MemoryKind::kManagedVariable:
      return Traits{.name = "a __managed__ variable", .is_visible = true};
    case MemoryKind::kMapped:
      break;
  }
  return std::nullopt;
}

}  // namespace

Allocation::~Allocation() {
  if (region.shadow != nullptr) cpu::checks::NoteFree(region);
  if (CountsOnDevice(kind)) State().gpus[device].used_bytes -= region.size;
}

std::shared_ptr<void> MakeReachable(const cpu::Region& region) {
  if (!Executes()) return region.storage;
  cpu::DeviceMemory().Add(region);
  return {nullptr, [region](void*) { cpu::DeviceMemory().Remove(region.address); }};
}

size_t FreeMemory(CUdevice device) {
  constexpr size_t kOwnUse = 2 << 20;
  return TotalMemory() - kOwnUse - State().gpus[device].used_bytes;
}

Allocation& Adopt(const cpu::Region& region, MemoryKind kind, CUdevice device, CUcontext context) {
  auto owner = std::make_unique<Allocation>();
  Allocation& allocation = *owner;
  allocation.context = context;
  allocation.region = region;
  allocation.kind = kind;
  allocation.device = device;
  if (CountsOnDevice(kind)) State().gpus[device].used_bytes += region.size;
  if (const auto traits = cpu::checks::AreChecksOn() ? TraitsForChecks(kind) : std::nullopt)
    allocation.region.shadow = cpu::checks::NoteAllocation(region, *traits);
  allocation.reachable = MakeReachable(allocation.region);
  State().objects[Pointer(region.address)] = std::move(owner);
  return allocation;
}

Allocation* Allocate(size_t size, MemoryKind kind, CUdevice device, CUcontext context,
                     size_t alignment) {
  if (size > (CountsOnDevice(kind) ? FreeMemory(device) : TotalMemory())) return nullptr;
  const bool is_devices_own = kind == MemoryKind::kDevice || kind == MemoryKind::kVariable;
  cpu::Region region = cpu::AllocateRegion(
      size + cpu::checks::GapAfter(size), alignment,
      is_devices_own && Executes() ? cpu::HostAccess::kNo : cpu::HostAccess::kYes);
  region.size = size;
  if (kind == MemoryKind::kDevice && context != nullptr) region.device = device;
  return &Adopt(region, kind, device, context);
}

Allocation* LastBefore(CUdeviceptr end) {
  const auto next = State().objects.lower_bound(Pointer(end));
  if (next == State().objects.begin()) return nullptr;
  return dynamic_cast<Allocation*>(std::prev(next)->second.get());
}

Allocation* Holder(CUdeviceptr address) {
  Allocation* allocation = LastBefore(address + 1);
  return allocation != nullptr && allocation->region.Holds(address, 1) ? allocation : nullptr;
}

std::optional<Span> FindSpan(CUdeviceptr address, size_t size) {
  if (address == 0 || address + size < address) return std::nullopt;
  const Allocation* first = Holder(address);
  if (first == nullptr) {
    if (address >= cpu::kDeviceBit) return std::nullopt;
    return Span{static_cast<std::byte*>(Pointer(address))};
  }
  Span span{first->region.At(address), first->kind, first->region.storage, true,
            first->region.shadow};
  if (first->kind != MemoryKind::kMapped)
    return first->region.Holds(address, size) ? std::optional(span) : std::nullopt;
  // Mappings that touch each other are as good as one.
  for (CUdeviceptr next = address; next < address + size;) {
    const Allocation* part = Holder(next);
    if (part == nullptr || part->region.storage != span.storage ||
        part->flags == CU_MEM_ACCESS_FLAGS_PROT_NONE)
      return std::nullopt;
    span.is_writable &= part->region.is_writable;
    next = part->region.address + part->region.size;
  }
  return span;
}

}  // namespace mycudart::standin
