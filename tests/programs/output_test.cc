// What the command's output options do to files that exist already.
#include <csignal>
#include <fstream>

#include "programs/toolchain.h"
#include "support/fixtures.h"

namespace mycudart::test {
namespace {

class Outputs : public testing::Test {
 protected:
  static constexpr const char* kProgram = MYCUDART_BUILD_DIR "/tests/traced_ours";

  static Outcome Record(const std::string& file, const Words& command) {
    return Execute(Words{kCommand, "trace", "--dry-run", "-o", file} + command);
  }

  static Outcome RecordByVariables(const std::string& file, const Words& arguments) {
    return Execute(Words{kProgram} + arguments,
                   OnDryRun() + Words{"MYCUDART_DRYRUN_LOG=0", "MYCUDART_TRACE=1",
                                      "MYCUDART_TRACE_OUTPUT=" + file});
  }

  static ptrdiff_t LaunchesIn(const std::string& file) {
    const Outcome outcome = Execute({kCommand, "report", file});
    return outcome.status == 0 ? std::ssize(Launches(outcome.out)) : -1;
  }

  Outcome Export(const std::string& file) const {
    return Execute({kCommand, "report", "--perfetto", file, trace_});
  }

  std::string Write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    return folder_ / name;
  }

  ptrdiff_t CountFiles() const {
    return std::distance(std::filesystem::directory_iterator(folder_ / ""), {});
  }

