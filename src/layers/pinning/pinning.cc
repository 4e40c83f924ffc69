#include "layers/pinning/pinning.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <map>
#include <optional>

#include "base/cpus.h"
#include "base/mutex.h"
#include "base/no_cancel.h"
#include "base/pages.h"
#include "base/settings.h"
#include "layers/captures.h"
#include "layers/counters.h"
#include "layers/families.h"
#include "layers/helpers.h"

namespace mycudart::layers::pinning {
namespace {

constexpr Layer kLayer = Layer::kPinning;
constexpr Below below(kLayer);

// The driver carves smaller ones out of blocks that it has already.
constexpr size_t kLeastSize = 2 * kHugePage;
constexpr int kMostHelpers = 8;

struct Block {
  size_t size;
  unsigned flags;  // As the program has asked for it.
  uint64_t context_id;
};

class Blocks {
 public:
  static Blocks& Get() {
    static auto* const blocks = new Blocks;
    return *blocks;
  }

  void Add(void* start, Block block) {
    const std::scoped_lock lock(mutex_);
    blocks_[Address(start)] = block;
  }

  // The one that has that address, and where it starts.
  std::optional<std::pair<uint64_t, Block>> Find(const void* pointer) {
    const std::scoped_lock lock(mutex_);
    const auto block = std::reverse_iterator(blocks_.upper_bound(Address(pointer)));
    if (block == blocks_.rend() || Address(pointer) - block->first >= block->second.size)
      return std::nullopt;
    return *block;
  }

  void UnmapIf(const auto& is_freed) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(blocks_, [&](const auto& block) {
      return is_freed(block.first, block.second) &&
             munmap(Pointer(block.first), block.second.size) == 0;
    });
  }

 private:
  Mutex mutex_;
  std::map<uint64_t, Block> blocks_;
};

// A pointer from the driver's own allocation is the same on the host and on every device.
bool CanAllDevicesUseHostPointers() {
  for (int device = 0; device < DeviceCount(); ++device) {
    if (DeviceAttribute(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, device) == 0)
      return false;
  }
  return true;
}

// Near the end of memory, the driver gives an error where filling pages could end the process.
bool IsPlentyFree(size_t size) {
  struct sysinfo machine{};
  return sysinfo(&machine) == 0 && size < machine.freeram * machine.mem_unit / 2;
}

// False if the kernel has none for it.
bool MakeHugePage(void* start) {
  constexpr int kCollapse = 25;  // It needs one page to be there.
  return TakeFaults(start, 1, /*for_writing=*/true) && madvise(start, kHugePage, kCollapse) == 0;
}

// As the driver's own, this memory is shared with a forked child. Such memory gets huge pages only
// one by one, and since Linux 6.1. Null if it gets none.
void* MapSharedHugePages(size_t size) {
  auto* start = static_cast<char*>(MapHugePages(size));
  if (start == nullptr) return nullptr;
  if (mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
          MAP_FAILED ||
      !MakeHugePage(start)) {
    munmap(start, size);
    return nullptr;
  }
  Share(size / kHugePage - 1, std::min(IdleCpus() - 1, kMostHelpers),
        [=](size_t page) { MakeHugePage(start + (page + 1) * kHugePage); });
  return start;
}

// False if it is left to the driver.
bool Allocate(void** pointer, size_t size, unsigned flags) {
  constexpr unsigned kPlainFlags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
  CUcontext context = size >= kLeastSize ? CurrentContext() : nullptr;
  if (context == nullptr || pointer == nullptr || (flags & ~kPlainFlags) != 0 ||
      IsAnyCaptureOpen() || !IsPlentyFree(size))
    return false;
  const NoCancel no_cancel;
  void* start = MapSharedHugePages(size);
  if (start == nullptr) return false;
  if (!below(driver::cuMemHostRegister, start, size,
             CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)
           .ok()) {
    munmap(start, size);
    return false;
  }
  Blocks::Get().Add(start, {size, flags, ContextId(context)});
  ++counters[mycudartAllocationsPinned];
  *pointer = start;
  return true;
}

CUresult Free(const auto& call, void* pointer) {
  const auto block = Blocks::Get().Find(pointer);
  if (!block) return call();
  if (block->first != Address(pointer)) return CUDA_ERROR_INVALID_VALUE;
  const Status status = below(driver::cuMemHostUnregister, pointer);
  if (status.ok())
    Blocks::Get().UnmapIf([=](uint64_t start, const Block&) { return start == Address(pointer); });
  return status.result();
}

void ForgetContext(uint64_t id) {
  Blocks::Get().UnmapIf([=](uint64_t, const Block& block) { return block.context_id == id; });
}

}  // namespace

void Start() {
  // Without the shim, a library could free such memory past us.
  if (!settings::kFast.IsOn() || !SeesAllCalls() || !CanAllDevicesUseHostPointers()) return;
  StartHelpers(std::min(AllowedCpus() - 1, kMostHelpers));
  Wrap<kLayer>(driver::cuMemHostAlloc, [](auto next, void** pointer, size_t size, unsigned flags) {
    return Allocate(pointer, size, flags) ? CUDA_SUCCESS : next(pointer, size, flags);
  });
  Wrap<kLayer>(driver::cuMemAllocHost, [](auto next, void** pointer, size_t size) {
    return Allocate(pointer, size, 0) ? CUDA_SUCCESS : next(pointer, size);
  });
  Wrap<kLayer>(driver::cuMemFreeHost, [](auto next, void* pointer) {
    return Free([=] { return next(pointer); }, pointer);
  });

  // These would show that it is only registered.
  Wrap<kLayer>(driver::cuMemHostGetFlags, [](auto next, unsigned* flags, void* pointer) {
    const CUresult result = next(flags, pointer);
    const auto block = Blocks::Get().Find(pointer);
    if (result == CUDA_SUCCESS && block) *flags = block->second.flags | CU_MEMHOSTALLOC_DEVICEMAP;
    return result;
  });
  constexpr auto kRefuse = [](auto next, void* pointer, auto... rest) {
    return Blocks::Get().Find(pointer) ? CUDA_ERROR_INVALID_VALUE : next(pointer, rest...);
  };
  WrapEach<kLayer>(kRefuse, driver::cuMemHostRegister, driver::cuMemHostUnregister);
  Wrap<kLayer>(driver::cuCtxDestroy, [](auto next, CUcontext context) {
    const uint64_t id = ContextId(context);
    const CUresult result = next(context);
    if (result == CUDA_SUCCESS) ForgetContext(id);
    return result;
  });
  WrapPrimaryContextEnds<kLayer>([](auto next, CUdevice device) {
    const uint64_t id = PrimaryContextId(device);
    const CUresult result = next(device);
    if (PrimaryContextId(device) != id) ForgetContext(id);
    return result;
  });
}

}  // namespace mycudart::layers::pinning
