// When the queue gives up, on programs that are described by their waits.
#include "layers/queue/wait_budget.h"

#include <gtest/gtest.h>

namespace mycudart::layers::queue {
namespace {

using namespace std::chrono_literals;

// Queues `calls`, waits, and repeats. Returns the first pause, or zero.
WaitBudget::Duration FirstPause(WaitBudget& budget, int calls, WaitBudget::Duration wait) {
  for (int round = 0; round < 5000; ++round) {
    for (int i = 0; i < calls; ++i) budget.CountCall();
    if (const WaitBudget::Duration pause = budget.CountWait(wait); pause != 0ns) return pause;
  }
  return 0ns;
}

bool Pauses(int calls, WaitBudget::Duration wait) {
  WaitBudget budget;
  return FirstPause(budget, calls, wait) != 0ns;
}

TEST(WaitBudget, GoesOnWhileWaitsCostLessThanTheLaunchesWould) {
  EXPECT_FALSE(Pauses(2, 1us));
  EXPECT_FALSE(Pauses(20, 20 * 4us));
  EXPECT_FALSE(Pauses(1024, 1024 * 4us));
}

TEST(WaitBudget, PausesForASynchronisationAfterEachLaunchOrASlowWorker) {
  EXPECT_TRUE(Pauses(1, 1us));
  EXPECT_TRUE(Pauses(128, 128 * 20us));
  EXPECT_TRUE(Pauses(500, 4ms));
}

TEST(WaitBudget, PausesGrowToALimitAndShrinkAfterAGain) {
  WaitBudget budget;
  EXPECT_EQ(FirstPause(budget, 1, 4us), 8ms);
  EXPECT_EQ(FirstPause(budget, 1, 4us), 16ms);
  for (int i = 0; i < 10; ++i) FirstPause(budget, 1, 4us);
  EXPECT_EQ(FirstPause(budget, 1, 4us), 500ms);
  EXPECT_EQ(FirstPause(budget, 10, 0us), 0ms);
  EXPECT_EQ(FirstPause(budget, 1, 4us), 8ms);
}

}  // namespace
}  // namespace mycudart::layers::queue
