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

  // From a frame to the end of its thread's stack. Nothing else is read, since another stack may
  // later lie in the same place, and end sooner.
  using Extent = std::pair<const void*, const void*>;

  // Both are for the stack that is there now.
  std::optional<uint64_t> Find(Extent extent);
  void Add(Extent extent, const std::vector<Slot>& slots, uint64_t fingerprint);

  void Clear() { by_extent_.clear(); }

 private:
  struct Return {
    bool IsThere() const { return *slot == value; }
    Slot slot;
    uintptr_t value;
  };

  // The stacks of one extent form a tree. A leaf has a whole stack. Any other node has the start
  // that its stacks share, and the slot in which they first differ, which chooses the next node.
  struct Node {
    bool IsThere() const { return std::ranges::all_of(returns, &Return::IsThere); }
    std::vector<Return> returns{};
    uint64_t fingerprint = 0;
    Slot slot = nullptr;
    std::map<uintptr_t, Node> children{};
  };

  // The last node that the present stack leads to, or null if that is too deep to be worth it.
  static Node* Descend(Node& root);

  std::map<Extent, Node> by_extent_;
  size_t count_ = 0;
};

}  // namespace mycudart::symbols
