// Which of the program's allocations may be kept when it frees them, and those that are kept. It
// makes no driver call, and has no lock of its own.
#pragma once
#include <cuda.h>

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

namespace mycudart::layers::cache {

struct Block {
  CUdeviceptr address = 0;
  size_t size = 0;
  CUcontext context = nullptr;
  uint64_t context_id = 0;
};

class Blocks {
 public:
  static constexpr size_t kMostKept = 64;

  explicit Blocks(size_t most_bytes) : most_bytes_(most_bytes) {}

  void NoteLive(const Block& block) {
    if (block.size <= most_bytes_) live_[block.address] = block;
  }

  // For one that must really be freed.
  void Disown(CUdeviceptr address) { live_.erase(address); }

  // For one that the program frees. Returns it if it is worth keeping: its size has been freed
  // before, as in a loop.
  std::optional<Block> NoteFree(CUdeviceptr address) {
    const auto live = live_.extract(address);
    if (!live) return std::nullopt;
    if (std::ranges::count(freed_sizes_, live.mapped().size) != 0) return live.mapped();
    freed_sizes_[sizes_seen_++ % freed_sizes_.size()] = live.mapped().size;
    return std::nullopt;
  }

  void Keep(const Block& block) {
    kept_.push_back(block);
    kept_bytes_ += block.size;
  }

  // Those that have to make room, which are the oldest.
  std::vector<Block> TakeExcess() {
    return TakeIf(
        [&](const Block&) { return kept_bytes_ > most_bytes_ || kept_.size() > kMostKept; });
  }

  // One of just that size, since the driver checks copies against it.
  std::optional<Block> Reuse(size_t size, uint64_t context_id) {
    const auto found = std::find_if(kept_.rbegin(), kept_.rend(), [=](const Block& block) {
      return block.size == size && block.context_id == context_id;
    });
    if (found == kept_.rend()) return std::nullopt;
    const Block block = *found;
    live_[block.address] = block;
    kept_.erase(std::next(found).base());
    kept_bytes_ -= size;
    return block;
  }

  std::vector<Block> TakeIf(const auto& is_wanted) {
    std::vector<Block> taken;
    for (auto block = kept_.begin(); block != kept_.end();) {
      if (!is_wanted(*block)) {
        ++block;
        continue;
      }
      taken.push_back(*block);
      kept_bytes_ -= block->size;
      block = kept_.erase(block);
    }
    return taken;
  }

  void ForgetContext(uint64_t id) {
    TakeIf([=](const Block& block) { return block.context_id == id; });
    std::erase_if(live_, [=](const auto& live) { return live.second.context_id == id; });
  }

  size_t KeptBytesOf(uint64_t context_id) const {
    size_t bytes = 0;
    for (const Block& block : kept_) bytes += block.context_id == context_id ? block.size : 0;
    return bytes;
  }

  const std::deque<Block>& kept() const { return kept_; }

 private:
  size_t most_bytes_;
  std::unordered_map<CUdeviceptr, Block> live_;
  std::deque<Block> kept_;  // The oldest first.
  size_t kept_bytes_ = 0;
  std::array<size_t, 64> freed_sizes_{};
  size_t sizes_seen_ = 0;
};

}  // namespace mycudart::layers::cache
