// Text for people: messages, names and option values.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace mycudart {

// Joins strings and integers. (absl::StrCat would bring abseil's libraries into the process.)
template <typename... Pieces>
std::string Concat(const Pieces&... pieces) {
  std::string text;
  const auto append = [&text]<typename Piece>(const Piece& piece) {
    if constexpr (std::is_integral_v<Piece>) {
      text += std::to_string(piece);
    } else {
      text += piece;
    }
  };
  (append(pieces), ...);
  return text;
}

// The first bytes as a number, or an array of them. Those that are missing count as zeros.
template <typename T>
T FromBytes(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

// "4", or "(4, 2, 1)".
inline std::string DescribeShape(uint64_t x, uint64_t y, uint64_t z) {
  return y == 1 && z == 1 ? Concat(x) : Concat("(", x, ", ", y, ", ", z, ")");
}

// "0x7f00".
std::string DescribeAddress(uint64_t address);

// "4,100".
std::string WithCommas(uint64_t number);

// "1 launch", or "4,100 launches".
std::string Count(uint64_t number, std::string_view one, std::string_view several);

// "512 B", "4 MiB", or "1.5 GiB".
std::string DescribeSize(uint64_t bytes);

// "840ns", "3.21us", "12.4ms", or "1.50s".
std::string DescribeDuration(uint64_t nanoseconds);

// "12.5%".
std::string DescribeShare(uint64_t part, uint64_t whole);

std::string PadLeft(const std::string& text, size_t width);

// `text` as one word of a command that the user may paste into a shell.
std::string ShellWord(std::string_view text);

// What is no character becomes U+FFFD.
std::string AsUtf8(uint32_t c);

// Two digits.
std::string Hex(unsigned char byte);

// `text` with control characters and whatever is not UTF-8 written as \xNN, so that it cannot
// steer a terminal.
std::string Printable(std::string_view text);

// `text` without the white space around it.
std::string_view Trim(std::string_view text);

// Removes the start of `text`, up to and with `separator`, and returns it trimmed.
std::string_view TakeUntil(std::string_view& text, char separator);

// Whether any of those is a part of `text`.
bool HasAny(std::string_view text, std::initializer_list<std::string_view> parts);

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> starts);

// Compares ASCII text, ignoring case.
bool EqualsIgnoreCase(std::string_view a, std::string_view b);

}  // namespace mycudart
