// Launches that are held for one stream, with copies of their arguments.
#pragma once
#include <cstring>
#include <span>
#include <vector>

#include "layers/batch/accepted.h"

namespace mycudart::layers::batch {

// Where a sequence is to run. Its context is a primary one.
struct Target {
  CUstream stream = nullptr;  // Null for the legacy stream.
  CUcontext context = nullptr;
  unsigned long long context_id = 0;
  bool operator==(const Target&) const = default;
};

class Sequence {
 public:
  // Long enough to spread the cost of a graph's launch, and a multiple of most loops' lengths.
  static constexpr size_t kLongest = 60;

  size_t size() const { return launches_.size(); }
  bool empty() const { return launches_.empty(); }
  CUfunction function(size_t index) const { return launches_[index].kernel->function; }

  // False, with nothing added, if an argument is missing: the driver has an error for that.
  bool Add(const HoldableKernel& kernel, const CUlaunchConfig& config, void* const* arguments) {
    const size_t start = arguments_.size();
    for (const uint32_t size : kernel.sizes) {
      if (arguments == nullptr || *arguments == nullptr) {
        arguments_.resize(start);
        return false;
      }
      const auto* bytes = static_cast<const char*>(*arguments++);
      arguments_.insert(arguments_.end(), bytes, bytes + size);
    }
    pointers_.resize(std::max(pointers_.size(), kernel.sizes.size()));
    launches_.push_back({&kernel, config, start});
    return true;
  }

  // A launch as a graph's node, which is valid until the next call.
  CUDA_KERNEL_NODE_PARAMS Node(size_t index) {
    const auto& [kernel, config, start] = launches_[index];
    char* argument = arguments_.data() + start;
    for (size_t i = 0; i < kernel->sizes.size(); argument += kernel->sizes[i++])
      pointers_[i] = argument;
    return {kernel->function, config.gridDimX,  config.gridDimY,  config.gridDimZ,
            config.blockDimX, config.blockDimY, config.blockDimZ, config.sharedMemBytes,
            pointers_.data(), nullptr,          nullptr,          nullptr};
  }

  const CUlaunchConfig& config(size_t index) const { return launches_[index].config; }

  void Clear() {
    launches_.clear();
    arguments_.clear();
  }

 private:
  struct Launch {
    const HoldableKernel* kernel;
    CUlaunchConfig config;
    size_t start;  // In `arguments_`.
  };

  std::vector<Launch> launches_;
  std::vector<char> arguments_;
  std::vector<void*> pointers_;
};

}  // namespace mycudart::layers::batch
