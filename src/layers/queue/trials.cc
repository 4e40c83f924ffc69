#include "layers/queue/trials.h"

#include <algorithm>
#include <cmath>

namespace mycudart::layers::queue {
namespace {

// Stretches differ in length, so that they do not fall in step with the program's loop.
constexpr int64_t kShortestStretch = 96;
constexpr int64_t kLongestStretch = 160;
constexpr double kUsualStretch = 128;

// A pair adds the logarithm of its ratio to the score, but no more than this, since the program may
// have paused in one stretch. So three clear pairs decide a trial, and a close one takes longer.
constexpr double kMostFromPair = 0.25;
constexpr double kDecisiveScore = 0.6;
constexpr int kMostStretches = 64;

// Trials are to cost at most one part in this many.
constexpr double kRestForEachLoss = 200;
constexpr int64_t kShortestRest = 2048;
constexpr int64_t kLongestRest = 1 << 17;

}  // namespace

void Trials::EndStretch(const Progress& progress) {
  const auto submitted = static_cast<int64_t>(length_ - left_ + start_.pending - progress.pending);
  const double pace =
      static_cast<double>(std::max<int64_t>((progress.now - start_.now).count(), 1)) /
      static_cast<double>(std::max<int64_t>(submitted, 1));
  if (subject_ == kNothing) {
    Rest(pace, progress);
  } else {
    Try(pace, /*is_fair=*/progress.graphs_built == start_.graphs_built);
  }
  if (subject_ != kNothing) replayed_before_rest_ = progress.replayed;
  start_ = progress;
  left_ = length_ = subject_ == kNothing
                        ? kRestingStretch
                        : std::uniform_int_distribution(kShortestStretch, kLongestStretch)(random_);
}

void Trials::Rest(double pace, const Progress& progress) {
  constexpr int kOddStretchesOfANewPace = 6;
  if (rest_left_ <= length_) {
    // While the queue gets no calls, a trial would measure only noise.
    if (queues() && progress.queued == start_.queued) return;
    const bool graphs_matter = !uses_graphs() || progress.replayed != replayed_before_rest_;
    return Begin(queues() && graphs_matter ? kGraphs : kQueue);
  }
  rest_left_ -= length_;
  if (usual_pace_ == 0) usual_pace_ = pace;
  odd_stretches_ = pace > 2 * usual_pace_   ? std::max(odd_stretches_, 0) + 1
                   : 2 * pace < usual_pace_ ? std::min(odd_stretches_, 0) - 1
                                            : 0;
  if (std::abs(odd_stretches_) < kOddStretchesOfANewPace) return;
  // Soon after a trial, it is only that the first stretch was not a usual one.
  if (rest_ - rest_left_ >= kShortestRest) rest_left_ = 0;
  usual_pace_ = pace;
  odd_stretches_ = 0;
}

void Trials::Begin(Subject subject) {
  subject_ = subject;
  was_on_ = is_on_[subject];
  stretches_ = 0;
  score_ = 0;
}

// A stretch in which a graph was built says nothing of those to come.
void Trials::Try(double pace, bool is_fair) {
  std::atomic<bool>& is_on = is_on_[subject_];
  if (++stretches_ % 2 != 0) {
    first_pace_ = is_fair ? pace : 0;
    is_on = !is_on;
    return;
  }
  if (is_fair && first_pace_ != 0) {
    const double gain = std::log(is_on ? first_pace_ / pace : pace / first_pace_);
    score_ += std::clamp(gain, -kMostFromPair, kMostFromPair);
    loss_ += kUsualStretch * std::clamp(gain, -1.0, 1.0) * (was_on_ ? 1 : -1);
  }
  // The next pair begins as this one has ended, so that a drift favours neither way.
  if (std::abs(score_) >= kDecisiveScore || stretches_ == kMostStretches) Decide();
}

void Trials::Decide() {
  const bool is_on = score_ == 0 ? was_on_ : score_ > 0;
  is_on_[subject_] = is_on;
  has_changed_ |= is_on != was_on_;
  if (subject_ == kGraphs) return Begin(kQueue);
  // What has lost without graphs may win with them, in another part of the program.
  if (!is_on) is_on_[kGraphs] = true;

  // A new choice may be a mistake, and so is soon looked at again.
  const int64_t longest = has_changed_ ? 2 * kShortestRest : std::min(8 * rest_, kLongestRest);
  const auto wanted = static_cast<int64_t>(kRestForEachLoss * std::abs(loss_));
  rest_left_ = rest_ = std::clamp(wanted, kShortestRest, std::max(longest, kShortestRest));
  subject_ = kNothing;
  has_changed_ = false;
  loss_ = usual_pace_ = 0;
  odd_stretches_ = 0;
}

}  // namespace mycudart::layers::queue
