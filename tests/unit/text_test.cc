#include "base/text.h"

#include <gtest/gtest.h>

namespace mycudart {
namespace {

TEST(Text, PrintableEscapesWhatSteersATerminal) {
  EXPECT_EQ(Printable("a\x1b[2J\n\x7f\xc2\x9b"), "a\\x1b[2J\\x0a\\x7f\\x9b");
}

TEST(Text, PrintableEscapesWhatIsNotUtf8) {
  EXPECT_EQ(Printable("\x9b|\xe9t|\xc0\x9b|\xff|\xe6\xa0"), R"(\x9b|\xe9t|\xc0\x9b|\xff|\xe6\xa0)");
}

TEST(Text, PrintableKeepsOtherLanguages) { EXPECT_EQ(Printable("größe ©核"), "größe ©核"); }

TEST(Text, TrimRemovesLineEndings) {
  EXPECT_EQ(Trim(" off\r\n"), "off");
  EXPECT_EQ(Trim(" \t"), "");
}

TEST(Text, SizesHaveOneDecimalAtMost) {
  EXPECT_EQ(DescribeSize(0), "0 B");
  EXPECT_EQ(DescribeSize(4 << 20), "4 MiB");
  EXPECT_EQ(DescribeSize(1536), "1.5 KiB");
  EXPECT_EQ(DescribeSize(UINT64_MAX), "16 EiB");
}

TEST(Text, AShellWordIsQuotedIfItHasTo) {
  EXPECT_EQ(ShellWord("./a-1"), "./a-1");
  EXPECT_EQ(ShellWord(""), "''");
  EXPECT_EQ(ShellWord("it's $x"), R"('it'\''s $x')");
}

}  // namespace
}  // namespace mycudart
