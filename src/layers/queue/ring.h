// The commands between the program and the worker. One thread at a time adds them, and the worker
// finishes them in order. Both sides count from the start of the process, so a command's position
// is the value that `finished` has once the driver has been given it.
#pragma once
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "base/cpus.h"
#include "base/futex.h"
#include "base/processor.h"
#include "layers/queue/command.h"

namespace mycudart::layers::queue {

using Clock = std::chrono::steady_clock;
using Position = uint64_t;

class Ring {
 public:
  // As many as the driver's own queue of a stream takes.
  static constexpr size_t kSlots = 1024;

  Position added() const { return added_; }
  Position finished() const { return finished_.load(std::memory_order_acquire); }
  bool empty() const { return finished() == added(); }
  Command& operator[](Position position) { return slots_[position % kSlots]; }

  // For the thread that adds. It fills in the command at next(), and then calls Add.
  Position next() const { return last_added_ + 1; }
  bool IsFull() {
    if (last_added_ - known_finished_ == kSlots) known_finished_ = finished();
    return last_added_ - known_finished_ == kSlots;
  }
  void Add() {
    added_ = ++last_added_;
    Wake();
    // The worker was the last to read these.
    const std::vector<char>& bytes = (*this)[next()].bytes;
    PrepareToWrite(bytes.data(), bytes.size());
    PrepareToWrite(&(*this)[next() + 1], sizeof(Command));
  }

  // For any thread. After Hurry, the worker holds nothing back that has been added so far.
  bool is_asleep() const { return asleep_; }
  void Hurry() {
    const Position now = added();
    Position before = hurried_;
    while (before < now && !hurried_.compare_exchange_weak(before, now)) {
    }
    Wake();
  }
  void Wake() {
    if (asleep_ && woken_.exchange(1) == 0) WakeSleepers(woken_);
  }

  // For the worker.
  bool IsHurried() const { return hurried_ > finished(); }
  void Finish(size_t count) { finished_.store(finished() + count, std::memory_order_release); }

  // Returns once `has_news`, at the deadline, or after a Wake. Waking a thread takes as long as ten
  // launches, so it sleeps only after it has looked for a while.
  void Idle(const auto& has_news, Clock::time_point deadline) {
    constexpr auto kLook = std::chrono::milliseconds(1);
    const Clock::time_point end = std::min(deadline, Clock::now() + kLook);
    do {
      for (int turn = 0; turn < 100; ++turn, Pause()) {
        if (has_news()) return;
      }
      std::this_thread::yield();
    } while (Clock::now() < end);
    NoteHelperCpuTime();
    woken_ = 0;
    Sleep(has_news, deadline);
  }

  // The worker also begins with this.
  void Sleep(const auto& has_news, Clock::time_point deadline) {
    asleep_ = true;
    if (!has_news()) SleepWhile(woken_, 0, deadline - Clock::now());
    asleep_ = false;
  }

 private:
  std::array<Command, kSlots> slots_;

  // What the two sides write is on cache lines of its own.
  alignas(64) Position last_added_ = 0;
  Position known_finished_ = 0;
  alignas(64) std::atomic<Position> added_{0};
  std::atomic<Position> hurried_{0};
  alignas(64) std::atomic<Position> finished_{0};
  alignas(64) std::atomic<bool> asleep_{true};
  Futex woken_{0};
};

}  // namespace mycudart::layers::queue
