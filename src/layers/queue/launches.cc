// Launches, and the calls that change kernels.
#include "base/guarded.h"
#include "layers/counters.h"
#include "layers/kernels.h"
#include "layers/queue/accepted.h"
#include "layers/queue/wrappers.h"

namespace mycudart::layers::queue {
namespace {

// Guarded by the queue's lock.
AcceptedLaunches& Accepted() {
  static auto* const accepted = new AcceptedLaunches;
  return *accepted;
}

Admission AddLaunch(const Request& request, const Target& target) {
  return TheQueue().Add(target, [&](Command& command, Position position) {
    const AcceptedLaunches::Entry* entry = Accepted().Find(request, target);
    if (entry == nullptr || !entry->Accepts(request.shape)) return Admission::kNew;
    if (!request.CopyArguments(entry->kernel, command.bytes)) return Admission::kUnsuited;
    command.kernel = &entry->kernel;
    command.shape = request.shape;
    entry->namesakes->last = position;
    counters[mycudartLaunchesHeld].fetch_add(1, std::memory_order_relaxed);
    return Admission::kQueued;
  });
}

// Takes note of a launch that the driver has accepted. `changes` is from before it.
void Accept(const Request& request, const Target& target, uint64_t changes) {
  Queue& queue = TheQueue();
  std::optional<AcceptedLaunches::Entry> inspected;
  if (!queue.Locked([&] { return Accepted().Find(request, target) != nullptr; }))
    inspected = AcceptedLaunches::Inspect(request, target);
  queue.Locked([&] {
    if (queue.changes() != changes || queue.is_closed()) return;
    AcceptedLaunches::Entry* entry = Accepted().Find(request, target);
    if (entry == nullptr && inspected)
      entry = Accepted().Insert(request.handle, std::move(*inspected));
    if (entry != nullptr) AcceptedLaunches::AddShape(*entry, request.shape);
  });
}

CUresult LaunchKernel(const KernelLaunch& launch) {
  const LaunchWrapper next = LauncherBelow(kQueueLayer);
  Queue& queue = TheQueue();
  queue.CountLaunch();
  Target target;
  Admission admission = queue.Admit(launch.stream, &target);
  if (admission != Admission::kQueued && queue.empty()) {
    queue.stats().CountPassed(admission);
    return next(launch);
  }
  const std::optional<Request> request = Request::From(launch);
  if (admission == Admission::kQueued)
    admission = request ? AddLaunch(*request, target) : Admission::kUnsuited;
  if (admission == Admission::kQueued) return CUDA_SUCCESS;

  queue.stats().CountPassed(admission);
  queue.WaitFor({"launches that were not queued", Wait::kInOrder, launch.stream,
                 request ? 0 : LastUseOfEventsIn(launch.config)});
  const uint64_t changes = queue.changes();
  const CUresult result = next(launch);
  if (result == CUDA_SUCCESS && admission == Admission::kNew)
    Guarded([&] { Accept(*request, target, changes); });
  return result;
}

// Libraries set the same value before each launch. Only a new one has to wait for the queue.
CUresult SetAttribute(const auto& call, const char* function, CUfunction handle, int attribute,
                      CUdevice device, int value) {
  Queue& queue = TheQueue();
  auto& values = Accepted().attribute_values;
  const std::tuple<const void*, int, CUdevice> key(handle, attribute, device);
  const bool is_same = queue.Locked([&] {
    const auto found = values.find(key);
    return found != values.end() && found->second == value;
  });
  // The call takes a lock in the driver, which a busy worker would keep it waiting for.
  if (is_same) return queue.empty() ? call() : CUDA_SUCCESS;

  const Queue::Closed closed(queue);
  const KernelRecord* kernel = FindKernelRecord(handle);
  const char* name = kernel != nullptr ? kernel->name.load() : nullptr;
  const Position last = queue.Locked([&] { return Accepted().NamesakesOf(name).last; });
  if (!queue.WaitFor({function, name != nullptr ? Wait::kInOrder : Wait::kAll, {}, last}))
    return call();
  queue.Locked([&] {
    values.erase(key);
    ++Accepted().NamesakesOf(name).changes;
  });
  const CUresult result = call();
  // Without the shim, the program can change the value past us.
  if (result == CUDA_SUCCESS && SeesAllCalls()) {
    Guarded([&] {
      queue.Locked([&] {
        if (closed.WasAlone()) values[key] = value;
      });
    });
  }
  return result;
}

}  // namespace

CUresult ForgetAndCall(absl::FunctionRef<CUresult()> call, const char* function) {
  Queue& queue = TheQueue();
  const Queue::Closed closed(queue);
  if (queue.WaitFor({function, Wait::kAll})) {
    queue.Locked([&] {
      Accepted().Clear();
      ForgetLoadedKernels();
      queue.ForgetAll();
    });
  }
  return call();
}

CUresult WithQueuedFailure(CUresult result) {
  Worker& worker = TheQueue().worker();
  if (result != CUDA_SUCCESS || !worker.has_failure()) return result;
  // The same launch is then left to fail at its own call.
  return ForgetAndCall([&] { return worker.TakeFailure().result(); }, "a failure");
}

void WrapLaunches() {
  Accepted();
  // A graph keeps the stack limit that it was made under, and a launch may run out of memory once a
  // lower limit has given its stack back.
  Wrap<kQueueLayer>(driver::cuCtxSetLimit, [](auto next, CUlimit limit, size_t value) {
    return ForgetAndCall([=] { return next(limit, value); }, "cuCtxSetLimit");
  });
  Wrap<kQueueLayer>(driver::cuFuncSetAttribute, [](auto next, CUfunction function,
                                                   CUfunction_attribute attribute, int value) {
    return SetAttribute([=] { return next(function, attribute, value); }, "cuFuncSetAttribute",
                        function, attribute, /*device=*/-1, value);
  });
  Wrap<kQueueLayer>(driver::cuKernelSetAttribute, [](auto next, CUfunction_attribute attribute,
                                                     int value, CUkernel kernel, CUdevice device) {
    return SetAttribute([=] { return next(attribute, value, kernel, device); },
                        "cuKernelSetAttribute", reinterpret_cast<CUfunction>(kernel), attribute,
                        device, value);
  });
  WrapKernelLaunches(kQueueLayer, LaunchKernel);
}

}  // namespace mycudart::layers::queue
