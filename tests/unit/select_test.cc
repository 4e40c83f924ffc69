#include "image/select.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "support/fixtures.h"

namespace mycudart::image {
namespace {

using namespace mycudart::test;
using testing::ElementsAre;
using enum Kind;
using enum Variant;

constexpr int kGpus[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

std::vector<int> GpusFor(const Target& target) {
  std::vector<int> gpus;
  std::ranges::copy_if(kGpus, std::back_inserter(gpus), [&](int gpu) { return Fits(target, gpu); });
  return gpus;
}

std::string Selected(const Container& container, int gpu, Accept accept = Accept::kCubinOrPtx) {
  const Entry* entry = Select(container, gpu, accept);
  return entry != nullptr ? Name(entry->target) : "";
}

TEST(Fit, ACubinRunsOnLaterMinorsOfItsMajor) {
  EXPECT_THAT(GpusFor({kCubin, 75}), ElementsAre(75));
  EXPECT_THAT(GpusFor({kCubin, 80}), ElementsAre(80, 86, 87, 88, 89));
  EXPECT_THAT(GpusFor({kCubin, 89}), ElementsAre(89));
  EXPECT_THAT(GpusFor({kCubin, 100}), ElementsAre(100, 103));
  EXPECT_THAT(GpusFor({kCubin, 120}), ElementsAre(120, 121));
}

TEST(Fit, PlainPtxRunsOnEveryLaterGpu) {
  EXPECT_THAT(GpusFor({kPtx, 90}), ElementsAre(90, 100, 103, 110, 120, 121));
}

TEST(Fit, SpecificCodeRunsOnOneArchitecture) {
  for (const int gpu : {90, 100, 103, 110, 120, 121}) {
    EXPECT_THAT(GpusFor({kCubin, gpu, kSpecific}), ElementsAre(gpu));
    EXPECT_THAT(GpusFor({kPtx, gpu, kSpecific}), ElementsAre(gpu));
  }
}

TEST(Fit, FamilyCodeRunsOnLaterMembersOfItsFamily) {
  for (const Kind kind : {kCubin, kPtx}) {
    EXPECT_THAT(GpusFor({kind, 100, kFamily}), ElementsAre(100, 103));
    EXPECT_THAT(GpusFor({kind, 101, kFamily}), ElementsAre());
    EXPECT_THAT(GpusFor({kind, 103, kFamily}), ElementsAre(103));
    EXPECT_THAT(GpusFor({kind, 110, kFamily}), ElementsAre(110));
    EXPECT_THAT(GpusFor({kind, 120, kFamily}), ElementsAre(120, 121));
  }
}

TEST(Fit, ArchitecturesAreReadAsPeopleTypeThem) {
  for (const char* text : {"90", "9.0", "sm_90", "SM_90", " 90\r"}) {
    EXPECT_EQ(ParseArchitecture(text), 90) << text;
  }
  EXPECT_EQ(ParseArchitecture("12.1"), 121);
  for (const char* text : {"", "9", "sm_", "90x", "-90", "9.00", "99999999999"}) {
    EXPECT_EQ(ParseArchitecture(text), std::nullopt) << text;
  }
}

TEST(Select, FollowsTheDriversTableOnSm90) {
  for (const Selection& row : SelectionTable()) {
    const std::string bytes = Fixture(row.fixture);
    const Accept accept = row.force_ptx ? Accept::kOnlyPtx : Accept::kCubinOrPtx;
    EXPECT_EQ(Selected(ReadContainer(bytes), 90, accept), row.image) << row;
  }
}

TEST(Select, KnowsTheFamilies) {
  const std::string bytes = Fixture("families");
  const Container container = ReadContainer(bytes);
  EXPECT_EQ(Selected(container, 90), "");
  EXPECT_EQ(Selected(container, 100), "cubin sm_100f");
  EXPECT_EQ(Selected(container, 103), "cubin sm_103a");
  EXPECT_EQ(Selected(container, 110), "cubin sm_110");
  EXPECT_EQ(Selected(container, 121), "PTX compute_120f");
}

TEST(Select, TheOrderOfEntriesNeverMatters) {
  std::mt19937 random(90);
  for (int round = 0; round < 500; ++round) {
    Container container(random() % 8);
    for (Entry& entry : container) {
      entry.target = {static_cast<Kind>(random() % 4), kGpus[random() % std::size(kGpus)],
                      static_cast<Variant>(random() % 3)};
    }
    Container shuffled = container;
    std::ranges::shuffle(shuffled, random);
    for (const int gpu : kGpus) {
      ASSERT_EQ(Selected(container, gpu), Selected(shuffled, gpu));
      const auto fits = [gpu](const Entry& entry) { return Fits(entry.target, gpu); };
      ASSERT_EQ(Select(container, gpu) != nullptr, std::ranges::any_of(container, fits));
    }
  }
}

}  // namespace
}  // namespace mycudart::image
