// What the records so far tell about one process: its kernels, allocations, streams and graphs.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "trace/record.h"
#include "trace/signature.h"

namespace mycudart::trace {

struct View {
  std::string kernel;  // Only kernels with this in their names.
  bool full = false;   // Whole names, and all of a struct's bytes.
};

class ProcessModel {
 public:
  struct Kernel {
    Signature signature;  // Shortened unless the view is full.
    std::string full_name;
    std::string image;
    bool has_layout = false;
    bool shown = true;
  };

  void Apply(const Event& event, const View& view);

  const std::string& name() const { return name_; }
  const Kernel& kernel(uint64_t id) const;

  // "#3+512", "#2 (freed)", "null", or the address, as things stood at `time`.
  std::string Pointer(uint64_t address, uint64_t time) const;

  // "stream 0" is the legacy stream; other streams and graphs are numbered as they appear.
  std::string Stream(uint64_t handle);
  std::string Graph(uint64_t handle);

  // The number of an allocation that `thread` made at `time` or later.
  std::optional<uint64_t> AllocatedSince(uint32_t thread, uint64_t time) const;

 private:
  struct Block {
    uint64_t size = 0;
    uint64_t number = 0;
    uint64_t context = 0;
    uint64_t freed_at = UINT64_MAX;
  };
  struct Latest {
    uint64_t time = 0;
    uint64_t number = 0;
  };

  void Define(const KernelDefinition& definition, const View& view);
  void Allocate(const Allocation& allocation);

  std::string name_;
  std::unordered_map<uint64_t, Kernel> kernels_;
  std::map<uint64_t, Block> blocks_;  // By address. A freed one stays until its place is reused.
  uint64_t allocations_ = 0;
  std::unordered_map<uint32_t, Latest> latest_;  // By thread.
  std::unordered_map<uint64_t, size_t> streams_;
  std::unordered_map<uint64_t, size_t> graphs_;
};

}  // namespace mycudart::trace
