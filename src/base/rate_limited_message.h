#pragma once
#include <array>
#include <atomic>
#include <functional>
#include <string_view>

#include "base/guarded.h"
#include "base/log.h"

namespace mycudart {

// One reason for which calls are refused. Programs such as autotuners provoke errors on purpose, so
// it is said once for each of a few subjects, and after that only with MYCUDART_LOG=info. It takes
// no lock, and so works in a forked child.
class RateLimitedMessage {
 public:
  void Say(std::string_view subject, const auto& make_message) noexcept {
    const LogLevel level =
        IsNew(std::hash<std::string_view>()(subject) | 1) ? LogLevel::kError : LogLevel::kInfo;
    Guarded([&] {
      if (IsLogged(level)) Log(level, make_message());
    });
  }

 private:
  bool IsNew(size_t hash) {
    for (std::atomic<size_t>& slot : said_) {
      size_t found = 0;
      if (slot.compare_exchange_strong(found, hash)) return true;
      if (found == hash) return false;
    }
    return false;
  }

  std::array<std::atomic<size_t>, 2> said_{};
};

}  // namespace mycudart
