#pragma once
#include <exception>

#include "base/no_cancel.h"

namespace mycudart {

// For bookkeeping and messages, which must not harm the program: if memory runs out, the action is
// left undone. It cannot be cancelled, since that would end the process.
void Guarded(const auto& action) noexcept try {
  const NoCancel no_cancel;
  action();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace mycudart
