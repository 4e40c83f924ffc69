#include "recorder/stopwatch.h"

#include <gmock/gmock.h>

namespace mycudart::recorder {
namespace {

using testing::AllOf;
using testing::Gt;
using testing::Lt;
using trace::Now;

TEST(Stopwatch, AgreesWithTheClock) {
  Stopwatch::Calibrate();
  Stopwatch stopwatch;
  constexpr uint64_t kLeeway = 20'000;
  for (const int microseconds : {3000, 0, 100, 0, 20000, 300}) {
    const uint64_t before = Now();
    const uint64_t ticks = Stopwatch::Ticks();
    const uint64_t begun = Now();
    usleep(microseconds);
    const uint64_t slept = Now();
    const auto [start, duration] = stopwatch.Since(ticks);
    EXPECT_THAT(start, AllOf(Gt(before - kLeeway), Lt(begun + kLeeway)));
    EXPECT_THAT(start + duration, AllOf(Gt(slept - kLeeway), Lt(Now() + kLeeway)));
  }
}

}  // namespace
}  // namespace mycudart::recorder
