// PyTorch asks twice in each operation whether the primary context is active. The driver's answer
// shares a lock with launches, and so takes three times as long while the worker makes those.
#include "base/lazy_array.h"
#include "layers/queue/wrappers.h"

namespace mycudart::layers::queue {
namespace {

// Of an active context: its flags, and above them 1 more than the queue's count of changes then.
constinit LazyArray<std::atomic<uint64_t>> states;  // By device.
constexpr int kFlagBits = 16;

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

}  // namespace

// Resets and releases count as changes too. See WrapLaunches.
void WrapContexts() {
  if (!SeesAllCalls()) return;
  states.GetOrCreate(DeviceCount());
  constexpr auto kSetFlags = [](auto next, auto... args) {
    const Queue::Closed closed(TheQueue());
    TheQueue().WaitFor({"cuCtxSetFlags", Wait::kInOrder});
    return next(args...);
  };
  Wrap<kQueueLayer>(driver::cuCtxSetFlags, kSetFlags);
  Wrap<kQueueLayer>(driver::cuDevicePrimaryCtxSetFlags, kSetFlags);
  Wrap<kQueueLayer>(driver::cuDevicePrimaryCtxGetState,
                    [](auto... args) { return GetState(args...); });
}

}  // namespace mycudart::layers::queue
