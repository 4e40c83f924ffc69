// Colour, for a terminal only.
#pragma once
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/text.h"

namespace mycudart::cli {

enum class Colour : uint8_t { kBold = 1, kRed = 31, kGreen = 32, kYellow = 33 };

// `text` as it is to be written to stdout.
inline std::string Paint(Colour colour, std::string_view text) {
  static const bool wanted = isatty(STDOUT_FILENO) != 0 && *(std::getenv("NO_COLOR") ?: "") == 0 &&
                             std::string_view(std::getenv("TERM") ?: "") != "dumb";
  return wanted ? Concat("\x1b[", static_cast<int>(colour), "m", text, "\x1b[0m") : Concat(text);
}

}  // namespace mycudart::cli
