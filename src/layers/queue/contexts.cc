// The calls that concern a whole context.
#include "base/lazy_array.h"
#include "layers/memory.h"
#include "layers/queue/start.h"
#include "layers/queue/wrappers.h"

namespace mycudart::layers::queue {
namespace {

// Of an active context: its flags, and above them 1 more than the queue's count of changes then.
constinit LazyArray<std::atomic<uint64_t>> states;  // By device.
constexpr int kFlagBits = 16;

// PyTorch asks twice in each operation whether the primary context is active. The driver's answer
// shares a lock with launches, and so takes three times as long while the worker makes those.
CUresult GetState(auto next, CUdevice device, unsigned* flags, int* active) {
  if (device < 0 || device >= DeviceCount() || flags == nullptr || active == nullptr)
    return next(device, flags, active);
  std::atomic<uint64_t>& state = states.Get()[device];
  const uint64_t stamp = TheQueue().changes() + 1;
  if (const uint64_t known = state; known >> kFlagBits == stamp) {
    *flags = known % (1 << kFlagBits);
    *active = 1;
    return CUDA_SUCCESS;
  }
  const CUresult result = next(device, flags, active);
  if (result == CUDA_SUCCESS && *active != 0 && *flags >> kFlagBits == 0)
    state = stamp << kFlagBits | *flags;
  return result;
}

// Only the release of the last retain ends a primary context. Retains from before the layer started
// are missed, which errs on the safe side.
constinit LazyArray<std::atomic<int>> retains;  // By device.

bool TakeSpareRetain(CUdevice device) {
  if (!SeesAllCalls() || device < 0 || device >= DeviceCount()) return false;
  std::atomic<int>& count = retains.Get()[device];
  int seen = count;
  while (seen > 0 && !count.compare_exchange_weak(seen, seen - 1)) {
  }
  return seen > 1;
}

void WrapEnds() {
  retains.GetOrCreate(DeviceCount());
  constexpr auto kEnd = [](auto next, auto what) {
    return ForgetAndCall([=] { return next(what); }, "unloads");
  };
  WrapEach<kQueueLayer>(kEnd, driver::cuModuleUnload, driver::cuLibraryUnload, driver::cuCtxDestroy,
                        driver::cuDevicePrimaryCtxReset_v1, driver::cuDevicePrimaryCtxReset);
  constexpr auto kRelease = [](auto next, CUdevice device) {
    if (TakeSpareRetain(device)) return next(device);
    return ForgetAndCall([=] { return next(device); }, "unloads");
  };
  WrapEach<kQueueLayer>(kRelease, driver::cuDevicePrimaryCtxRelease_v1,
                        driver::cuDevicePrimaryCtxRelease);
  Wrap<kQueueLayer>(driver::cuDevicePrimaryCtxRetain,
                    [](auto next, CUcontext* context, CUdevice device) {
                      const CUresult result = next(context, device);
                      if (result == CUDA_SUCCESS) ++retains.Get()[device];
                      return result;
                    });
}

constinit std::atomic<bool> has_peers{false};

// These wait for all the work of one device. Its peers may be using its memory too.
void WrapDeviceWaits() {
  constexpr auto kSynchronize = [](auto next, auto... context) {
    const bool is_current = ((context == nullptr || context == CurrentContext()) && ...);
    WaitForDevice("cuCtxSynchronize", is_current ? DeviceOf(nullptr) : -1);
    return WithQueuedFailure(next(context...));
  };
  WrapEach<kQueueLayer>(kSynchronize, driver::cuCtxSynchronize, driver::cuCtxSynchronize_v2);
  constexpr auto kLoad = [](auto next, auto... args) {
    WaitForDevice("cuModuleLoad", DeviceOf(nullptr));
    return next(args...);
  };
  WrapEach<kQueueLayer>(kLoad, driver::cuModuleLoad, driver::cuModuleLoadData,
                        driver::cuModuleLoadDataEx, driver::cuModuleLoadFatBinary);
  Wrap<kQueueLayer>(driver::cuCtxEnablePeerAccess, [](auto next, CUcontext peer, unsigned flags) {
    has_peers = true;
    TheQueue().WaitFor({"cuCtxEnablePeerAccess", Wait::kInOrder});
    return next(peer, flags);
  });
  Wrap<kQueueLayer>(driver::cuMemFree, [](auto next, CUdeviceptr address) {
    if (TheQueue().empty() || address == 0) return next(address);
    const Memory memory(Pointer(address));
    const bool is_private = IsRequested() && SeesAllCalls() && !has_peers && memory.IsOnDevice() &&
                            !memory.IsManaged() && memory.device() == DeviceOf(nullptr);
    WaitForDevice("cuMemFree", is_private ? memory.device() : -1);
    return next(address);
  });
}

}  // namespace

void WrapContexts() {
  WrapDeviceWaits();
  WrapEnds();
  if (!SeesAllCalls()) return;
  states.GetOrCreate(DeviceCount());
  // These change answers that are remembered: the state, and a kernel's occupancy.
  constexpr auto kSet = [](auto next, auto... args) {
    const Queue::Closed closed(TheQueue());
    TheQueue().WaitFor({"changes of flags and cache preferences", Wait::kInOrder});
    return next(args...);
  };
  WrapEach<kQueueLayer>(kSet, driver::cuCtxSetFlags, driver::cuDevicePrimaryCtxSetFlags,
                        driver::cuCtxSetCacheConfig, driver::cuFuncSetCacheConfig,
                        driver::cuKernelSetCacheConfig);
  Wrap<kQueueLayer>(driver::cuDevicePrimaryCtxGetState,
                    [](auto... args) { return GetState(args...); });
}

}  // namespace mycudart::layers::queue
