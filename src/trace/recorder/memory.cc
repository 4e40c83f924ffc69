#include "trace/recorder/memory.h"

#include <unordered_map>

#include "trace/recorder/cupti.h"
#include "trace/recorder/recorder.h"
#include "trace/recorder/sites.h"

namespace mycudart::recorder {
namespace {

// Tensors come as often as launches, so those from outside the window wait here. They are recorded
// if they live to see it open, or to see the process take more memory.
class WaitingTensors {
 public:
  static WaitingTensors& Get() {
    static auto* const tensors = new WaitingTensors;
    return *tensors;
  }

  // False if it has to be recorded now.
  bool Take(const trace::Tensor& tensor) {
    const std::scoped_lock lock(mutex_);
    if (tensor.size == 0) return by_address_.erase(tensor.address) != 0;
    by_address_[tensor.address] = tensor;
    return true;
  }

  void Record(uint64_t clock) {
    const std::scoped_lock lock(mutex_);
    if (by_address_.empty()) return;
    for (const auto& [address, tensor] : by_address_) Recorder::Get()->Write(clock, tensor);
    by_address_ = {};
  }

 private:
  Mutex mutex_;
  std::unordered_map<uint64_t, trace::Tensor> by_address_;
};

}  // namespace

// Also outside the window, since the memory may be used inside it.
void RecordAllocation(trace::Allocation allocation) {
  Recorder& recorder = *Recorder::Get();
  const uint64_t now = trace::Now();
  if (!recorder.settings().output.empty())
    allocation.site = RecordSite(now, symbols::Depth::kNativeToo);
  WaitingTensors::Get().Record(now);
  recorder.Write(now, allocation);
  if ((allocation.flags & trace::Allocation::kManaged) != 0) WatchPageFaults();
}

void RecordTensor(uint64_t address, uint64_t size) {
  Recorder& recorder = *Recorder::Get();
  const uint64_t now = trace::Now();
  const trace::Tensor tensor{address, size,
                             size != 0 ? RecordSite(now, symbols::Depth::kPython) : 0};
  if (!recorder.settings().view.window.IsWhole()) {
    if (recorder.IsInWindow(now)) {
      WaitingTensors::Get().Record(now);
    } else if (WaitingTensors::Get().Take(tensor)) {
      return;
    }
  }
  recorder.Write(now, tensor);
}

}  // namespace mycudart::recorder
