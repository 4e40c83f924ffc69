// Host functions and callbacks. Under the shim each runs inside a function of ours, so that the
// journal can say which one a stream is in.
#include <memory>
#include <unordered_map>

#include "base/guarded.h"
#include "base/mutex.h"
#include "layers/captures.h"
#include "layers/families.h"
#include "layers/tracker/calls.h"
#include "layers/tracker/site.h"
#include "layers/tracker/streams.h"
#include "layers/tracker/wrappers.h"
#include "symbols/native_frames.h"

namespace mycudart::layers::tracker {
namespace {

constinit std::atomic<uint64_t> host_functions_numbered{0};

journal::Text NameFunction(const void* function) {
  static constinit Mutex mutex;
  static auto* const names = new std::unordered_map<const void*, journal::Text>;
  std::unique_lock lock(mutex);
  if (const auto known = names->find(function); known != names->end()) return known->second;
  lock.unlock();  // Before the dynamic linker's.
  const journal::Text name = KeepText(symbols::SiteOf({"", {symbols::FrameAt(function)}, {}}));
  lock.lock();
  return (*names)[function] = name;
}

// One that the driver has yet to call. `Args` come before the program's own pointer.
template <typename... Args>
struct Queued {
  static void Run(Args... args, void* self) {
    const std::unique_ptr<Queued> queued(static_cast<Queued*>(self));
    journal::Stream::Running& running = queued->stream->running;
    journal::Overwrite(running, queued->entry);
    Put(running.start, trace::Now());
    queued->function(args..., queued->data);
    Put(running.start, 0);
  }

  void (*function)(Args..., void*);
  void* data;
  journal::Stream* stream;
  journal::Stream::Running entry;
};

// `launch` takes a function and its pointer.
template <typename Function>
CUresult LaunchHostFunction(const auto& launch, CUstream handle, Function function, void* data) {
  using Record =
      std::conditional_t<std::is_same_v<Function, CUhostFn>, Queued<>, Queued<CUstream, CUresult>>;
  const uint64_t number = ++host_functions_numbered;
  this_call = {.stream = handle, .host_function = number};
  // A graph has to get the program's own function.
  if (function == nullptr || IsCaptureSeen(handle)) return launch(function, data);
  const StreamRecord& stream = UseStream(handle);
  CUresult result = CUDA_SUCCESS;
  if (SeesAllCalls() && stream.index() != 0) {
    const journal::Text name = NameFunction(reinterpret_cast<const void*>(function));
    auto* queued =
        new Record{function, data, &stream.entry(), {0, number, Tick(), name, FindSite()}};
    result = launch(Record::Run, queued);
    if (result != CUDA_SUCCESS) delete queued;
  } else {
    result = launch(function, data);
  }
  if (result == CUDA_SUCCESS) AddHostFunction(stream, number);
  return result;
}

}  // namespace

void TrackHostFunctions() {
  constexpr auto kLaunch = [](auto next, auto meant, CUstream stream, auto function, void* data,
                              auto... flags) {
    const auto launch = [=](decltype(function) called, void* with) {
      return next(stream, called, with, flags...);
    };
    return LaunchHostFunction(launch, meant(stream), function, data);
  };
  WrapTwins<kLayer>(driver::cuLaunchHostFunc_v2, driver::cuLaunchHostFunc_v2_ptsz, kLaunch);
  WrapTwins<kLayer>(driver::cuLaunchHostFunc, driver::cuLaunchHostFunc_ptsz, kLaunch);
  WrapTwins<kLayer>(driver::cuStreamAddCallback, driver::cuStreamAddCallback_ptsz, kLaunch);
}

}  // namespace mycudart::layers::tracker
