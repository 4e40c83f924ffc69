#include "cpu/engine/access.h"

namespace mycudart::cpu {
namespace {

using ptx::Space;

[[noreturn]] void Refuse(CUresult result, const Access& access, unsigned lane,
                         std::string_view where, std::optional<uint64_t> address = std::nullopt,
                         Fault::Cause cause = Fault::Cause::kOther) {
  const std::string deed =
      Concat("a ", access.writes ? "write" : "read", " of ", Count(access.bytes, "byte", "bytes"));
  Fault fault(result, Concat(deed, " ", where), lane);
  fault.access = deed;
  fault.address = address;
  throw std::move(fault).As(cause);
}

std::byte* LocateIn(std::span<std::byte> memory, const char* name, const Access& access,
                    uint32_t offset, unsigned lane) {
  if (offset < memory.size() && access.bytes <= memory.size() - offset) return &memory[offset];
  Refuse(CUDA_ERROR_ILLEGAL_ADDRESS, access, lane,
         Concat("at offset ", static_cast<int32_t>(offset), " is outside the ",
                Count(memory.size(), "byte", "bytes"), " of ", name));
}

struct Why {
  std::string text;
  Fault::Cause cause = Fault::Cause::kOther;
};

Why WhyUnreachable(uint64_t address, const Access& access) {
  constexpr uint64_t kNear = 64 << 10;
  if (address < kNear) return {"follows a null pointer", Fault::Cause::kNullPointer};
  const std::optional<Region> region = DeviceMemory().FindAtOrBefore(address);
  if (region && region->Holds(address, access.bytes)) {
    if (access.writes && !region->is_writable) return {"is in memory that is read-only"};
    return {Concat("is in the memory of device ", region->device, ", without peer access")};
  }
  if (region && address - region->address < region->size + kNear) {
    return {Concat("is at offset ", WithCommas(address - region->address), " of an allocation of ",
                   Count(region->size, "byte", "bytes")),
            Fault::Cause::kOverrun};
  }
  return {(address & kDeviceBit) != 0 ? "is in no allocation: it may have been freed"
                                      : "is in no allocation: it may be the host's memory"};
}

}  // namespace

std::byte* Locate(Warp& warp, const Access& access, uint64_t address, unsigned lane) {
  if ((address & (access.bytes - 1)) != 0) {
    Refuse(CUDA_ERROR_MISALIGNED_ADDRESS, access, lane,
           Concat("at ", DescribeAddress(address), " is not aligned to its size"), address);
  }
  const Space space = access.space;
  const auto is_in = [&](uint64_t window) { return address - window < kWindowSize; };
  const auto offset = static_cast<uint32_t>(address);
  if (space == Space::kShared || (space == Space::kGeneric && is_in(kSharedWindow))) {
    const uint32_t hidden =
        warp.block().launch().kernel->uses_reserved_shared ? 0 : kReservedSharedBytes;
    return LocateIn(warp.block().shared().subspan(hidden), "the block's shared memory", access,
                    offset - hidden, lane);
  }
  if ((space == Space::kParam || space == Space::kGeneric) && is_in(kParameterWindow)) {
    if (access.writes)
      Refuse(CUDA_ERROR_ILLEGAL_ADDRESS, access, lane, "is to the kernel's parameters");
    auto& parameters = const_cast<std::string&>(warp.block().launch().parameters);
    return LocateIn(std::as_writable_bytes(std::span(parameters)), "the kernel's parameters",
                    access, offset, lane);
  }
  if (space == Space::kLocal || space == Space::kParam ||
      (space == Space::kGeneric && is_in(kLocalWindow))) {
    return LocateIn({warp.Stack(lane), warp.StackTop(lane)}, "the thread's local memory", access,
                    offset, lane);
  }
  if (std::byte* host = FindRange(warp, access, address).Find(address, access, lane)) return host;
  const Why why = WhyUnreachable(address, access);
  Refuse(CUDA_ERROR_ILLEGAL_ADDRESS, access, lane,
         Concat("at ", DescribeAddress(address), " ", why.text), address, why.cause);
}

}  // namespace mycudart::cpu
