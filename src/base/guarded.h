#pragma once
#include <exception>

namespace mycudart {

// For bookkeeping and messages, which must not harm the program: if memory runs out, the action is
// left undone.
void Guarded(const auto& action) noexcept try {
  action();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace mycudart
