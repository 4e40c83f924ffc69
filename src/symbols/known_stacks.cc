#include "symbols/known_stacks.h"

#include <utility>

namespace mycudart::symbols {
namespace {

// Frames of varying size, as with alloca, give one site any number of stacks.
constexpr size_t kMostStacks = 1 << 15;
constexpr int kDeepestNode = 100;

// The key for the stacks that have no return address in a node's slot. What they keep there may
// change from one time to the next.
constexpr uintptr_t kNoReturn = 0;

}  // namespace

KnownStacks::Node* KnownStacks::Descend(Node& root) {
  Node* node = &root;
  for (int depth = 0; depth < kDeepestNode; ++depth) {
    if (node->slot == nullptr || !node->IsThere()) return node;
    auto next = node->children.find(*node->slot);
    if (next == node->children.end()) next = node->children.find(kNoReturn);
    if (next == node->children.end()) return node;
    node = &next->second;
  }
  return nullptr;
}

std::optional<uint64_t> KnownStacks::Find(Extent extent) {
  const auto root = by_extent_.find(extent);
  const Node* node = root != by_extent_.end() ? Descend(root->second) : nullptr;
  if (node == nullptr || node->slot != nullptr || node->returns.empty() || !node->IsThere())
    return std::nullopt;
  return node->fingerprint;
}

void KnownStacks::Add(Extent extent, const std::vector<Slot>& slots, uint64_t fingerprint) {
  const auto is_outside = [&](Slot slot) { return slot < extent.first || slot >= extent.second; };
  if (std::ranges::any_of(slots, is_outside)) return;
  if (++count_ % kMostStacks == 0) Clear();
  Node* node = Descend(by_extent_[extent]);
  if (node == nullptr) return;
  const auto differing = std::ranges::find_if_not(node->returns, &Return::IsThere);
  if (differing != node->returns.end()) {  // The others move down.
    const auto [slot, value] = *differing;
    Node other =
        std::exchange(*node, Node{.returns = {node->returns.begin(), differing}, .slot = slot});
    node->children[value] = std::move(other);
  }
  if (node->slot != nullptr)
    node = &node->children[std::ranges::count(slots, node->slot) != 0 ? *node->slot : kNoReturn];
  std::vector<Return> returns;
  returns.reserve(slots.size());
  for (const Slot slot : slots) returns.push_back({slot, *slot});
  *node = {std::move(returns), fingerprint};
}

}  // namespace mycudart::symbols
