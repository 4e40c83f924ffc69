// What `mycudart profile --cpu` has counted, and what follows from that.
#pragma once
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "trace/view.h"

namespace mycudart::cli {

// Loads or stores of whole warps. Their cost is in sectors of global memory, or in passes through
// shared memory.
struct Requests {
  uint64_t count = 0, cost = 0, least_cost = 0;
};

struct Counts {
  enum Kind : uint8_t { kGlobalLoad, kGlobalStore, kSharedLoad, kSharedStore };
  static constexpr std::array<const char*, 4> kKindNames = {"global_load", "global_store",
                                                            "shared_load", "shared_store"};

  void Add(const Counts& other);

  uint64_t instructions = 0;  // Of whole warps.
  uint64_t active_lanes = 0;
  uint64_t scattered_idle = 0;  // Idle lanes, in the steps whose active ones are not side by side.
  std::array<Requests, 4> requests{};
};

struct CountedKernel {
  struct Line {
    std::string name;
    Counts counts;
  };
  struct Finding {
    const char* kind;
    std::string line, what, remedy;
  };

  std::string name, full_name;
  uint64_t launches = 0;
  bool has_source_lines = false;
  Counts total;
  std::vector<Line> lines;
  std::vector<Finding> findings;
};

// From the files that the CPU device has left in that folder. The busiest comes first.
std::vector<CountedKernel> ReadCounts(const std::string& folder, const trace::View& view);

// Without `shows_all`, a line is shown only if it uses memory or has a finding.
std::string CountsAsText(const std::vector<CountedKernel>& kernels, bool shows_all);
std::string CountsAsJson(const std::vector<CountedKernel>& kernels);

// "32", or "4.5".
std::string DescribeAverage(uint64_t sum, uint64_t count);

}  // namespace mycudart::cli
