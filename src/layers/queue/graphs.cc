#include "layers/queue/graphs.h"

#include <algorithm>

#include "base/hash.h"
#include "driver/mirror.h"
#include "driver/streams.h"
#include "layers/code.h"
#include "layers/counters.h"

namespace mycudart::layers::queue {
namespace {

constexpr size_t kDemandSlots = 8192;

// A full cache gives up only a graph that has been idle for this many launches, so that it cannot
// spend its time on building.
constexpr uint64_t kIdleLaunches = 1 << 16;

// Building a graph takes about as long as this many launches.
constexpr size_t PriceOf(size_t length) { return 8 + 2 * length; }

// Launches of one executable graph run one after another, so each stream has graphs of its own.
uint64_t Hash(Sequence sequence) {
  uint64_t hash = Address(sequence.front()->target.stream) + sequence.size();
  for (const Command* launch : sequence)
    hash = HashTo(64, std::rotl(hash, 23) ^ launch->kernel->id);
  return hash ^ hash >> 32;
}

// A graph's kernels do not inherit these from the stream.
bool HasPlainAttributes(CUstream stream) {
  CUstreamAttrValue value{};
  const auto get = [&](CUstreamAttrID name) {
    return driver::cuStreamGetAttribute(stream, name, &value).ok();
  };
  return get(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN) &&
         value.memSyncDomain == CU_LAUNCH_MEM_SYNC_DOMAIN_DEFAULT &&
         get(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP) && value.memSyncDomainMap.default_ == 0 &&
         get(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW) && value.accessPolicyWindow.num_bytes == 0;
}

// Looking at a kernel's code takes time, so that is put off until it is about to get into a graph.
bool ConfirmKernels(Sequence sequence) {
  for (const Command* launch : sequence) {
    const Launchable& kernel = *launch->kernel;
    const KernelRecord* record = FindKernelRecord(kernel.handle);
    if (record == nullptr || IsAmong(&image::KernelUses::graph_hazards, *record).value_or(true))
      kernel.suits_graphs = false;
  }
  return std::ranges::all_of(sequence, [](const Command* c) { return c->kernel->suits_graphs; });
}

}  // namespace

Graphs::Graph::Graph(const Target& target) : target_(target) { ++counters[mycudartGraphsKept]; }

Graphs::Graph::~Graph() {
  --counters[mycudartGraphsKept];
  // After a reset past the layers, the handles may be another graph's.
  unsigned long long id = 0;
  if (!driver::cuCtxGetId(target_.context, &id).ok() || id != target_.context_id) return;
  const OutsideCaptures outside_captures;
  if (executable_ != nullptr) below(driver::cuGraphExecDestroy, executable_).IgnoreError();
  if (graph_ != nullptr) below(driver::cuGraphDestroy, graph_).IgnoreError();
}

Status Graphs::Graph::Build(Sequence sequence, Unpacker& unpacker) {
  RETURN_IF_ERROR(below(driver::cuGraphCreate, &graph_, 0));
  CUgraphNode last = nullptr;
  for (Command* launch : sequence) {
    const CUDA_KERNEL_NODE_PARAMS node = unpacker.Node(*launch);
    CUgraphNode before = last;
    RETURN_IF_ERROR(below(driver::cuGraphAddKernelNode, &last, graph_, &before,
                          before != nullptr ? 1 : 0, &node));
    nodes_.push_back({launch->kernel->id, last});
    for (const CUlaunchAttribute& attribute : launch->kernel->attributes) {
      // It is 0 here.
      if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) continue;
      RETURN_IF_ERROR(
          below(driver::cuGraphKernelNodeSetAttribute, last, attribute.id, &attribute.value));
    }
  }
  return below(driver::cuGraphInstantiateWithFlags, &executable_, graph_, 0);
}

bool Graphs::Graph::Fits(Sequence sequence) const {
  return executable_ != nullptr && sequence.front()->target == target_ &&
         std::ranges::equal(nodes_, sequence, {}, &Node::kernel_id,
                            [](const Command* launch) { return launch->kernel->id; });
}

// An update does not touch the launches of this graph that are under way.
Status Graphs::Graph::Launch(Sequence sequence, Unpacker& unpacker) {
  for (size_t i = 0; i < nodes_.size(); ++i) {
    const CUDA_KERNEL_NODE_PARAMS node = unpacker.Node(*sequence[i]);
    RETURN_IF_ERROR(
        below(driver::cuGraphExecKernelNodeSetParams, executable_, nodes_[i].handle, &node));
  }
  return below(driver::cuGraphLaunch, executable_, target_.stream);
}

size_t Graphs::TryLaunch(Sequence sequence) try {
  const auto length =
      std::ranges::find_if(kLengths, [&](size_t some) { return some <= sequence.size(); });
  if (length == kLengths.end()) return 0;
  sequence = sequence.first(*length);
  ++clock_;
  const uint64_t hash = Hash(sequence);
  auto found = graphs_.find(hash);
  if (found == graphs_.end()) {
    if (!HasEarnedGraph(hash, *length) || !ConfirmKernels(sequence) || !MakeRoom()) return 0;
    found = graphs_.try_emplace(hash, sequence.front()->target).first;
    found->second.last_used = clock_;
    ++built_;
    // One that cannot be built stays as it is, so that this is not tried again and again.
    found->second.Build(sequence, unpacker_).IgnoreError();
  }
  Graph& graph = found->second;
  if (!graph.Fits(sequence) || !HasPlainAttributes(sequence.front()->target.stream) ||
      !graph.Launch(sequence, unpacker_).ok())
    return 0;
  graph.last_used = clock_ += *length - 1;
  counters[mycudartLaunchesReplayed] += *length;
  return *length;
} catch (const std::bad_alloc&) {
  return 0;
}

void Graphs::Clear() {
  graphs_.clear();
  missed_ = 0;
}

// No more time goes into building than has gone into launches that lacked a graph.
bool Graphs::HasEarnedGraph(uint64_t hash, size_t length) {
  demand_.resize(kDemandSlots);
  Demand& demand = demand_[hash % kDemandSlots];
  if (demand.hash != hash) demand = {hash, 0};
  ++demand.times;
  if (++missed_ <= PriceOf(length) || demand.times < 3) return false;
  missed_ = 0;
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

}  // namespace mycudart::layers::queue
