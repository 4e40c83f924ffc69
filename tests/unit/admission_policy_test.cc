// When the worker is woken, on machines that are described by their clocks and CPUs.
#include "layers/queue/admission_policy.h"

#include <gtest/gtest.h>

namespace mycudart::layers::queue {
namespace {

using namespace std::chrono_literals;

class AdmissionWithTick : public testing::TestWithParam<AdmissionPolicy::Duration> {
 protected:
  // The last answer to 20 ms of calls that come `apart`, or the first that is not kSparse.
  static Admission Calls(AdmissionPolicy::Duration apart, int allowed, int idle) {
    static AdmissionPolicy::Duration now;
    static std::pair<int, int> cpus;
    now = 1s;
    cpus = {allowed, idle};
    AdmissionPolicy policy({[] { return now / GetParam() * GetParam(); }, [] { return cpus.first; },
                            [] { return cpus.second; }});
    Admission admission = Admission::kSparse;
    for (; now < 1020ms && admission == Admission::kSparse; now += apart) {
      admission = policy.Check();
      if (admission == Admission::kQueued) admission = policy.CheckWaking();
    }
    return admission;
  }
};

TEST_P(AdmissionWithTick, WakesTheWorkerOnlyForCallsThatComeCloseTogether) {
  EXPECT_EQ(Calls(100us, 4, 4), Admission::kQueued);
  EXPECT_EQ(Calls(2ms, 4, 4), Admission::kSparse);
}

TEST_P(AdmissionWithTick, NeverWakesItOnBusyCpus) {
  EXPECT_EQ(Calls(4us, 4, 1), Admission::kBusyCpus);
  EXPECT_EQ(Calls(20us, 4, 1), Admission::kBusyCpus);
}

TEST_P(AdmissionWithTick, NeverWakesItOnOneCpu) { EXPECT_EQ(Calls(4us, 1, 1), Admission::kOneCpu); }

// gVisor's coarse clock is exact. Linux's ticks as its kernel was built.
INSTANTIATE_TEST_SUITE_P(Clocks, AdmissionWithTick, testing::Values(1ns, 1ms, 4ms, 10ms),
                         [](const auto& tick) { return std::to_string(tick.param.count()); });

}  // namespace
}  // namespace mycudart::layers::queue
