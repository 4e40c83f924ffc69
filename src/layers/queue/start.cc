#include "layers/queue/start.h"

#include <memory>

#include "base/guarded.h"
#include "base/number_setting.h"
#include "dl/driver_users.h"
#include "dl/loaded_object.h"
#include "layers/code.h"
#include "layers/counters.h"
#include "layers/queue/wrappers.h"

namespace mycudart::layers::queue {
namespace {

constinit std::atomic<bool> forbidden{false};

bool IsForced() { return EqualsIgnoreCase(settings::kBatch.Value(), "force"); }
bool IsBatchRequested() { return settings::kBatch.IsOn() || IsForced(); }

void PrintSummary() {
  if (settings::kFast.IsOn()) return TheQueue().stats().Print();
  Log(LogLevel::kInfo, Concat(counters[mycudartLaunchesHeld].load(), " launches were held, and ",
                              counters[mycudartLaunchesReplayed].load(), " of them ran in graphs"));
}

// Threads that arrive together each do the work, and share the first one's queue.
Queue& MakeQueue() {
  if (Queue* queue = the_queue) return *queue;
  Queue::Options options;
  options.worker.uses_graphs = !settings::kBatch.IsOff();
  if (const std::optional<int> wait = ReadNumber(settings::kBatchWait))
    options.worker.hold = std::chrono::microseconds(*wait);
  // Graphs pay without a second CPU, so whoever asks for batching gets the queue in any case.
  options.needs_spare_cpu = settings::kFast.IsOn() && !IsBatchRequested() && !options.worker.hold;
  auto queue = std::make_unique<Queue>(options);
  if (Queue* first = nullptr; !the_queue.compare_exchange_strong(first, queue.get())) return *first;
  // This comes after the driver's own exit handler, and so runs before it.
  std::atexit([] {
    if (IsForkedChild()) return;  // Which has no worker, and may have inherited the lock.
    Guarded([] { TheQueue().StopAtExit(); });
    Guarded(PrintSummary);
  });
  return *queue.release();
}

void WaitAtBarrier(const driver::Arrival& call) {
  TheQueue().CountChange();
  if (call.traits.Is(driver::Kind::kEventNode)) NoteEventsInGraphs();
  // A copy may turn out to be between devices.
  const bool may_cross =
      DeviceCount() > 1 && call.stream && IsDefaultStream(*call.stream) && call.traits.IsCopy();
  const bool needs_all = call.traits.follows == driver::Follows::kEverything || may_cross;
  TheQueue().WaitFor({call.function, needs_all ? Wait::kAll : Wait::kInOrder, call.stream});
}

// To be finished before any call is queued.
void WrapCalls() {
  static constinit std::atomic<bool> wrapped{false};
  if (wrapped) return;
  driver::barrier = [](const driver::Arrival& call) {
    if (!is_worker) Guarded([&] { WaitAtBarrier(call); });
  };
  WrapStreams();
  WrapEvents();
  WrapCopies();
  WrapQuestions();
  WrapLaunches();
  WrapContexts();
  WatchCode();
  wrapped = true;
}

bool IsShimLoaded() {
  const auto is_shim = [](const dl_phdr_info& object) {
    return std::string_view(object.dlpi_name).ends_with("libmycudart_shim.so");
  };
  return FindObject(is_shim).has_value();
}

std::string WhyOthersForbidIt() {
  const std::string user = SeesAllCalls() || IsForced() ? "" : FindOtherDriverUser();
  if (user.empty()) return {};
  return Concat(user, ", and so could call the driver ahead of queued launches",
                user.ends_with(" dlopen") || user.ends_with(" dlsym")
                    ? " (as do cuBLAS, any static runtime, and Thrust and CUB unless built with "
                      "-DNVTX_DISABLE)"
                    : "",
                IsShimLoaded() ? ". The shim would see all calls, but only forwards here"
                               : ". Use `mycudart run`, whose shim sees all calls");
}

void ComplainOfValues() {
  static constinit std::atomic<bool> said{false};  // Threads may start the layers together.
  if (said.exchange(true)) return;
  for (const Setting* setting : {&settings::kFast, &settings::kBatch}) {
    const bool is_valid = setting->Value().empty() || setting->IsOn() || setting->IsOff() ||
                          (setting == &settings::kBatch && IsForced());
    if (!is_valid) Log(LogLevel::kError, setting->Complaint());
  }
}

void SayOff(std::string_view why) {
  static constinit std::atomic<bool> said{false};
  if (!IsRequested() || said.exchange(true)) return;
  Log(LogLevel::kError,
      Concat(settings::kFast.IsOn() ? "--fast" : "batching", " is off, because ", why));
}

}  // namespace

bool IsRequested() { return settings::kFast.IsOn() || IsBatchRequested(); }

void Start() {
  ComplainOfValues();
  if (forbidden || !IsRequested()) return;
  if (const std::string why = WhyOthersForbidIt(); !why.empty()) return SayOff(why);
  Queue& queue = MakeQueue();
  WrapCalls();
  if (!forbidden) queue.TakeAllStreams();
}

void Forbid(std::string_view why) {
  forbidden = true;
  if (Queue* queue = the_queue; queue != nullptr && !IsForkedChild()) queue->Stop();
  SayOff(why);
}

Status BeginScope(CUstream stream) {
  Queue& queue = MakeQueue();
  if (!forbidden && !settings::kBatch.IsOff()) WrapCalls();
  queue.BeginScope(stream);
  return cudaSuccess;
}

Status EndScope(CUstream stream) {
  Queue* queue = the_queue;
  if (queue == nullptr || !queue->EndScope(stream)) return cudaErrorIllegalState;
  queue->WaitFor({"mycudartBatchEnd", Wait::kAll});
  return WithQueuedFailure(CUDA_SUCCESS);
}

}  // namespace mycudart::layers::queue
