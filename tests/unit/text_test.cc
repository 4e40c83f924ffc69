#include "base/text.h"

#include <gtest/gtest.h>

namespace mycudart {
namespace {

TEST(Text, PrintableEscapesWhatSteersATerminal) {
  EXPECT_EQ(Printable("a\x1b[2J\n\x7f\xc2\x9b"), "a\\x1b[2J\\x0a\\x7f\\x9b");
}

TEST(Text, PrintableKeepsOtherLanguages) { EXPECT_EQ(Printable("größe ©核"), "größe ©核"); }

TEST(Text, TrimRemovesLineEndings) {
  EXPECT_EQ(Trim(" off\r\n"), "off");
  EXPECT_EQ(Trim(" \t"), "");
}

}  // namespace
}  // namespace mycudart
