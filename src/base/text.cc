#include "base/text.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdio>

namespace mycudart {
namespace {

// Of the character that `text` starts with, in bytes. 0 if that is not UTF-8.
size_t LengthOfCharacter(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  const size_t length = std::countl_one(first);
  const auto follows = [](char byte) { return (byte & 0xc0) == 0x80; };
  const bool is_whole =
      length <= text.size() && std::ranges::all_of(text.substr(1, length - 1), follows);
  return first >= 0xc2 && first <= 0xf4 && is_whole ? length : 0;
}

}  // namespace

std::string DescribeAddress(uint64_t address) {
  char digits[16];
  return "0x" + std::string(digits, std::to_chars(digits, std::end(digits), address, 16).ptr);
}

std::string WithCommas(uint64_t number) {
  std::string text = Concat(number);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string Count(uint64_t number, std::string_view one, std::string_view several) {
  return Concat(WithCommas(number), " ", number == 1 ? one : several);
}

std::string DescribeSize(uint64_t bytes) {
  constexpr const char* kUnits[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
  const int unit = bytes == 0 ? 0 : (63 - std::countl_zero(bytes)) / 10;
  const auto tenths = std::llround(std::ldexp(static_cast<double>(bytes), -10 * unit) * 10);
  return Concat(tenths / 10, tenths % 10 != 0 ? Concat(".", tenths % 10) : "", kUnits[unit]);
}

std::string DescribeDuration(uint64_t nanoseconds) {
  if (nanoseconds < 1000) return Concat(nanoseconds, "ns");
  constexpr const char* kUnits[] = {"us", "ms", "s"};
  size_t unit = 0;
  double value = static_cast<double>(nanoseconds) / 1000;
  for (; value >= 999.5 && unit + 1 < std::size(kUnits); ++unit) value /= 1000;
  char text[32];
  std::snprintf(text, sizeof text, "%.*f%s",
                value < 10    ? 2
                : value < 100 ? 1
                              : 0,
                value, kUnits[unit]);
  return text;
}

std::string DescribeShare(uint64_t part, uint64_t whole) {
  const auto tenths = std::llround(1000.0L * part / std::max<uint64_t>(whole, 1));
  return Concat(tenths / 10, ".", tenths % 10, "%");
}

std::string PadLeft(const std::string& text, size_t width) {
  return std::string(width - std::min(width, text.size()), ' ') + text;
}

std::string ShellWord(std::string_view text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("+-./_").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

std::string AsUtf8(uint32_t c) {
  if (c < 0x80) return {static_cast<char>(c)};
  if (c > 0x10FFFF) c = 0xFFFD;
  int rest = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  std::string text(1, static_cast<char>(0xFF80 >> rest | c >> 6 * rest));
  while (rest-- > 0) text += static_cast<char>(0x80 | (c >> 6 * rest & 0x3F));
  return text;
}

std::string Hex(unsigned char byte) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  return {kDigits[byte >> 4], kDigits[byte & 15]};
}

std::string Printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = LengthOfCharacter(text);
    const std::string_view bytes = text.substr(0, std::max<size_t>(length, 1));
    const auto last = static_cast<unsigned char>(bytes.back());
    // UTF-8 spells the C1 controls, which terminals also obey, as C2 80 to C2 9F.
    const bool is_control = last < 0x20 || last == 0x7f || (bytes[0] == '\xc2' && last < 0xa0);
    if (length == 0 || is_control) {
      result += "\\x" + Hex(last);
    } else {
      result += bytes;
    }
    text.remove_prefix(bytes.size());
  }
  return result;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

bool HasAny(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [=](auto part) { return text.find(part) < text.size(); });
}

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [=](auto start) { return text.starts_with(start); });
}

bool EqualsIgnoreCase(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return Trim(part);
}

}  // namespace mycudart
