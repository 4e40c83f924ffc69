#include "dump/core_dump.h"

#include <gmock/gmock.h>

#include <random>

#include "support/made_up_dump.h"

namespace mycudart::dump {
namespace {

using test::MadeUpDump;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Optional;

CoreDump ReadBack(const MadeUpDump& dump) { return ReadCoreDump(dump.Write()); }

TEST(CoreDump, GivesTheKernelLineWarpAndArgumentsOfAFaultWhateverANewerDriverAdds) {
  for (const size_t extra_bytes : {0, 24}) {
    const CoreDump dump = ReadBack({.arguments = "sixteen bytes...", .extra_bytes = extra_bytes});
    EXPECT_EQ(dump.exception, "illegal address");
    EXPECT_THAT(dump.stops,
                ElementsAre(FieldsAre(
                    "_Z7scatterIfEvPT_l", ElementsAre("scatter.cu:41"),
                    Optional(FieldsAre(Index{4, 1, 1}, Index{32, 1, 1},
                                       Optional(std::string("sixteen bytes...")))),
                    Optional(FieldsAre(Index{2, 0, 0}, Index{0, 0, 0}, Index{31, 0, 0})), 0)));
  }
}

TEST(CoreDump, AnAssertionIsOneThreadsAndLiesBeforeItsNextInstruction) {
  const CoreDump dump = ReadBack({.exception = 12, .faulty_lanes = 1 << 5, .has_error_pc = false});
  EXPECT_EQ(dump.exception, "failed assertion");
  EXPECT_THAT(dump.stops.at(0).lines, ElementsAre("scatter.cu:40"));
  EXPECT_THAT(dump.stops.at(0).threads,
              Optional(FieldsAre(Index{2, 0, 0}, Index{5, 0, 0}, Index{5, 0, 0})));
}

TEST(CoreDump, OfAWarpThatHasExitedOnlyTheInstructionIsKnown) {
  EXPECT_THAT(ReadBack({.has_exited = true}).stops,
              ElementsAre(FieldsAre("_Z7scatterIfEvPT_l", ElementsAre("scatter.cu:41"),
                                    testing::Eq(std::nullopt), testing::Eq(std::nullopt), 0)));
}

TEST(CoreDump, WithoutAnInstructionNoKernelIsGuessed) {
  EXPECT_EQ(ReadBack({.has_error_pc = false, .has_exited = true}).stops.at(0).function, "");
}

TEST(CoreDump, ACubinWithoutLineInformationGivesNoLine) {
  EXPECT_THAT(ReadBack({.has_lines = false}).stops.at(0).lines, IsEmpty());
}

TEST(CoreDump, AnInlinedLineComesWithItsCallers) {
  EXPECT_THAT(ReadBack({.is_inlined = true}).stops.at(0).lines,
              ElementsAre("scatter.cu:60", "scatter.cu:50", "scatter.cu:41"));
}

TEST(CoreDump, AStackIsMeasuredOnlyForAnAddressOutOfRangeInACalledFunction) {
  EXPECT_EQ(ReadBack({.exception = 5, .is_in_call = true}).stops.at(0).stack_bytes, 1152);
  EXPECT_EQ(ReadBack({.exception = 5}).stops.at(0).stack_bytes, 0);
  EXPECT_EQ(ReadBack({.is_in_call = true}).stops.at(0).stack_bytes, 0);
}

TEST(CoreDump, ATrapHasNoExceptionCode) {
  EXPECT_EQ(ReadBack({.exception = 0, .has_trapped = true}).exception, "trap");
}

TEST(CoreDump, OneThatWasAskedForShowsWhereEachGridIs) {
  const CoreDump dump = ReadBack({.exception = 0});
  EXPECT_EQ(dump.exception, "");
  EXPECT_THAT(dump.stops.at(0).lines, ElementsAre("scatter.cu:41"));
}

TEST(CoreDump, OneThatIsCutOffAnywhereIsRefused) {
  const std::string whole = MadeUpDump().Write();
  for (size_t size = 0; size < whole.size(); size += 7)
    EXPECT_THROW(ReadCoreDump(std::span(whole).first(size)), image::Malformed) << size;
}

TEST(CoreDump, ADamagedOneIsReadOrRefused) {
  const std::string whole = MadeUpDump().Write();
  std::mt19937 random(16);  // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = whole;
    for (int i = 0; i < 4; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      EXPECT_LE(ReadCoreDump(bytes).stops.size(), 16);
    } catch (const image::Malformed&) {
      ++refused;
    }
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(100), testing::Lt(2900)));
}

TEST(CoreDump, EachExceptionOfTheDebuggersHeaderHasAName) {
  const std::set<uint32_t> reserved = {11, 13, 15, 16};
  for (uint32_t code = 4; code <= 35; ++code)
    EXPECT_EQ(dump::NameException(code).starts_with("exception "), reserved.contains(code)) << code;
  EXPECT_EQ(dump::NameException(36), "exception 36");
}

}  // namespace
}  // namespace mycudart::dump
