// Messages on stderr, as far as MYCUDART_LOG allows.
#pragma once
#include <cstdint>
#include <string_view>

namespace mycudart {

enum class LogLevel : std::uint8_t {
  kOff,
  kError,  // Why something cannot run. The default.
  kInfo,   // Also what the runtime worked around.
};

bool IsLogged(LogLevel level);

// Writes "mycudart: <message>" and a newline in one piece.
[[gnu::cold]] void Log(LogLevel level, std::string_view message);

}  // namespace mycudart
