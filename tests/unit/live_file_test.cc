#include "trace/format/live_file.h"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "support/process.h"
#include "trace/format/reader.h"
#include "trace/format/writer.h"

namespace mycudart::trace {
namespace {

class LiveFiles : public testing::Test {
 protected:
  static constexpr uint64_t kOrigin = 7;

  void Record(
      std::string_view text, uint64_t origin = kOrigin,
      const std::function<void()>& meanwhile = [] {}) const {
    const LiveFile file(name_, origin);
    const std::unique_ptr<Recording> recording = file.Open();
    recording->Join();
    Appender appender;
    appender.Append(*recording, 0, Note{"", text});
    appender.Close();
    meanwhile();
    recording->Leave();
    file.Publish();
  }

  // Runs `action` in that many processes at once, and returns how many of them failed.
  static int InProcesses(int count, const std::function<void()>& action) {
    for (int i = 0; i < count; ++i) {
      if (fork() == 0) [&]() noexcept { action(), _exit(0); }();
    }
    int failed = 0;
    for (int status = 0; wait(&status) > 0;) failed += status != 0 ? 1 : 0;
    return failed;
  }

  void RecordAndBeKilled(std::string_view text, uint64_t origin) const {
    ASSERT_EQ(InProcesses(1, [&] { Record(text, origin, [] { raise(SIGKILL); }); }), 1);
  }

  static test::Words NotesIn(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    test::Words notes;
    ReadRecording(file, [&](const Event& e) { notes.emplace_back(std::get<Note>(e.record).text); });
    return notes;
  }

  ptrdiff_t FilesInFolder() const {
    return std::distance(std::filesystem::directory_iterator(folder_ / ""), {});
  }

  test::TemporaryFolder folder_;
  std::string name_ = folder_ / "run.trace";
};

TEST_F(LiveFiles, AnOlderRecordingLastsUntilSomeoneJoins) {
  Record("old", 1);
  LiveFile(CheckName(name_), kOrigin).Publish();
  EXPECT_THAT(NotesIn(name_), testing::ElementsAre("old"));
  Record("new");
  EXPECT_THAT(NotesIn(name_), testing::ElementsAre("new"));
  EXPECT_EQ(FilesInFolder(), 1);
}

TEST_F(LiveFiles, OnlyTheLastToLeavePublishes) {
  Record("slow", kOrigin, [&] {
    const auto quick = [&] {
      Record("quick");
      if (FindRecording(name_) != LiveFile(name_, kOrigin).path()) _exit(1);
    };
    EXPECT_EQ(InProcesses(1, quick), 0);
    EXPECT_FALSE(std::filesystem::exists(name_));
  });
  EXPECT_THAT(NotesIn(name_), testing::ElementsAre("slow", "quick"));
}

TEST_F(LiveFiles, ProcessesThatComeAndGoLoseNothing) {
  const auto come_and_go = [&] {
    for (int i = 0; i < 250; ++i) Record("note");
  };
  EXPECT_EQ(InProcesses(4, come_and_go), 0);
  EXPECT_EQ(NotesIn(name_).size(), 1000);
  EXPECT_EQ(FilesInFolder(), 1);
}

TEST_F(LiveFiles, AKilledRunsRecordingIsFoundByItsNameAndByNoOther) {
  Record("old", 1);
  RecordAndBeKilled("killed", 2);
  EXPECT_FALSE(std::filesystem::exists(FindRecording(folder_ / "run")));
  EXPECT_EQ(FindRecording(name_), name_);
  EXPECT_THAT(NotesIn(name_), testing::ElementsAre("killed"));
  EXPECT_EQ(FilesInFolder(), 1);
}

TEST_F(LiveFiles, AWriterInAnotherContainerIsTakenToBeAlive) {
  RecordAndBeKilled("elsewhere", 1);
  const std::string live = LiveFile(name_, 1).path();
  std::fstream(live).seekp(kWritersStart + 4) << "else";
  EXPECT_EQ(FindRecording(name_), live);
  CheckName(name_);
  Record("here");
  EXPECT_THAT(NotesIn(live), testing::ElementsAre("elsewhere"));
}

TEST_F(LiveFiles, ThePlaceholderOfAnOlderReleaseLeadsToItsRecording) {
  RecordAndBeKilled("killed", kOrigin);
  std::ofstream(name_, std::ios::binary) << EmptyRecording(kOrigin).replace(12, 1, 1, EINPROGRESS);
  EXPECT_THAT(NotesIn(FindRecording(name_)), testing::ElementsAre("killed"));
  EXPECT_EQ(FilesInFolder(), 1);
}

TEST_F(LiveFiles, TwoRunsWithOneNameNeverMix) {
  const auto overlap = [&] { Record("first", 1, [&] { Record("second", 2); }); };
  EXPECT_THROW(overlap(), std::runtime_error);
  EXPECT_THAT(NotesIn(name_), testing::ElementsAre("second"));
  EXPECT_THAT(NotesIn(LiveFile(name_, 1).path()), testing::ElementsAre("first"));
}

TEST_F(LiveFiles, WhatIsWrittenToTheNameMeanwhileStays) {
  const std::string live = LiveFile(name_, kOrigin).path();
  EXPECT_THAT([&] { Record("ours", kOrigin, [&] { std::ofstream(name_) << "theirs"; }); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(live)));
  EXPECT_EQ(test::ReadFile(name_), "theirs");
  EXPECT_THAT(NotesIn(live), testing::ElementsAre("ours"));
}

TEST_F(LiveFiles, APrivateRecordingsSuccessorIsPrivate) {
  using std::filesystem::perms;
  Record("old", 1);
  std::filesystem::permissions(name_, perms::owner_read | perms::owner_write);
  Record("new");
  EXPECT_EQ(std::filesystem::status(name_).permissions(), perms::owner_read | perms::owner_write);
}

TEST_F(LiveFiles, TheLongestNameWorks) {
  name_ = folder_ / std::string(255, 'n');
  Record("note");
  EXPECT_THAT(NotesIn(name_), testing::ElementsAre("note"));
}

}  // namespace
}  // namespace mycudart::trace
