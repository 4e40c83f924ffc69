#include <gmock/gmock.h>
#include <sys/mman.h>

#include <random>

#include "journal/launches.h"

namespace mycudart::journal {
namespace {

// A program that is being debugged may well write over it.
TEST(Journal, OneThatIsFullOfNonsenseIsStillRead) {
  void* start =
      mmap(nullptr, sizeof(Journal), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(start, MAP_FAILED);
  Journal& journal = *static_cast<Journal*>(start);
  std::mt19937_64 random(16);  // NOLINT(bugprone-random-generator-seed)
  const auto scribble = [&](auto* first, size_t count) {
    for (Word& word : std::span(reinterpret_cast<Word*>(first), count * sizeof *first / 8))
      word = random() % 8 == 0 ? random() : random() % 3 << 32 | random() % 24;
  };
  size_t launches = 0;
  for (int round = 0; round < 40; ++round) {
    scribble(&journal.header, 1);
    scribble(journal.streams.data(), 24);
    scribble(journal.calls.data(), 24);
    scribble(journal.launches.data(), 24);
    scribble(journal.nodes.data(), 24);
    scribble(journal.backlog.data(), 24);
    scribble(journal.allocations.data(), 24);
    scribble(journal.tensors.data(), 24);
    scribble(journal.texts.data(), 64);
    journal.header.launches = 23;
    for (uint64_t i = 0; i < 24; ++i) journal.launches[i].number = journal.nodes[i].number = i;
    const Snapshot snapshot(journal);
    const std::vector<Group> groups = GroupLaunches(snapshot);
    const std::string list = ListGroups(snapshot, groups, PythonLineOnly);
    EXPECT_EQ(std::ranges::count(list, '\n'), groups.size());
    EXPECT_LE(ReadOpenCalls(journal).size(), 48);
    launches += snapshot.pending.size();
  }
  EXPECT_GT(launches, 100);
  munmap(start, sizeof(Journal));
}

}  // namespace
}  // namespace mycudart::journal
