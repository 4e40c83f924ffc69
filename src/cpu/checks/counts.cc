#include "cpu/checks/counts.h"

#include <unistd.h>

#include <map>
#include <mutex>
#include <vector>

#include "base/guarded.h"
#include "base/log.h"
#include "cpu/checks/memory_form.h"
#include "cpu/checks/mode.h"
#include "cpu/checks/places.h"
#include "cpu/checks/requests.h"
#include "output/file.h"

namespace mycudart::cpu::checks {
namespace {

enum Counter : uint8_t {
  kInstructions,
  kActiveLanes,
  kScatteredIdle,
  kGlobalLoads,
  kGlobalStores = kGlobalLoads + 3,
  kSharedLoads = kGlobalStores + 3,
  kSharedStores = kSharedLoads + 3,
  kCounters = kSharedStores + 3
};

// Each kind of request has three: how many, what they cost, and what they would cost at least.
constexpr std::array<const char*, kCounters> kCounterNames = {
    "instructions",          "active_lanes",      "scattered_idle",
    "global_load_requests",  "global_load_cost",  "global_load_least",
    "global_store_requests", "global_store_cost", "global_store_least",
    "shared_load_requests",  "shared_load_cost",  "shared_load_least",
    "shared_store_requests", "shared_store_cost", "shared_store_least"};

using LineCounts = std::array<uint64_t, kCounters>;

struct KernelCounts {
  std::map<KernelLine, uint32_t> lines;  // Their places in `totals`.
  std::string file;
  std::mutex mutex;
  std::vector<LineCounts> totals;
  uint64_t launches = 0;
};

class BlockCounter : public Watcher {
 public:
  explicit BlockCounter(KernelCounts& kernel) : kernel_(kernel), lines_(kernel.lines.size()) {}

  ~BlockCounter() override {
    const std::scoped_lock lock(kernel_.mutex);
    for (size_t i = 0; i < lines_.size(); ++i)
      std::ranges::transform(lines_[i], kernel_.totals[i], kernel_.totals[i].begin(), std::plus());
  }

  static LineCounts& Of(const Warp& warp, uint32_t line) {
    return static_cast<BlockCounter*>(warp.block().watcher())->lines_[line];
  }

 private:
  KernelCounts& kernel_;
  std::vector<LineCounts> lines_;
};

void CountRequest(Warp& warp, const Access& access, const AddressOperand& address,
                  LineCounts& counts) {
  Addresses addresses{};
  Mask shared = 0, global = 0;
  for (const unsigned lane : LanesIn(warp.active())) {
    addresses[lane] = address.Get(warp, lane);
    if (IsSharedAddress(access, addresses[lane])) {
      shared |= kLaneBit[lane];
    } else if (addresses[lane] - kLocalWindow >= kFunctionWindow - kLocalWindow) {
      global |= kLaneBit[lane];
    }
  }
  const auto add = [&](Counter first, Cost cost) {
    ++counts[first];
    counts[first + 1] += cost.actual;
    counts[first + 2] += cost.least;
  };
  if (global != 0)
    add(access.writes ? kGlobalStores : kGlobalLoads,
        CountSectors(addresses, global, access.bytes));
  if (shared != 0)
    add(access.writes ? kSharedStores : kSharedLoads, CountPasses(addresses, shared, access.bytes));
}

class CountProbes : public Probes {
 public:
  CountProbes(std::string kernel, KernelCounts& counts)
      : kernel_(std::move(kernel)), counts_(counts) {}

  void BeforeGuard(Form& form) override {
    const KernelLine line = LineOf(kernel_, form.scope().module(), form.instruction().position);
    line_ = counts_.lines.try_emplace(line, counts_.lines.size()).first->second;
    counts_.totals.resize(counts_.lines.size());
    form.emitter().EmitVectorised([line = line_](Warp& warp) {
      LineCounts& counts = BlockCounter::Of(warp, line);
      ++counts[kInstructions];
      const Mask active = warp.active();
      counts[kActiveLanes] += std::popcount(active);
      const bool is_one_run = std::has_single_bit((uint64_t{active} >> FirstLane(active)) + 1);
      if (!is_one_run) counts[kScatteredIdle] += kLanes - std::popcount(active);
    });
  }

  void Before(Form& form) override {
    if (!UsesSharedOrGlobal(form.instruction()) || IsOneOf(form.instruction(), {"atom", "red"}))
      return;
    const MemoryForm memory(form);
    form.Emit([line = line_, access = memory.access, address = memory.address](Warp& warp) {
      CountRequest(warp, access, address, BlockCounter::Of(warp, line));
    });
  }

 private:
  std::string kernel_;
  KernelCounts& counts_;
  uint32_t line_ = 0;
};

// After each launch, since the process may end in any way.
void WriteCounts(KernelCounts& counts) try {
  const std::scoped_lock lock(counts.mutex);
  std::string bytes = Encode(
      {{"kernel", counts.lines.begin()->first.kernel}, {"launches", Concat(++counts.launches)}});
  for (const auto& [line, index] : counts.lines) {
    Record record = {{"file", line.file}, {"line", Concat(line.line)}};
    for (size_t i = 0; i < kCounters; ++i) {
      if (const uint64_t count = counts.totals[index][i]) record[kCounterNames[i]] = Concat(count);
    }
    if (record.size() > 2) bytes += Encode(record);
  }
  Replacement(counts.file, bytes).Commit();
} catch (const std::system_error& error) {
  static constinit std::atomic<bool> is_said{false};
  if (!is_said.exchange(true))
    Log(LogLevel::kError, Concat("the counts will be incomplete: ", Printable(error.what())));
}

}  // namespace

Instrumentation CountProbesFor(const std::string& kernel) {
  const auto counts = std::make_shared<KernelCounts>();
  counts->file = Concat(Request().folder, "/", getpid(), "-", DeviceTime(), ".counts");
  Instrumentation instrumentation;
  instrumentation.data = counts;
  instrumentation.make_probes = [kernel, counts](Scope&, Emitter&) {
    return std::make_unique<CountProbes>(kernel, *counts);
  };
  return instrumentation;
}

std::optional<Fault> RunCounted(const Launch& launch) {
  KernelCounts& counts = *static_cast<KernelCounts*>(launch.kernel->probe_data.get());
  Launch counted = launch;
  counted.watch = [&](Block&) { return std::make_unique<BlockCounter>(counts); };
  std::optional<Fault> fault = Run(counted);
  Guarded([&] { WriteCounts(counts); });
  return fault;
}

}  // namespace mycudart::cpu::checks
