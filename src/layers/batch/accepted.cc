#include "layers/batch/accepted.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "driver/functions.h"
#include "driver/shape.h"

namespace mycudart::layers::batch {
namespace {

constexpr size_t kMostShapes = 16;
constexpr size_t kMostArgumentBytes = 4096;  // Which bounds the memory of the graphs.

// The grid of such a kernel has to suit its clusters.
bool HasClusters(CUfunction function) {
  return std::ranges::any_of(
      std::array{CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET,
                 CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH},
      [=](CUfunction_attribute attribute) {
        int value = 0;
        return !driver::cuFuncGetAttribute(&value, attribute, function).ok() || value != 0;
      });
}

std::optional<HoldableKernel> IfHoldable(const KernelRecord& kernel) {
  const auto parameters = kernel.launches_kernels ? std::nullopt : GetParameters(kernel);
  if (!parameters) return std::nullopt;
  HoldableKernel holdable{kernel.handle, {}};
  for (const image::Parameter& parameter : *parameters) holdable.sizes.push_back(parameter.size);
  const size_t total = std::accumulate(holdable.sizes.begin(), holdable.sizes.end(), size_t{0});
  return total <= kMostArgumentBytes ? std::optional(std::move(holdable)) : std::nullopt;
}

}  // namespace

const HoldableKernel* AcceptedLaunches::Find(CUfunction function, unsigned long long context_id,
                                             const CUlaunchConfig& config) const {
  const auto found = records_.find({function, context_id});
  if (found == records_.end()) return nullptr;
  const Record& record = found->second;
  return record.holdable && record.attribute_changes == attribute_changes &&
                 IsPossibleGrid(config) &&
                 std::ranges::find(record.shapes, ShapeOf(config)) != record.shapes.end()
             ? &*record.holdable
             : nullptr;
}

void AcceptedLaunches::Accept(const KernelRecord& kernel, unsigned long long context_id,
                              const CUlaunchConfig& config) {
  const auto [entry, is_new] = records_.try_emplace({kernel.handle, context_id});
  Record& record = entry->second;
  if (is_new) record.holdable = IfHoldable(kernel);
  if (!record.holdable) return;
  const uint64_t changes = attribute_changes;
  if (std::exchange(record.attribute_changes, changes) != changes) record.shapes.clear();
  if (record.shapes.empty() && HasClusters(kernel.handle)) return;
  if (record.shapes.size() == kMostShapes) record.shapes.erase(record.shapes.begin());
  record.shapes.push_back(ShapeOf(config));
}

}  // namespace mycudart::layers::batch
