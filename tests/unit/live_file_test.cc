#include "trace/live_file.h"

#include <gmock/gmock.h>

#include <fstream>
#include <thread>

#include "support/process.h"
#include "trace/reader.h"
#include "trace/writer.h"

namespace mycudart::trace {
namespace {

// Each LiveFile has locks of its own, so several in one process stand for several processes.
class LiveFiles : public testing::Test {
 protected:
  static constexpr uint64_t kOrigin = 7;

  static void Record(const LiveFile& file, std::string_view text) {
    Recording recording(file.path(), file.name());
    Appender appender;
    appender.Append(recording, 0, Note{"", text});
    appender.Close();
  }

  void RunOneProcess(std::string_view text, uint64_t origin = kOrigin) const {
    LiveFile file(name_, origin);
    file.Join();
    Record(file, text);
    file.Leave();
    file.Publish();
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
  RunOneProcess("old", 1);
  LiveFile::Prepare(name_, kOrigin).Publish();
  EXPECT_THAT(NotesIn(name_), testing::ElementsAre("old"));
  RunOneProcess("new");
  EXPECT_THAT(NotesIn(name_), testing::ElementsAre("new"));
  EXPECT_EQ(FilesInFolder(), 1);
}

TEST_F(LiveFiles, OnlyTheLastToLeavePublishes) {
  LiveFile slow(name_, kOrigin);
  slow.Join();
  RunOneProcess("quick");
  EXPECT_THAT(NotesIn(name_), testing::IsEmpty());
  EXPECT_TRUE(LiveFile::Recover(name_).has_value());
  Record(slow, "slow");
  slow.Leave();
  EXPECT_FALSE(LiveFile::Recover(name_).has_value());
  EXPECT_THAT(NotesIn(name_), testing::ElementsAre("quick", "slow"));
}

TEST_F(LiveFiles, ProcessesThatComeAndGoLoseNothing) {
  std::vector<std::jthread> processes(4);
  for (std::jthread& process : processes) {
    process = std::jthread([this] {
      for (int i = 0; i < 50; ++i) RunOneProcess("note");
    });
  }
  processes.clear();
  LiveFile::Recover(name_);
  EXPECT_EQ(NotesIn(name_).size(), 200);
  EXPECT_EQ(FilesInFolder(), 1);
}

TEST_F(LiveFiles, WhatIsWrittenToTheNameMeanwhileStays) {
  LiveFile file(name_, kOrigin);
  file.Join();
  Record(file, "ours");
  std::ofstream(name_) << "theirs";
  file.Leave();
  EXPECT_THAT([&] { file.Publish(); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr(file.path().native())));
  EXPECT_EQ(test::ReadFile(name_), "theirs");
  EXPECT_THAT(NotesIn(file.path()), testing::ElementsAre("ours"));
}

TEST_F(LiveFiles, APrivateRecordingsSuccessorIsPrivate) {
  using std::filesystem::perms;
  RunOneProcess("old", 1);
  std::filesystem::permissions(name_, perms::owner_read | perms::owner_write);
  RunOneProcess("new");
  EXPECT_EQ(std::filesystem::status(name_).permissions(), perms::owner_read | perms::owner_write);
}

TEST_F(LiveFiles, TheLongestNameWorks) {
  name_ = folder_ / std::string(255, 'n');
  RunOneProcess("note");
  EXPECT_THAT(NotesIn(name_), testing::ElementsAre("note"));
}

}  // namespace
}  // namespace mycudart::trace
