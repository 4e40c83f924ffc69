#include "base/mutex.h"

#include <gtest/gtest.h>

#include <list>
#include <thread>

namespace mycudart::test {
namespace {

TEST(Mutex, RefusesItsHolderAndStaysLocked) {
  Mutex mutex;
  const std::scoped_lock lock(mutex);
  EXPECT_THROW(mutex.lock(), Mutex::HeldByThisThread);
  std::thread([&] { EXPECT_FALSE(mutex.try_lock()); }).join();
}

TEST(Mutex, LetsOneThreadInAtATimeAndLeavesNoneAsleep) {
  Mutex mutex;
  int count = 0;
  std::list<std::jthread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&] {
      for (int turn = 0; turn < 5000; ++turn) {
        const std::scoped_lock lock(mutex);
        const int before = count;
        if (turn % 50 == 0) std::this_thread::yield();
        count = before + 1;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(count, 40'000);
}

}  // namespace
}  // namespace mycudart::test
