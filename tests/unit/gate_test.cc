// When the worker is woken, on machines that are described by their clocks and CPUs.
#include "layers/queue/gate.h"

#include <gtest/gtest.h>

namespace mycudart::layers::queue {
namespace {

using namespace std::chrono_literals;

class GateWithTick : public testing::TestWithParam<Gate::Duration> {
 protected:
  // The last answer to 20 ms of calls that come `apart`, or the first that wakes the worker.
  static Verdict Calls(Gate::Duration apart, int allowed, int idle) {
    static Gate::Duration now;
    static std::pair<int, int> cpus;
    now = 1s;
    cpus = {allowed, idle};
    Gate gate({[] { return now / GetParam() * GetParam(); }, GetParam(), [] { return cpus.first; },
               [] { return cpus.second; }});
    Verdict verdict = Verdict::kOff;
    for (; now < 1020ms && verdict != Verdict::kQueued; now += apart) {
      verdict = gate.Check();
      if (verdict == Verdict::kQueued) verdict = gate.CheckWaking();
    }
    return verdict;
  }
};

TEST_P(GateWithTick, WakesTheWorkerOnlyForCallsThatComeCloseTogether) {
  EXPECT_EQ(Calls(100us, 4, 4), Verdict::kQueued);
  EXPECT_EQ(Calls(2ms, 4, 4), Verdict::kSparse);
}

TEST_P(GateWithTick, OnBusyCpusWakesItOnlyForALoopOfLaunches) {
  EXPECT_EQ(Calls(4us, 4, 1), Verdict::kQueued);
  EXPECT_EQ(Calls(20us, 4, 1), Verdict::kBusyCpus);
}

TEST_P(GateWithTick, NeverWakesItOnOneCpu) { EXPECT_EQ(Calls(4us, 1, 1), Verdict::kOneCpu); }

// gVisor's coarse clock is exact. Linux's ticks as its kernel was built.
INSTANTIATE_TEST_SUITE_P(Clocks, GateWithTick, testing::Values(1ns, 1ms, 4ms, 10ms),
                         [](const auto& tick) { return std::to_string(tick.param.count()); });

}  // namespace
}  // namespace mycudart::layers::queue