  TemporaryFolder folder_;
  std::string trace_ = folder_ / "run.trace";
};

TEST_F(Outputs, ARecordingReplacesNoOtherKindOfFile) {
  const std::string notes = Write("notes", "precious");
  const Outcome refused = Record(notes, {kProgram});
  EXPECT_NE(refused.status, 0);
  EXPECT_THAT(refused.err, HasSubstr(notes + ": it is not a recording"));
  const Outcome untraced = RecordByVariables(notes, {});
  EXPECT_EQ(untraced.out, "cudaSuccess\n");
  EXPECT_THAT(untraced.err, HasSubstr("it is not a recording"));
  EXPECT_EQ(ReadFile(notes), "precious");
  EXPECT_EQ(CountFiles(), 1);
}

TEST_F(Outputs, ARunThatFailsBeforeItsFirstRecordLeavesWhatThereWas) {
  EXPECT_EQ(Record(trace_, {folder_ / "mistyped"}).status, 127);
  EXPECT_EQ(CountFiles(), 0);
  Record(trace_, {kProgram, "steps", "3"});
  EXPECT_EQ(Record(trace_, {folder_ / "mistyped"}).status, 127);
  EXPECT_THAT(Record(trace_, {"false"}).err, HasSubstr("is left as it was"));
  EXPECT_EQ(Record(trace_, {"sh", "-c", "kill -9 $$"}).status, 128 + SIGKILL);
  EXPECT_EQ(LaunchesIn(trace_), 3);
  Record(trace_, {"true"});
  EXPECT_EQ(LaunchesIn(trace_), 0);
  EXPECT_EQ(CountFiles(), 1);
}

TEST_F(Outputs, LinksAreFollowedWhetherOrNotTheirFilesExist) {
  std::filesystem::create_directory(folder_ / "disk");
  Write("disk/empty", "");
  for (const std::string name : {"empty", "absent", "timeline"})
    std::filesystem::create_symlink("disk/" + name, folder_ / name);
  std::filesystem::create_symlink("absent", trace_);
  RecordByVariables(folder_ / "empty", {"steps", "2"});
  Record(trace_, {kProgram, "steps", "3"});
  Export(folder_ / "timeline");
  EXPECT_EQ(LaunchesIn(folder_ / "disk/empty"), 2);
  EXPECT_EQ(LaunchesIn(folder_ / "disk/absent"), 3);
  EXPECT_THAT(ReadFile(folder_ / "disk/timeline"), HasSubstr("step"));

  std::filesystem::create_symlink("loop", folder_ / "loop");
  EXPECT_THAT(Record(folder_ / "loop", {"true"}).err, HasSubstr("Too many levels"));
}

TEST_F(Outputs, ALiveRecordingCanBeReadAndEmptied) {
  const std::string meanwhile = R"("$COMMAND" report "$FILE" | wc -l; : > "$FILE")";
  const Outcome outcome =
      Record(trace_, {"env", std::string("COMMAND=") + kCommand, "FILE=" + trace_, kProgram,
                      "interrupted", "3", meanwhile});
  EXPECT_EQ(outcome.out, "3\ncudaSuccess\n");
  EXPECT_EQ(LaunchesIn(trace_), 6);
}

TEST_F(Outputs, AKilledProgramsRecordingOpensByEitherName) {
  EXPECT_EQ(Record(trace_, {kProgram, "killed", "5"}).status, 128 + SIGKILL);
  ASSERT_EQ(CountFiles(), 1);
  const std::string live = std::filesystem::directory_iterator(folder_ / "")->path();
  EXPECT_THAT(live, testing::EndsWith(".live"));
  EXPECT_EQ(LaunchesIn(live), 5);
  EXPECT_EQ(LaunchesIn(trace_), 5);
}

TEST_F(Outputs, TheNextUseOfTheNameRenamesAKilledProgramsRecording) {
  RecordByVariables(trace_, {"killed", "5"});
  EXPECT_EQ(LaunchesIn(trace_), 5);
  EXPECT_EQ(CountFiles(), 1);
  RecordByVariables(trace_, {"killed", "6"});
  Record(trace_, {"false"});
  EXPECT_EQ(CountFiles(), 1);
  EXPECT_EQ(LaunchesIn(trace_), 6);
}

TEST_F(Outputs, ATimelineReplacesOnlyATimelineAndOnlyWhenItIsWhole) {
  Record(trace_, {kProgram, "steps", "300"});
  const std::string recording = ReadFile(trace_);
  for (const std::string& other : {trace_, Write("b.trace", recording), Write("a.json", "{}")}) {
    const std::string before = ReadFile(other);
    EXPECT_EQ(Export(other).status, 2) << other;
    EXPECT_EQ(ReadFile(other), before);
  }
  EXPECT_EQ(Export("/dev/null").status, 0);
  const std::string timeline = Write("old.json", Export("/dev/stdout").out + "\n");
  ASSERT_EQ(Export(timeline).status, 0);
  const std::string whole = ReadFile(timeline);
  EXPECT_EQ(whole, Export("-").out);

  // The second chunk claims one byte more than its records have, which shows only at its end.
  uint32_t used = 0;
  std::memcpy(&used, &recording[2 * 4096 + 16], sizeof used);
  Write("run.trace", Patched(recording, 2 * 4096 + 16, used + 1));
  EXPECT_THAT(Export(timeline).err, HasSubstr("is damaged"));
  EXPECT_EQ(ReadFile(timeline), whole);
  EXPECT_EQ(CountFiles(), 4);
}

TEST_F(Outputs, ExtractionWritesNothingIfItWouldOverwriteAnInputOrAnotherKindOfFile) {
  const std::string input = Write("a", Fixture("zstd"));
  const Words extract = {kCommand, "inspect", "--extract", folder_ / "", input};
  const std::string ptx = Write("a.1.2.sm_90.ptx", "precious");
  EXPECT_THAT(Execute(extract).err, HasSubstr(ptx + ", which is not such an image"));
  EXPECT_EQ(ReadFile(ptx), "precious");
  EXPECT_EQ(CountFiles(), 2);

  const std::string edited = ".version 8.0\n.target sm_80\n";
  Write("a.1.2.sm_90.ptx", edited);
  EXPECT_THAT(Execute(extract + Words{ptx}).err, HasSubstr("which is being inspected"));
  EXPECT_EQ(ReadFile(ptx), edited);
  for (int again = 0; again < 2; ++again) EXPECT_EQ(Execute(extract).status, 0);
  EXPECT_THAT(ReadFile(ptx), HasSubstr("probe"));
}

}  // namespace
}  // namespace mycudart::test
