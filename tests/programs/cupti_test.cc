// The GPU's times on their way from CUPTI into a recording, with tests/cupti/ in CUPTI's place.
#include <csignal>

#include "programs/profile.h"

namespace mycudart::test {
namespace {

class StandInCupti : public testing::Test, protected InFolder {
 protected:
  static constexpr const char* kCupti = MYCUDART_BUILD_DIR "/tests/cupti/libcupti.so.13";
  static constexpr const char* kSteps = MYCUDART_BUILD_DIR "/tests/traced_ours";

  void SetUp() override {
    if (!std::filesystem::exists(kCupti)) GTEST_SKIP() << "It needs CUPTI's headers.";
  }

  // The stand-in finds the driver's own functions behind the shim.
  Outcome Record(const Words& words, const std::string& mode = "") const {
    const std::string preloads = std::string("LD_PRELOAD=") + kLibraries +
                                 "/mycudart/libmycudart_shim.so:" + kDryRun +
                                 "/libcuda.so.1:" + kCupti;
    return RunThere(Words{kCommand, "trace", "--gpu-time", "-o", "run.trace"} + words,
                    {LibraryPath({kDryRun}), preloads, "STANDIN_CUPTI=" + mode});
  }

  Outcome Report(const Words& options = {}) const {
    return RunThere(Words{kCommand, "report", "run.trace"} + options);
  }
  size_t CountTimes() const { return Lines(Report().out, "step ran for 250ns").size(); }
};

TEST_F(StandInCupti, EachKindOfWorkGetsItsTimeAndTheTrackersStream) {
  EXPECT_EQ(Record({kProfiledOurs, "everything"}).err, "");
  const std::string lines = Report().out;
  const std::string ran = " ran for 250ns on device 0, ";
  EXPECT_THAT(Lines(lines, " ran for "),
              testing::UnorderedElementsAre(
                  "copy of 1 KiB from pageable memory to the device" + ran + "stream 0",
                  "memset of 4 KiB" + ran + "stream 1",
                  "copy of 2 KiB from the device to pinned memory" + ran + "stream 1",
                  "brief" + ran + "the driver's stream 99  [in a graph]",
                  "brief" + ran + "the driver's stream 99  [in a graph]"));
  EXPECT_THAT(lines, HasSubstr("the driver compiled PTX for 250ns"));
  const auto summary = JsonOf(Report({"--json"}));
  EXPECT_EQ(summary["dropped"], 0);
  EXPECT_EQ(RowOf(summary["ranges"], "library: replay")["gpu_ns"], 500);
  EXPECT_EQ(CheckTimeline(JsonOf(Report({"--perfetto", "-"})))["brief"], 4);
}

TEST_F(StandInCupti, EachLaunchIsTimedOnceAcrossManyBuffers) {
  for (const char* mode : {"", "lending"}) {
    EXPECT_EQ(Record({kSteps, "steps", "5000"}, mode).err, "");
    EXPECT_EQ(CountTimes(), 5000) << mode;
    EXPECT_EQ(Report().err, "");
  }
}

TEST_F(StandInCupti, AWindowHasTheTimesOfItsOwnLaunches) {
  Record({"--start-stop", kProfiledOurs, "marked"});
  const auto summary = JsonOf(Report({"--json"}));
  EXPECT_EQ(summary["kernels"].size(), 1);
  EXPECT_EQ(RowOf(summary["kernels"], "brief")["count"], 5);
}

TEST_F(StandInCupti, TimesInABufferThatNeverCameBackSurviveAKill) {
  const std::string once_recorded =
      std::string("until '") + kCommand +
      "' report run.trace 2>&1 | grep -c 'step ran' | grep -qx 7; do sleep 0.05; done; ";
  EXPECT_EQ(Record({kSteps, "interrupted", "7", once_recorded + "kill -9 $PPID"}, "lending").status,
            128 + SIGKILL);
  EXPECT_EQ(CountTimes(), 7);
  EXPECT_THAT(Record({kSteps, "interrupted", "7", once_recorded}, "fickle").err,
              HasSubstr("has changed a record after it seemed finished"));
  EXPECT_EQ(CountTimes(), 14);
}

TEST_F(StandInCupti, WhatIsMissingIsSaidWithItsReason) {
  const Words steps = {kSteps, "steps", "2"};
  EXPECT_THAT(Record(steps, "taken").err, HasSubstr("a profiler or debugger has it"));
  EXPECT_THAT(Record(steps, "failing").err, HasSubstr("it gives CUPTI_ERROR_NOT_INITIALIZED"));
  EXPECT_EQ(Launches(Report().out).size(), 2);
  EXPECT_EQ(CountTimes(), 0);
  Record(steps, "dropping");
  EXPECT_THAT(Report().err, HasSubstr("3 GPU times were dropped"));
}

}  // namespace
}  // namespace mycudart::test
