#include "layers/cache/cache.h"

#include <memory>

#include "base/guarded.h"
#include "base/settings.h"
#include "layers/cache/store.h"
#include "layers/families.h"
#include "layers/launch.h"
#include "layers/memory.h"

namespace mycudart::layers::cache {
namespace {

constinit std::atomic<Store*> the_store{nullptr};  // Never destroyed.
Store& TheStore() { return *the_store.load(std::memory_order_acquire); }

// A sixteenth of the smallest GPU, and at most 2 GiB.
size_t MostBytes() {
  size_t most = size_t{2} << 30;
  for (int device = 0; device < DeviceCount(); ++device) {
    size_t total = 0;
    driver::cuDeviceTotalMem(&total, device).IgnoreError();
    most = std::min(most, total / 16);
  }
  return most;
}

// `needed` is the least that the call needs, if that is known.
CUresult GiveWay(const auto& call, size_t needed = 0) {
  const uint64_t releases = TheStore().releases();
  const CUresult result = call();
  if (result != CUDA_ERROR_OUT_OF_MEMORY) [[likely]]
    return result;
  Guarded([&] { TheStore().ReleaseAll(needed); });
  return TheStore().releases() != releases ? call() : result;
}

// Its stacks may need memory.
CUresult LaunchKernel(const KernelLaunch& launch) {
  TheStore().NoteWork();
  return GiveWay([&] { return LauncherBelow(kCacheLayer)(launch); });
}

void WrapAllocations() {
  Wrap<kCacheLayer>(driver::cuMemAlloc, [](auto next, CUdeviceptr* address, size_t size) {
    if (const CUdeviceptr kept = address != nullptr ? TheStore().Reuse(size) : 0) {
      *address = kept;
      return CUDA_SUCCESS;
    }
    const CUresult result = GiveWay([=] { return next(address, size); }, size);
    if (result == CUDA_SUCCESS && address != nullptr)
      Guarded([=] { TheStore().NoteAllocation(*address, size); });
    return result;
  });
  Wrap<kCacheLayer>(driver::cuMemFree, [](auto next, CUdeviceptr address) {
    bool is_kept = false;
    Guarded([&] { is_kept = TheStore().Keep(address); });
    return is_kept ? CUDA_SUCCESS : next(address);
  });
  // It takes memory from cuMemAlloc too.
  constexpr auto kFreeAsync = [](auto next, CUdeviceptr address, CUstream stream) {
    TheStore().Disown(address);
    TheStore().ReleaseBlockAt(address);
    return next(address, stream);
  };
  WrapEach<kCacheLayer>(kFreeAsync, driver::cuMemFreeAsync_ptsz, driver::cuMemFreeAsync);
}

void WrapWhatNeedsMemory() {
  WrapEach<kCacheLayer>(
      [](auto next, auto... args) { return GiveWay([=] { return next(args...); }); },
      driver::cuArray3DCreate, driver::cuArrayCreate, driver::cuFuncLoad,
      driver::cuGraphInstantiate_v2, driver::cuGraphUpload_ptsz, driver::cuGraphUpload,
      driver::cuLibraryGetGlobal, driver::cuLibraryGetModule, driver::cuLibraryLoadFromFile,
      driver::cuModuleLoadFatBinary, driver::cuCtxSetLimit, driver::cuDevicePrimaryCtxRetain,
      driver::cuGraphInstantiateWithFlags, driver::cuGraphInstantiateWithParams_ptsz,
      driver::cuGraphInstantiateWithParams, driver::cuKernelGetFunction, driver::cuLibraryLoadData,
      driver::cuMemAllocAsync_ptsz, driver::cuMemAllocAsync, driver::cuMemAllocFromPoolAsync_ptsz,
      driver::cuMemAllocFromPoolAsync, driver::cuMemAllocPitch, driver::cuMemCreate,
      driver::cuMipmappedArrayCreate, driver::cuModuleGetFunction, driver::cuModuleLoad,
      driver::cuModuleLoadData, driver::cuModuleLoadDataEx);
  WrapKernelLaunches(kCacheLayer, LaunchKernel);
  WrapGraphLaunches<kCacheLayer>([](const auto& call, CUgraphExec, CUstream) {
    TheStore().NoteWork();
    return GiveWay(call);
  });
  WrapCaptureBeginnings<kCacheLayer>(
      [](const auto& call, CUstream) { return TheStore().BeginCapture(call); });
  Wrap<kCacheLayer>(driver::cuMemGetInfo, [](auto next, size_t* free, size_t* total) {
    size_t kept = 0;
    Guarded([&] { kept = TheStore().ReleaseIfIdle(); });
    const CUresult result = next(free, total);
    if (result == CUDA_SUCCESS && free != nullptr) *free += kept;
    return result;
  });
}

// Work in another process or on another device may still use a block after our wait.
void WrapSharing() {
  Wrap<kCacheLayer>(driver::cuIpcGetMemHandle,
                    [](auto next, CUipcMemHandle* handle, CUdeviceptr address) {
                      const Memory memory(Pointer(address));
                      TheStore().ReleaseBlockAt(address);
                      TheStore().Disown(address - memory.offset());
                      return next(handle, address);
                    });
  Wrap<kCacheLayer>(driver::cuCtxEnablePeerAccess, [](auto next, auto... args) {
    TheStore().Close();
    return next(args...);
  });
}

}  // namespace

void Start() {
  // Without the shim, a library could free memory past us. And `mycudart debug` is there to show a
  // use after free.
  if (!settings::kFast.IsOn() || !SeesAllCalls() || !settings::kDebugFolder.Value().empty()) return;
  auto store = std::make_unique<Store>(MostBytes());
  if (Store* none = nullptr; the_store.compare_exchange_strong(none, store.get())) {
    std::ignore = store.release();
    std::atexit([] {
      if (!IsForkedChild()) TheStore().StopAtExit();
    });
  }
  WrapAllocations();
  WrapWhatNeedsMemory();
  WrapSharing();
  WrapPrimaryContextEnds<kCacheLayer>([](auto next, CUdevice device) {
    return TheStore().EndContext(device, [=] { return next(device); });
  });
}

}  // namespace mycudart::layers::cache
