// What the records so far tell about one process: its kernels, sites, ranges, allocations, streams
// and graphs.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "symbols/signature.h"
#include "trace/format/record.h"
#include "trace/view.h"

namespace mycudart::trace {

class ProcessModel {
 public:
  struct Kernel {
    symbols::Signature signature;  // Shortened unless the view is full.
    std::string mangled;
    std::string image;
    bool has_layout = false;
    bool shown = true;
  };

  struct SiteText {
    std::string text;
    uint64_t unix_time = 0;
  };

  struct Range {
    std::string name;
    uint64_t start = 0;
    uint32_t thread = 0;
  };

  // A program that never ends its ranges must not fill the memory. The oldest are forgotten.
  static constexpr size_t kMostOpenRanges = 1 << 16;

  void Apply(const Event& event, const View& view);

  const std::string& name() const { return name_; }
  const Kernel& kernel(uint64_t id) const;
  const SiteText& site(uint64_t id) const;  // Empty if it is unknown.

  // Whether the recording lacks kernels that were left out by their names.
  bool lacks_kernels() const { return lacks_kernels_; }

  // The number of the latest allocation.
  uint64_t allocations() const { return allocations_; }

  // By id.
  const std::map<uint64_t, Range>& open_ranges() const { return open_ranges_; }

  // What the latest RangeEnd has ended, if its beginning was seen.
  const std::optional<Range>& ended_range() const { return ended_range_; }

  // "#3+512", "#2 (freed)", "null", or the address, as things stood at `time`.
  std::string Pointer(uint64_t address, uint64_t time) const;

  // An older recording has handles in place of ids. Those are numbered as they are asked for.
  std::string Stream(uint64_t stream);
  std::string Graph(uint64_t graph);

  // The number of an allocation that `thread` made at `time` or later.
  std::optional<uint64_t> AllocatedSince(uint32_t thread, uint64_t time) const;

 private:
  struct Block {
    uint64_t size = 0;
    uint64_t number = 0;
    uint64_t context = 0;
    size_t context_ends = 0;  // How often a context with that handle had ended before.
    uint64_t freed_at = UINT64_MAX;
  };
  struct Latest {
    uint64_t time = 0;
    uint64_t number = 0;
  };

  void Define(const KernelDefinition& definition, const View& view);
  void Allocate(const Allocation& allocation);

  std::string name_;
  bool lacks_kernels_ = false;
  bool has_ids_ = false;
  std::unordered_map<uint64_t, Kernel> kernels_;
  std::unordered_map<uint64_t, SiteText> sites_;
  std::map<uint64_t, Range> open_ranges_;
  std::optional<Range> ended_range_;
  std::map<uint64_t, Block> blocks_;  // By address. A freed one stays until its place is reused.
  std::unordered_map<uint64_t, std::vector<uint64_t>> context_ends_;  // Their times.
  uint64_t allocations_ = 0;
  std::unordered_map<uint32_t, Latest> latest_;  // By thread.
  std::unordered_map<uint64_t, size_t> streams_;
  std::unordered_map<uint64_t, size_t> graphs_;
};

}  // namespace mycudart::trace
