// Finds out whether the queue and its graphs make this program faster, by trying it both ways.
//
// A trial alternates between short stretches of launches with and without one of them, until the
// times say which is better. The program then goes on that way, for long enough that what it has
// lost in the trial no longer matters, or until its pace changes.
#pragma once
#include <array>
#include <atomic>
#include <chrono>
#include <random>

namespace mycudart::layers::queue {

class Trials {
 public:
  // As things stand at the end of a stretch.
  struct Progress {
    std::chrono::nanoseconds now{};
    uint64_t queued = 0;   // Calls, since the start.
    uint64_t pending = 0;  // Those that are still in the queue.
    uint64_t replayed = 0;
    uint64_t graphs_built = 0;
  };

  // Any thread may ask these two.
  bool queues() const { return is_on_[kQueue].load(std::memory_order_relaxed); }
  bool uses_graphs() const { return is_on_[kGraphs].load(std::memory_order_relaxed); }

  // True for the one launch that ends a stretch. Its thread has to call EndStretch, and before that
  // to wait for the queue if NeedsEmptyQueue.
  bool CountLaunch() { return left_.fetch_sub(1, std::memory_order_acq_rel) == 1; }
  bool NeedsEmptyQueue() const { return subject_ != kNothing || rest_left_ <= length_; }
  void EndStretch(const Progress& progress);

 private:
  enum Subject : uint8_t { kQueue, kGraphs, kNothing };

  static constexpr int64_t kRestingStretch = 256;

  void Rest(double pace, const Progress& progress);
  void Begin(Subject subject);
  void Try(double pace, bool is_fair);
  void Decide();

  std::array<std::atomic<bool>, 2> is_on_{true, true};
  alignas(64) std::atomic<int64_t> left_{kRestingStretch};

  // The rest belongs to the thread that ends a stretch. A pace is the time for each launch.
  alignas(64) int64_t length_ = kRestingStretch;
  Progress start_;
  std::minstd_rand random_{1};

  Subject subject_ = kNothing;
  bool was_on_ = true;  // Before the trial.
  int stretches_ = 0;
  double first_pace_ = 0;  // Of the pair. 0 if that stretch was not fair.
  double score_ = 0;       // How much longer it took without the subject.
  double loss_ = 0;        // What the trials have cost, in launches.
  bool has_changed_ = false;

  int64_t rest_ = kRestingStretch;
  int64_t rest_left_ = kRestingStretch;
  uint64_t replayed_before_rest_ = 0;
  double usual_pace_ = 0;
  int odd_stretches_ = 0;  // In a row. It is negative if they were quicker than usual.
};

}  // namespace mycudart::layers::queue
