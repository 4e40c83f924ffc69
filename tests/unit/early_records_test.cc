#include "trace/recorder/early_records.h"

#include <gtest/gtest.h>

namespace mycudart::recorder {
namespace {

constexpr RecordBounds kBounds{.origin = 100, .now = 200, .last_correlation = 9};
constexpr RecordFields kTrue{.kind = 1, .start = 110, .end = 120, .correlation = 9};

TEST(EarlyRecords, AreBelievedOnceTheyHaveStayedTheSame) {
  EarlyRecords early;
  std::vector records = {kTrue, kTrue, kTrue};
  EXPECT_EQ(early.Believe(records, kBounds), 0);
  records[1].end = 130;
  EXPECT_EQ(early.Believe(records, kBounds), 1);
  EXPECT_EQ(early.Believe(std::span(records).subspan(1), kBounds), 2);
  EXPECT_TRUE(std::ranges::equal(early.believed(), records));
}

TEST(EarlyRecords, ThatCannotBeTrueHoldUpTheRest) {
  for (const RecordFields& impossible :
       {RecordFields{.start = 99, .end = 120}, RecordFields{.start = 130, .end = 120},
        RecordFields{.start = 110, .end = 201},
        RecordFields{.start = 110, .end = 120, .correlation = 10}}) {
    EarlyRecords early;
    const std::vector records = {kTrue, impossible, kTrue};
    early.Believe(records, kBounds);
    EXPECT_EQ(early.Believe(records, kBounds), 1);
  }
}

}  // namespace
}  // namespace mycudart::recorder
