// Commands, options and settings as people type them.
#include <future>

#include "programs/debug.h"

namespace mycudart::test {
namespace {

constexpr const char* kTraced = MYCUDART_BUILD_DIR "/tests/traced_ours";

class CommandLine : public testing::Test, protected InFolder {
 protected:
  Outcome Type(const Words& words, const Words& environment = {}) const {
    return RunThere(Words{kCommand} + words, environment + Words{LibraryPath({kDryRun})});
  }
};

TEST_F(CommandLine, WithoutACommandOrWithAWrongOneItHelps) {
  EXPECT_THAT(Type({}).err, AllOf(HasSubstr("profile"), HasSubstr("doctor")));
  EXPECT_THAT(Type({"profle", "./app"}).err, HasSubstr("Did you mean `mycudart profile`?"));
  EXPECT_THAT(Type({"RUN"}).err, HasSubstr("Did you mean `mycudart run`?"));
  EXPECT_THAT(Type({"./my app"}).err, HasSubstr("mycudart run './my app'"));
  EXPECT_EQ(Type({}).status + Type({"profle"}).status, 4);
}

TEST_F(CommandLine, EveryTimeIsSpeltAlike) {
  for (const std::string time : {"30", "30s", "500MS", " 2 min\r", "1h"}) {
    EXPECT_EQ(Type({"debug", "--timeout", time, "--hang-after", time, "true"}).status, 0) << time;
    EXPECT_EQ(Type({"debug", "true"}, {"MYCUDART_HANG_SECONDS=" + time}).status, 0) << time;
    EXPECT_THAT(Type({"trace", "--from", time, kTraced, "steps", "1"}).err, Not(HasSubstr("<<<")));
    EXPECT_THAT(
        Type({"run", kTraced, "steps", "1"}, {"MYCUDART_TRACE=1", "MYCUDART_TRACE_FROM=" + time})
            .err,
        AllOf(Not(HasSubstr("<<<")), Not(HasSubstr("must be"))));
  }
  EXPECT_THAT(Type({"debug", "--timeout", "3 days", "true"}).err,
              HasSubstr("--timeout takes a time such as"));
}

TEST_F(CommandLine, YesAndNoAreSwitches) {
  EXPECT_EQ(Type({"run", kTraced, "steps", "1"}, {"MYCUDART_TRACE=No"}).err, "");
  EXPECT_THAT(Type({"run", kTraced, "steps", "1"}, {"MYCUDART_TRACE=yes"}).err, HasSubstr("<<<"));
}

TEST_F(CommandLine, AnArchitectureMayHaveItsSuffix) {
  for (const char* name : {"sm_90a", "9.0a", "compute_90"})
    EXPECT_EQ(Type({"inspect", "--sm", name, kTraced}).out,
              Type({"inspect", "--sm", "90", kTraced}).out);
}

TEST_F(CommandLine, ARecordingInAPipeIsRefusedWithTheReason) {
  EXPECT_THAT(RunThere({"sh", "-c", "echo | \"$0\" report /dev/stdin", kCommand}).err,
              HasSubstr("is a pipe"));
}

TEST_F(CommandLine, OutputNamesTakeTheProcessAndAVariable) {
  const Words rank = {"RANK=%p 7"};
  Type({"trace", "-o", "t%q{RANK}%%%", kTraced, "steps", "1"}, rank);
  Type({"profile", "-o", "p%p", kTraced, "steps", "1"});
  Type({"debug", "-o", "d%q{RANK}", "true"}, rank);
  Type({"run", kTraced, "steps", "1"},
       rank + Words{"MYCUDART_TRACE=1", "MYCUDART_TRACE_OUTPUT=e%q{RANK}"});
  EXPECT_THAT(Files(), testing::UnorderedElementsAre("t%p 7%%", testing::MatchesRegex("p[0-9]+"),
                                                     "d%p 7", "e%p 7"));
  EXPECT_THAT(Type({"profile", "-o", "%q{UNSET}", "true"}).err,
              HasSubstr("UNSET, which is not set"));
}

TEST_F(CommandLine, OfTwoProfilesWithOneNameNeitherPrintsTheOthersSummary) {
  const auto overlapped = [&](const Words& first) {
    RunThere({"rm", "-f", "begun", "done"});
    auto outcome =
        std::async(std::launch::async, [&] { return Type(Words{"profile", "--json"} + first); });
    while (!std::filesystem::exists(folder / "begun")) usleep(1000);
    EXPECT_THAT(Type({"profile", "--json", kTraced, "steps", "7"}).out, HasSubstr("\"count\": 7"));
    RunThere({"touch", "done"});
    return outcome.get();
  };
  const std::string pause = "touch begun; until [ -e done ]; do sleep 0.01; done";
  const Outcome recording = overlapped({"python3", "-c", R"(if 1:
      import ctypes, os, sys
      cuda, handle = ctypes.CDLL("libcudart.so.13"), ctypes.c_void_p()
      cuda.cudaMalloc(ctypes.byref(handle), 12345)
      os.system(sys.argv[1]))",
                                        pause});
  EXPECT_THAT(recording.out, AllOf(HasSubstr("12345"), Not(HasSubstr("\"count\": 7"))));
  const Outcome finished = overlapped({"sh", "-c", "\"$0\" steps 1000; " + pause, kTraced});
  EXPECT_EQ(finished.out, "");
  EXPECT_THAT(finished.err, HasSubstr("another run has taken profile.trace"));
}

}  // namespace
}  // namespace mycudart::test
