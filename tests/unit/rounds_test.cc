// The benchmark's arithmetic.
#include "bench/rounds.h"

#include <gmock/gmock.h>

#include <set>

namespace mycudart::bench {
namespace {

TEST(Rounds, TheFirstIsNotCountedAndAFailedTurnIsNoSample) {
  double turn = 0;
  EXPECT_THAT(PlayRounds({nullptr, [&] { return turn++; }}, 3),
              testing::ElementsAre(Samples{}, Samples{1, 2, 3}));
  EXPECT_THROW(PlayRounds({[] { return -1.0; }}, 3), std::runtime_error);
}

TEST(Rounds, TurnsHaveTheirStackAllOverAPage) {
  std::set<uintptr_t> parts;
  const auto note = [&] {
    parts.insert(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) % 4096 / 256);
    return 0.0;
  };
  PlayRounds({note}, 500);
  EXPECT_EQ(parts.size(), 16);
}

TEST(Rounds, ARatioIsOfMediansAboveTheFloor) {
  EXPECT_EQ(Median({4, 1, 3, 2}), 2.5);
  EXPECT_EQ(Compare({1, 2, 900}, {8, 8, 8}).value, 0.25);
  const Ratio added = Compare({11, 51, 21}, {14, 54, 24}, {10, 50, 20});
  EXPECT_THAT((std::array{added.value, added.low, added.high}), testing::Each(0.25));
  const Ratio noisy = Compare({1, 2, 3, 4, 5}, {3, 3, 3, 3, 3});
  EXPECT_LT(noisy.low, 1);
  EXPECT_GT(noisy.high, 1);
}

}  // namespace
}  // namespace mycudart::bench
