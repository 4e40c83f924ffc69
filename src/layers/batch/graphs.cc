#include "layers/batch/graphs.h"

#include <algorithm>

#include "driver/mirror.h"
#include "driver/streams.h"
#include "layers/counters.h"

namespace mycudart::layers::batch {
namespace {

// Building a graph takes about as long as this many launches.
constexpr size_t kPriceInLaunches = 128;

// A full cache gives up only a graph that has been idle for this many launches, so that it cannot
// spend its time on building.
constexpr uint64_t kIdleLaunches = 1 << 16;

// Launches of one executable graph run one after another, so each stream has graphs of its own.
uint64_t Hash(const Sequence& sequence, const Target& target) {
  uint64_t hash = target.context_id;
  const auto mix = [&](const void* handle) {
    hash = (hash ^ Address(handle)) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  };
  mix(target.stream);
  for (size_t i = 0; i < sequence.size(); ++i) mix(sequence.function(i));
  return hash;
}

}  // namespace

Graphs::Graph::Graph(const Target& target) : target_(target) { ++counters[mycudartGraphsKept]; }

Graphs::Graph::~Graph() {
  --counters[mycudartGraphsKept];
  // After a reset through the driver, the handles may be another graph's.
  unsigned long long id = 0;
  if (!driver::cuCtxGetId(target_.context, &id).ok() || id != target_.context_id) return;
  const OutsideCaptures outside_captures;
  if (executable_ != nullptr) driver::cuGraphExecDestroy(executable_).IgnoreError();
  if (graph_ != nullptr) driver::cuGraphDestroy(graph_).IgnoreError();
}

Status Graphs::Graph::Build(Sequence& sequence) {
  const OutsideCaptures outside_captures;
  RETURN_IF_ERROR(driver::cuGraphCreate(&graph_, 0));
  CUgraphNode last = nullptr;
  for (size_t i = 0; i < sequence.size(); ++i) {
    const CUDA_KERNEL_NODE_PARAMS node = sequence.Node(i);
    CUgraphNode before = last;
    RETURN_IF_ERROR(driver::cuGraphAddKernelNode(&last, graph_, &before, i != 0 ? 1 : 0, &node));
    nodes_.push_back({node.func, last});
  }
  return driver::cuGraphInstantiateWithFlags(&executable_, graph_, 0);
}

bool Graphs::Graph::Fits(const Sequence& sequence, const Target& target) const {
  if (executable_ == nullptr || target != target_ || sequence.size() != nodes_.size()) return false;
  for (size_t i = 0; i < nodes_.size(); ++i) {
    if (nodes_[i].function != sequence.function(i)) return false;
  }
  return true;
}

// An update does not touch the launches of this graph that are under way.
Status Graphs::Graph::Launch(Sequence& sequence) {
  for (size_t i = 0; i < nodes_.size(); ++i) {
    const CUDA_KERNEL_NODE_PARAMS node = sequence.Node(i);
    RETURN_IF_ERROR(driver::cuGraphExecKernelNodeSetParams(executable_, nodes_[i].handle, &node));
  }
  return driver::cuGraphLaunch.Unwrapped(executable_, target_.stream);
}

bool Graphs::TryLaunch(Sequence& sequence, const Target& target) try {
  clock_ += sequence.size();
  const uint64_t hash = Hash(sequence, target);
  auto found = graphs_.find(hash);
  if (found == graphs_.end()) {
    if (!HasEarnedGraph(hash, sequence.size()) || !MakeRoom()) return false;
    found = graphs_.try_emplace(hash, target).first;
    found->second.last_used = clock_;
    // One that cannot be built stays as it is, so that this is not tried again and again.
    found->second.Build(sequence).IgnoreError();
  }
  Graph& graph = found->second;
  if (!graph.Fits(sequence, target) || !graph.Launch(sequence).ok()) return false;
  graph.last_used = clock_;
  counters[mycudartLaunchesReplayed] += sequence.size();
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

void Graphs::Clear() {
  graphs_.clear();
  demand_ = {};
}

bool Graphs::HasEarnedGraph(uint64_t hash, size_t launches) {
  Demand& demand = demand_[hash % demand_.size()];
  if (demand.hash != hash) demand = {hash, 0};
  demand.launches += launches;
  if (demand.launches < kPriceInLaunches) return false;
  demand = {};
  return true;
}

bool Graphs::MakeRoom() {
  if (graphs_.size() < kMost) return true;
  const auto oldest = std::ranges::min_element(
      graphs_, {}, [](const auto& entry) { return entry.second.last_used; });
  if (clock_ - oldest->second.last_used < kIdleLaunches) return false;
  graphs_.erase(oldest);
  return true;
}

}  // namespace mycudart::layers::batch
