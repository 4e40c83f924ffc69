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

// "4", or "(4, 2, 1)".
inline std::string DescribeShape(uint64_t x, uint64_t y, uint64_t z) {
  return y == 1 && z == 1 ? Concat(x) : Concat("(", x, ", ", y, ", ", z, ")");
}

// "0x7f00".
std::string DescribeAddress(uint64_t address);

// Two digits.
std::string Hex(unsigned char byte);

// `text` with its control characters written as \xNN, so that it cannot steer a terminal.
std::string Printable(std::string_view text);

// `text` without the white space around it.
std::string_view Trim(std::string_view text);

// Removes the start of `text`, up to and with `separator`, and returns it trimmed.
std::string_view TakeUntil(std::string_view& text, char separator);

// Compares ASCII text, ignoring case.
bool EqualsIgnoreCase(std::string_view a, std::string_view b);

}  // namespace mycudart
