#include "layers/queue/worker.h"

#include "base/guarded.h"
#include "base/helper_thread.h"
#include "base/log.h"
#include "base/text.h"
#include "base/wait.h"
#include "driver/streams.h"
#include "layers/counters.h"
#include "symbols/kernel_name.h"

namespace mycudart::layers::queue {

void Worker::Start() {
  if (thread_.joinable()) return;
  thread_ = StartHelperThread([this] {
    Run();
    has_ended_ = true;
  });
}

void Worker::StopBy(Clock::time_point deadline) {
  if (!thread_.joinable()) return;
  stopping_ = true;
  ring_.Wake();
  WaitUntil([&] { return has_ended_ || Clock::now() > deadline; });
  if (has_ended_) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void Worker::Stop() {
  stopping_ = true;
  ring_.Wake();
  if (thread_.joinable()) thread_.join();
}

void Worker::Run() {
  is_worker = true;
  pthread_setname_np(pthread_self(), "mycudart-queue");
  const OutsideCaptures outside_captures;
  const auto has_work = [&] { return stopping_ || !ring_.empty(); };
  ring_.Sleep(has_work, Clock::time_point::max());
  std::optional<Clock::time_point> held_until;
  while (!stopping_) {
    const Position added = ring_.added();
    const size_t pending = added - ring_.finished();
    const auto has_news = [&] {
      return ring_.added() != added || stopping_ || (pending != 0 && ring_.IsHurried());
    };
    if (pending == 0) {
      ring_.Idle(has_news, Clock::time_point::max());
      continue;
    }
    const Sequence launches = FirstLaunches(added);
    const bool can_grow = launches.size() == pending && pending < launches_.size();
    if (options_.hold && !held_until) held_until = Clock::now() + *options_.hold;
    if (held_until && can_grow && !ring_.IsHurried() && Clock::now() < *held_until) {
      ring_.Idle(has_news, *held_until);
      continue;
    }
    const size_t count = Submit(ring_[ring_.finished() + 1], launches);
    if (count == pending) held_until.reset();
    ring_.Finish(count);
  }
}

// Those at the head of the ring that one graph could stand for.
Sequence Worker::FirstLaunches(Position added) {
  if (!options_.uses_graphs || !trials_.uses_graphs()) return {};
  size_t count = 0;
  for (Position next = ring_.finished() + 1; next <= added && count < launches_.size(); ++next) {
    Command& command = ring_[next];
    if (command.kernel == nullptr || !command.kernel->suits_graphs) break;
    if (count != 0 && command.target != launches_.front()->target) break;
    launches_[count++] = &command;
  }
  return Sequence(launches_).first(count);
}

// Returns how many commands it has dealt with.
size_t Worker::Submit(Command& first, Sequence launches) {
  if (first.target.context_id != current_.context_id || first.target.context != current_.context) {
    if (const Status status = driver::cuCtxSetCurrent(first.target.context); !status.ok()) {
      Fail(first, status);
      return 1;
    }
    current_ = first.target;
  }
  if (const size_t replayed = graphs_.TryLaunch(launches)) return replayed;
  Status status = cudaSuccess;
  if (first.kernel == nullptr) {
    status = first.run(first.bytes.data());
  } else {
    const CUlaunchConfig config = Unpacker::Config(first);
    const CUDA_KERNEL_NODE_PARAMS node = unpacker_.Node(first);
    status = below(driver::cuLaunchKernelEx, &config, node.func, node.kernelParams, node.extra);
  }
  if (!status.ok()) Fail(first, status);
  return 1;
}

void Worker::Fail(const Command& command, Status status) {
  // A device fault is not lost: every later call reports it.
  if (IsDeviceFault(status) || status == cudaErrorCudartUnloading || has_failure()) return;
  failure_ = status.code();
  Guarded([&] {
    const std::string what =
        command.kernel != nullptr
            ? "launch of " + Printable(symbols::ShortName(command.kernel->name))
            : command.name;
    Log(LogLevel::kError,
        Concat("a queued ", what, " has failed: ", ErrorText(status.code()), " (",
               static_cast<int>(status.code()), "). The next synchronisation returns this error"));
  });
}

}  // namespace mycudart::layers::queue
