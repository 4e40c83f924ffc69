#include "runtime/batch/vetting.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "driver/functions.h"
#include "driver/shape.h"
#include "runtime/fat_binary.h"
#include "runtime/parameters.h"

namespace mycudart::batch {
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

std::optional<Vetted> Vet(const Kernel& kernel, CUfunction function) {
  Definition definition;
  if (!GetDefinition(kernel, &definition).ok() || definition.binary->has_device_runtime())
    return std::nullopt;
  auto sizes = GetParameterSizes(driver::cuFuncGetParamInfo, function);
  if (!sizes || std::accumulate(sizes->begin(), sizes->end(), size_t{0}) > kMostArgumentBytes)
    return std::nullopt;
  return Vetted{function, std::move(*sizes)};
}

}  // namespace

const Vetted* Vetting::Find(CUfunction function, unsigned long long context_id,
                            const CUlaunchConfig& config) const {
  const auto found = records_.find({function, context_id});
  if (found == records_.end()) return nullptr;
  const Record& record = found->second;
  return record.vetted && record.attribute_changes == attribute_changes && IsPossibleGrid(config) &&
                 std::ranges::find(record.shapes, ShapeOf(config)) != record.shapes.end()
             ? &*record.vetted
             : nullptr;
}

void Vetting::Accept(const Kernel& kernel, CUfunction function, unsigned long long context_id,
                     const CUlaunchConfig& config) {
  const auto [entry, is_new] = records_.try_emplace({function, context_id});
  Record& record = entry->second;
  if (is_new) record.vetted = Vet(kernel, function);
  if (!record.vetted) return;
  const uint64_t changes = attribute_changes;
  if (std::exchange(record.attribute_changes, changes) != changes) record.shapes.clear();
  if (record.shapes.empty() && HasClusters(function)) return;
  if (record.shapes.size() == kMostShapes) record.shapes.erase(record.shapes.begin());
  record.shapes.push_back(ShapeOf(config));
}

}  // namespace mycudart::batch
