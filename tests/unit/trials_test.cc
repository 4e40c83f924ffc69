// The queue's trials as they are shipped, on programs whose times are made up.
#include "layers/queue/trials.h"

#include <gtest/gtest.h>

namespace mycudart::layers::queue {
namespace {

// Nanoseconds for a launch, each way.
struct Paces {
  double direct;
  double queued;
  double in_graphs;
};

class TriedProgram {
 public:
  // Returns how many times as long that took as the best way would have.
  double Run(Paces paces, int launches) {
    const double start = now_;
    for (int i = 0; i < launches; ++i) {
      if (trials.CountLaunch())
        trials.EndStretch({.now = std::chrono::nanoseconds(static_cast<int64_t>(now_)),
                           .queued = queued_,
                           .replayed = replayed_});
      const bool is_queued = trials.queues() && is_admitted;
      const bool is_replayed = is_queued && trials.uses_graphs();
      queued_ += is_queued ? 1 : 0;
      replayed_ += is_replayed ? 1 : 0;
      const double pace = is_replayed ? paces.in_graphs : is_queued ? paces.queued : paces.direct;
      now_ += pace * std::uniform_real_distribution(0.5, 1.5)(random_);
    }
    return (now_ - start) / launches / std::min({paces.direct, paces.queued, paces.in_graphs});
  }

  void Pause(double nanoseconds) { now_ += nanoseconds; }

  Trials trials;
  bool is_admitted = true;

 private:
  std::mt19937 random_{5};
  double now_ = 0;
  uint64_t queued_ = 0;
  uint64_t replayed_ = 0;
};

TEST(Trials, FindTheBestWayAndThenCostNextToNothing) {
  for (const Paces paces :
       {Paces{3000, 2800, 1000}, Paces{3000, 2000, 5000}, Paces{3000, 4500, 6000},
        Paces{3000, 3300, 3300}, Paces{3000, 3000, 3000}, Paces{3000, 4000, 2000}}) {
    TriedProgram program;
    program.Run(paces, 20'000);
    EXPECT_LT(program.Run(paces, 1'000'000), 1.02) << paces.queued << " " << paces.in_graphs;
  }
}

TEST(Trials, AClearLossEndsWithinTwoThousandLaunches) {
  TriedProgram program;
  program.Run({3000, 6000, 9000}, 2000);
  EXPECT_FALSE(program.trials.queues());
}

TEST(Trials, FollowAProgramThatChanges) {
  TriedProgram program;
  program.Run({20'000, 30'000, 30'000}, 300'000);
  program.Run({3000, 2800, 1000}, 5000);
  EXPECT_LT(program.Run({3000, 2800, 1000}, 300'000), 1.03);
  // Nothing shows that another way has become better, until the next look.
  program.Run({600, 2800, 1000}, 140'000);
  EXPECT_LT(program.Run({600, 2800, 1000}, 300'000), 1.03);
}

TEST(Trials, DoNotJudgeAQueueThatGetsNoCalls) {
  TriedProgram program;
  program.is_admitted = false;
  for (int i = 0; i < 1000; ++i) {
    program.Run({3000, 6000, 9000}, 50);
    ASSERT_TRUE(program.trials.queues()) << i;
  }
  program.is_admitted = true;
  program.Run({3000, 6000, 9000}, 2000);
  EXPECT_FALSE(program.trials.queues());
}

TEST(Trials, AreNotMisledByPauses) {
  TriedProgram program;
  double sum = 0;
  for (int step = 0; step < 300; ++step) {
    program.Pause(1e9);
    sum += program.Run({3000, 2800, 1000}, 3000);
  }
  EXPECT_LT(sum / 300, 1.06);
}

}  // namespace
}  // namespace mycudart::layers::queue
