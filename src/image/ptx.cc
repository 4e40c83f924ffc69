// Finds the declarations in PTX. Judging the rest of it is the JIT compiler's job.
#include <algorithm>
#include <charconv>

#include "image/contents.h"

namespace mycudart::image {
namespace {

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
uint64_t NumberIn(std::string_view token) {
  const std::string_view digits =
      token.substr(std::min(token.find_first_of("0123456789"), token.size()));
  uint64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

// Reads what follows the state space in ".global .attribute(.managed) .align 4 .u32 name[2][3]".
Variable ReadVariable(Tokens& tokens) {
  Variable variable;
  uint64_t element_size = 1;
  uint64_t count = 1;
  for (auto token = tokens.Next(); !token.empty() && token != ";" && token != "=";
       token = tokens.Next()) {
    if (token == ".managed") {
      variable.managed = true;
    } else if (token == ".align") {
      tokens.Next();
    } else if (token == "[") {
      count *= NumberIn(tokens.Next());
    } else if (token.starts_with(".v")) {
      count *= NumberIn(token);
    } else if (token.starts_with('.')) {
      element_size = NumberIn(token) / 8;
    } else if (variable.name.empty() && token != "(" && token != ")") {
      variable.name = token;
    }
  }
  variable.size = element_size * count;
  return variable;
}

}  // namespace

Contents ReadPtx(Bytes ptx) {
  const size_t end = AsText(ptx).find('\0');
  if (end == std::string_view::npos) throw Malformed("the PTX is cut off (it has no final NUL)");

  Contents contents;
  Tokens tokens(AsText(ptx.first(end)));
  std::string_view previous;
  for (auto token = tokens.Next(); !token.empty(); previous = token, token = tokens.Next()) {
    if (token == ".target") {
      contents.architecture = static_cast<int>(NumberIn(tokens.Next()));
    } else if (previous == ".extern" || previous == ".ptr") {
      continue;  // Defined elsewhere, or the state space of a pointer parameter.
    } else if (token == ".entry") {
      contents.kernels.push_back(tokens.Next());
    } else if (token == ".global" || token == ".const") {
      contents.variables.push_back(ReadVariable(tokens));
    }
  }
  return contents;
}

}  // namespace mycudart::image
