#include "symbols/known_stacks.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

namespace mycudart::symbols {
namespace {

// A stack that is made up: return addresses by their places, with other data in between.
class KnownStacksTest : public testing::Test {
 protected:
  using Returns = std::map<size_t, uintptr_t>;

  // Whether it was known. If so, its fingerprint has to be right.
  bool Visit(const Returns& returns, uint64_t fingerprint) {
    std::ranges::generate(words, [&] { return random(); });
    std::vector<KnownStacks::Slot> slots;
    for (const auto& [place, address] : returns) slots.push_back(&(words.at(place) = address));
    const std::optional<uint64_t> found = known.Find({words.begin(), words.end()});
    EXPECT_EQ(found.value_or(fingerprint), fingerprint);
    if (!found) known.Add({words.begin(), words.end()}, slots, fingerprint);
    return found.has_value();
  }

  KnownStacks known;
  std::array<uintptr_t, 1024> words{};
  std::mt19937_64 random{1};  // NOLINT(bugprone-random-generator-seed)
};

TEST_F(KnownStacksTest, StacksThatDifferInAFramesSizeAreAllKnown) {
  const std::array<Returns, 3> stacks = {{{{1, 100}, {8, 200}, {12, 300}},
                                          {{1, 100}, {10, 200}, {14, 400}},
                                          {{1, 100}, {12, 200}, {16, 500}}}};
  for (size_t i = 0; i < stacks.size(); ++i) EXPECT_FALSE(Visit(stacks[i], i));
  for (size_t i = 0; i < stacks.size(); ++i) EXPECT_TRUE(Visit(stacks[i], i));
}

TEST_F(KnownStacksTest, RandomStacksAreSoonKnownAndNeverConfused) {
  std::vector<Returns> stacks(500);
  for (size_t i = 0; i < stacks.size(); ++i) {
    size_t place = 0;
    for (int depth = 0; depth < 10; ++depth)
      stacks[i][place += 1 + random() % 2] = 1 + random() % 3;
    stacks[i][place + 1] = 1000 + i;
  }
  for (int round = 0; round < 3; ++round) {
    for (size_t i = 0; i < stacks.size(); ++i) Visit(stacks[i], i);
  }
  for (size_t i = 0; i < stacks.size(); ++i) EXPECT_TRUE(Visit(stacks[i], i)) << i;
}

TEST_F(KnownStacksTest, AFrameOfEverNewSizesIsGivenUpOn) {
  for (size_t size = 1; size < words.size(); ++size) Visit({{size, 100}}, size);
  EXPECT_TRUE(Visit({{1, 100}}, 1));
  EXPECT_FALSE(Visit({{1000, 100}}, 1000));
}

TEST_F(KnownStacksTest, NothingIsReadPastTheEndOfAShorterStackInTheSamePlace) {
  const size_t page = getpagesize();
  void* memory =
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  auto* const near = static_cast<uintptr_t*>(memory);
  uintptr_t* const far = &near[page / 8];
  *far = 100;
  known.Add({near, far + 1}, {far}, 1);
  known.Add({near, nullptr}, {far}, 2);  // As a fiber's, whose end is unknown.
  EXPECT_EQ(known.Find({near, far + 1}), 1);
  ASSERT_EQ(mprotect(far, page, PROT_NONE), 0);
  EXPECT_EQ(known.Find({near, far}), std::nullopt);
  EXPECT_EQ(known.Find({near, nullptr}), std::nullopt);
  munmap(memory, 2 * page);
}

}  // namespace
}  // namespace mycudart::symbols
