// Unwinding takes as long as a launch. A stack that comes again is known without it, by having the
// same return addresses in the same places. The caller does the locking.
#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace mycudart::symbols {

class KnownStacks {
 public:
  using Slot = const uintptr_t*;  // Where a stack has a return address.

  // Both are for the stack that now lies above `frame`.
  std::optional<uint64_t> Find(const void* frame);
  void Add(const void* frame, const std::vector<Slot>& slots, uint64_t fingerprint);

  void Clear() { by_frame_.clear(); }

 private:
  struct Return {
    bool IsThere() const { return *slot == value; }
    Slot slot;
    uintptr_t value;
  };

  // The stacks above one frame form a tree. A leaf has a whole stack. Any other node has the start
  // that its stacks share, and the slot in which they first differ, which chooses the next node.
  // Slots are read only up to the first difference, since another stack may have come to lie there
  // and end sooner.
  struct Node {
    bool IsThere() const { return std::ranges::all_of(returns, &Return::IsThere); }
    std::vector<Return> returns{};
    uint64_t fingerprint = 0;
    Slot slot = nullptr;
    std::map<uintptr_t, Node> children{};
  };

  // The last node that the present stack leads to, or null if that is too deep to be worth it.
  static Node* Descend(Node& root);

  std::map<const void*, Node> by_frame_;
  size_t count_ = 0;
};

}  // namespace mycudart::symbols
