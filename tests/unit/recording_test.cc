#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <utility>

#include "support/process.h"
#include "trace/format/reader.h"
#include "trace/format/writer.h"
#include "trace/lines.h"

namespace mycudart::trace {
namespace {

using namespace mycudart::test;
using namespace std::string_literals;

std::string LinesOf(const std::string& bytes) {
  std::istringstream file(bytes);
  LineFormatter formatter({});
  std::string lines;
  ReadRecording(file, [&](const Event& event) { lines += formatter.Format(event); });
  return lines;
}

// An empty recording in a folder of its own.
class NewRecording {
 public:
  Recording& operator*() { return recording_; }

  void Read(const auto& visit) const {
    std::ifstream file(folder_ / "file", std::ios::binary);
    ReadRecording(file, visit);
  }

 private:
  static std::string Created(const std::string& path) {
    std::ofstream(path, std::ios::binary) << EmptyRecording(0);
    return path;
  }

  TemporaryFolder folder_;
  Recording recording_{Created(folder_ / "file")};
};

// These are spelt out from docs/trace-format.md, so that a change to the code cannot change them.
std::string FileOf(char version, const std::string& records) {
  std::string file = "MYCUDART"s + version +
                     "\0\0\0"
                     "\0\0\0\0"
                     "\0\0\0\0\0\0\0\0"
                     "\0\x30\0\0\0\0\0\0"
                     "\0\x30\0\0\0\0\0\0"
                     "\1"s;
  file.resize(2 * kPage);  // With a hole, where a chunk was never started.
  file +=
      "CHNK"
      "\0\x10\0\0"
      "\1\0\0\0"
      "\1\0\0\0"s +
      static_cast<char>(records.size()) + "\0\0\0"s + records;
  file.resize(3 * kPage);
  return file;
}

std::string VersionOne() {
  return FileOf(1,
                "\0\0\3app"
                "\1\0\1\6_Z1kPi\5sm_90\1\4\x08\0\0\0"
                "\4\0\x80\x20\x80\1\7"
                "\2\xc0\x84\x3d\5\0\0\0\1\2\1\1\3\1\1\4\x08\x10\x10\0\0\0\0\0\0"
                "\3\xc0\x84\x3d\5\2\2\0\x09"
                "\5\xc0\x84\x3d\x80\x20"
                "\6\xc0\x84\x3d\7"
                "\7\xc0\x84\x3d\0\1\1f\3\1\1\xff"
                "\x08\xc0\x84\x3d\0\2hi"
                "\x09\xc0\x84\x3d\1\0\x64\0\0"s);
}

std::string VersionTwo() {
  return FileOf(2,
                "\x63\0\3new"               // A kind from the future.
                "\1\0\x08\1\2_k\0\1\0\x55"  // A definition with one field more.
                "\2\0\x91\0\5\0\x18\0\1\4\1\1\3\1\1\0\0\2\2\1\1"  // A padded length.
                "\2\0\x0d\5\0\0\0\1\4\1\1\3\1\1\0\0"              // Without its last fields.
                "\3\0\6\5\0\0\0\x09\1"
                "\x64\0\0"s);
}

TEST(Recording, VersionTwoSkipsKindsAndFieldsThatAreUnknown) {
  EXPECT_EQ(LinesOf(VersionTwo()),
            "     0.000ms  _k<<<4, 3, 0, stream 0>>>()  on device 1  [cluster 2]  [cooperative]  "
            "[dependent launch]\n"
            "     0.000ms  _k<<<4, 3, 0, stream 0>>>()\n"
            "     0.000ms  graph launch: graph 1 on stream 0, device 0\n");
  EXPECT_THROW(LinesOf(FileOf(2, "\x63\0\4new"s)), Unreadable);
}

TEST(Recording, InVersionOneALaunchViaTheDriverIsTimedAtItsEnd) {
  EXPECT_THAT(LinesOf(FileOf(1, "\2\xc0\x84\x3d\xc0\x84\x3d\0\2\0\1\2\1\1\3\1\1\4\0"s)),
              testing::StartsWith("     0.000ms"));
}

TEST(Recording, VersionOneKeepsOpening) {
  EXPECT_EQ(LinesOf(VersionOne()),
            "     1.000ms  k<<<2, 3, 4, stream 0>>>(int* #1+16)  sm_90\n"
            "     1.000ms  graph launch: graph 1 on per-thread stream  [via the driver]\n"
            "     1.000ms  f(-1) = cudaErrorInvalidValue  0ns\n"
            "     1.000ms  | hi\n"
            "     0.000ms  k ran for 100ns on device 0, stream 0\n");
}

TEST(Recording, EachKindOfLaunchIsShownAtItsStart) {
  const Submission ours{.duration = 30};
  const Submission theirs{.duration = 30, .flags = Submission::kTimedAtEnd};
  const auto start = [](const Record& record) { return StartOf({1, 1, 100, record}); };
  EXPECT_EQ(start(Launch{ours, 1, {}, {}, 0, ""}), 100);
  EXPECT_EQ(start(Launch{theirs, 1, {}, {}, 0, ""}), 70);
  EXPECT_EQ(start(GraphLaunch{ours}), 100);
  EXPECT_EQ(start(GraphLaunch{theirs}), 100);
}

TEST(Recording, WritersAreMergedByTimeAndLoseNothing) {
  NewRecording recording;
  std::array<Appender, 5> appenders;
  std::vector<std::string> written;
  std::mt19937 random(4);
  for (uint64_t time = 0; time < 20000; ++time) {
    written.emplace_back(time % 5000 == 0 ? 300000 : random() % 100, static_cast<char>(time));
    appenders[random() % appenders.size()].Append(*recording, time, Note{"", written.back()});
  }
  for (Appender& appender : appenders) appender.Close();

  std::vector<std::string> read;
  recording.Read([&](const Event& event) { read.emplace_back(std::get<Note>(event.record).text); });
  EXPECT_TRUE(read == written);
}

// Far enough for the largest chunks, which a helper thread prepares.
TEST(Recording, ALongOneLosesNothingToAHugeRecordOrAFork) {
  NewRecording recording;
  Appender appender;
  std::vector<size_t> written;
  const auto append = [&](size_t size) {
    appender.Append(*recording, 0, Note{"", std::string(written.emplace_back(size), 'x')});
  };
  for (size_t i = 0; i < 900; ++i) append(i == 500 ? 2 * kLargestChunk : 8000 + i);
  EXPECT_EXIT((appender.CloseInChild(), append(7), _exit(0)), testing::ExitedWithCode(0), "");
  for (size_t i = 0; i < 200; ++i) append(9000 + i);
  appender.Close();

  std::vector<size_t> parent;
  std::vector<size_t> child;
  recording.Read([&](const Event& event) {
    (std::cmp_equal(event.process, getpid()) ? parent : child)
        .push_back(std::get<Note>(event.record).text.size());
  });
  EXPECT_EQ(parent, written);
  EXPECT_THAT(child, testing::ElementsAre(7));
}

TEST(Recording, RandomDamageIsRefusedOrHarmless) {
  std::mt19937 random(5);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = VersionOne();
    for (int i = 0; i < 2; ++i) bytes[2 * kPage + random() % 130] = static_cast<char>(random());
    try {
      LinesOf(bytes);
    } catch (const Unreadable&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Recording, NumbersOfEveryWidthComeBack) {
  NewRecording recording;
  Appender appender;
  std::vector<uint64_t> written;
  for (int bits = 0; bits < 64; ++bits) {
    const uint64_t power = uint64_t{1} << bits;
    for (const uint64_t number :
         {power - 1, power, power + (power - 1), 0xa5c3'96e1'7b2d'48f1 >> bits})
      appender.Append(*recording, 0, Free{written.emplace_back(number)});
  }
  appender.Close();
  std::vector<uint64_t> read;
  recording.Read([&](const Event& event) { read.push_back(std::get<Free>(event.record).address); });
  EXPECT_EQ(read, written);
}

}  // namespace
}  // namespace mycudart::trace
