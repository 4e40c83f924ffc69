// What the readers of PTX share.
#pragma once
#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace mycudart::image {

// Splits PTX into words ("ld.global.u32", ".entry", "$str") and single punctuation marks, leaving
// out comments and strings. An empty token marks the end.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  std::string_view Next() {
    SkipFiller();
    const auto length = std::ranges::find_if_not(rest_, InWord) - rest_.begin();
    const std::string_view token = rest_.substr(0, std::max<size_t>(length, 1));
    rest_.remove_prefix(token.size());
    return token;
  }

 private:
  static bool InWord(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '$' || c == '.' || c == '%';
  }

  void SkipFiller() {
    while (!rest_.empty()) {
      if (static_cast<unsigned char>(rest_[0]) <= ' ') {
        rest_.remove_prefix(1);
      } else if (!Skip("//", "\n") && !Skip("/*", "*/") && !Skip("\"", "\"")) {
        return;
      }
    }
  }

  bool Skip(std::string_view opening, std::string_view closing) {
    if (!rest_.starts_with(opening)) return false;
    const size_t end = rest_.find(closing, opening.size());
    rest_.remove_prefix(end == std::string_view::npos ? rest_.size() : end + closing.size());
    return true;
  }

  std::string_view rest_;
};

// The first number in `token`: 90 for "sm_90a", 32 for ".u32"; 0 if there is none.
inline uint64_t NumberIn(std::string_view token) {
  const std::string_view digits =
      token.substr(std::min(token.find_first_of("0123456789"), token.size()));
  uint64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

}  // namespace mycudart::image
