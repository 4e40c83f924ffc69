// Which launches may be held. A held launch is reported as a success before the driver has seen it,
// so it has to be like one that the driver has accepted.
#pragma once
#include <array>
#include <atomic>
#include <map>
#include <optional>
#include <vector>

#include "layers/kernels.h"

namespace mycudart::layers::batch {

// Goes up when any kernel's attribute is set, after which the driver may refuse what it accepted.
inline constinit std::atomic<uint64_t> attribute_changes{0};

// A kernel's function in one primary context.
struct HoldableKernel {
  CUfunction function = nullptr;
  std::vector<uint32_t> sizes;  // Of its parameters.
};

class AcceptedLaunches {
 public:
  // Null unless the driver has accepted this function with that block and shared memory, and the
  // grid is one that every GPU takes. The result is valid until Clear.
  const HoldableKernel* Find(CUfunction function, unsigned long long context_id,
                             const CUlaunchConfig& config) const;

  // Takes note of a launch that the driver has accepted.
  void Accept(const KernelRecord& kernel, unsigned long long context_id,
              const CUlaunchConfig& config);

  void Clear() { records_.clear(); }

 private:
  using Shape = std::array<unsigned, 4>;
  static Shape ShapeOf(const CUlaunchConfig& c) {
    return {c.blockDimX, c.blockDimY, c.blockDimZ, c.sharedMemBytes};
  }

  struct Record {
    std::optional<HoldableKernel> holdable;  // Nothing for a kernel that is never held.
    uint64_t attribute_changes = 0;
    std::vector<Shape> shapes;  // The last few that were accepted since then.
  };
  std::map<std::pair<CUfunction, unsigned long long>, Record> records_;
};

}  // namespace mycudart::layers::batch
