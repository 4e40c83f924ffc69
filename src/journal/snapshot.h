// A copy of what a journal says. Its process may be running, or may have overwritten it by mistake,
// so nothing in it is trusted.
#pragma once
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "image/kernel_info.h"
#include "journal/layout.h"
#include "symbols/launch_text.h"

namespace mycudart::journal {

struct Kernel {
  static constexpr const char* kUnknown = "(unknown kernel)";

  std::string mangled;
  std::string name;  // A short one.
  std::optional<std::vector<image::Parameter>> layout;
  symbols::Signature signature;
  bool is_librarys = false;
};

// Launches of one kernel that were not seen to finish. As a rule it is one, but a graph's kernel
// stands for all its replays from one site, and the backlog has only counts.
struct Pending {
  std::shared_ptr<const Kernel> kernel;
  uint64_t count = 1;
  Time time = 0;
  uint32_t stream = 0;  // An index.
  uint32_t graph = 0;
  uint64_t node = 0;        // From 1, among the graph's kernels.
  bool is_running = false;  // See Journal::running.
  std::string site;
  std::optional<symbols::LaunchShape> shape;
  std::optional<std::vector<std::string>> arguments;  // The last may be cut short, or missing.
};

struct Block {
  Allocation entry;
  std::shared_ptr<const std::string> site;  // Many blocks have the same.
  std::shared_ptr<const std::string> free_site;

  bool WasLiveAt(Time time) const { return entry.allocated <= time && !WasFreedAt(time); }
  bool WasFreedAt(Time time) const { return entry.freed != 0 && entry.freed <= time; }
};

// Allocations that may overlap, if they were live at different times.
class Blocks {
 public:
  Blocks(const Journal& journal, std::span<const Allocation> entries);

  // What had that address at that time, or else what had it last before. Null if nothing had.
  const Block* Find(uint64_t address, Time time) const;

  // By address.
  const std::vector<Block>& all() const { return blocks_; }

 private:
  std::vector<Block> blocks_;
  std::vector<uint64_t> furthest_;  // For each block, the highest end of it and those before it.
};

struct HostFunction {
  uint32_t stream = 0;  // An index.
  Stream::Running running;
  std::string function;
  std::string site;
};

struct OpenCall {
  uint32_t thread = 0;
  uint64_t identity = 0;  // The same for as long as it is the same call.
  std::string function;
  std::string kernel;  // Mangled, if it is a launch.
  std::string site;
  uint32_t stream = 0;  // See Call.
  uint64_t context = 0;
  uint64_t start = 0;  // 0 for a launch, which is not timed.
};

// This much is quick.
std::vector<OpenCall> ReadOpenCalls(const Journal& journal);
std::string ReadText(const Journal& journal, uint64_t text);

struct Snapshot {
  explicit Snapshot(const Journal& journal);

  std::string ProcessName() const;  // "process 812 (python)".
  std::string StreamName(uint32_t index) const;

  // The one that the stream with that index is running, or null.
  const HostFunction* HostFunctionIn(uint32_t stream) const;

  // Whether the call is sure to wait for that launch.
  bool IsAwaited(const Pending& launch, const OpenCall& call) const;

  Header header;
  std::string name;
  std::string shortage_site;
  std::vector<Stream> streams;
  std::vector<Pending> pending;  // The oldest first.
  uint64_t unnamed = 0;  // Unfinished launches, and nodes of graphs, whose kernels are unknown.
  std::vector<HostFunction> host_functions;  // Those that are running.
  Blocks blocks;
  Blocks tensors;
};

}  // namespace mycudart::journal
