// A snapshot's launches in words. Only ListGroups escapes its text for a terminal.
#pragma once
#include <span>

#include "journal/site.h"
#include "journal/snapshot.h"

namespace mycudart::journal {

// What is wrong with a pointer among a launch's arguments. The later kinds are the worse.
struct Suspicion {
  enum Kind : uint8_t { kNone, kNull, kInNoAllocation, kFreed };
  Kind kind = kNone;
  std::string text;  // "argument 1 points into #3, which was freed".
};

// The tensors, or else the allocations, that its arguments point into.
std::vector<const Block*> BlocksOf(const Snapshot& snapshot, const Pending& launch);

// "#3", or else where it starts.
std::string NameBlock(const Block& block);

// "scale<<<4, 32, 0, stream 1>>>(float* #3, long 1024)". Arguments past `width` are left out.
std::string DescribeLaunch(const Snapshot& snapshot, const Pending& launch, size_t width);

// "kernel 2 of graph 1", or nothing.
std::string DescribeNode(const Pending& launch);

// The launches of one kernel that are suspicious in one way, or not at all.
struct Group {
  uint64_t count = 0;
  const Pending* earliest = nullptr;
  const Pending* latest = nullptr;
  Suspicion suspicion;
};

// The most suspicious come first, and then those that were launched last. By default, of all.
std::vector<Group> GroupLaunches(const Snapshot& snapshot,
                                 const std::function<bool(const Pending&)>& is_wanted = nullptr);

uint64_t CountLaunches(std::span<const Group> groups);

// A line for each, with a newline before it.
std::string ListGroups(const Snapshot& snapshot, std::span<const Group> groups,
                       const DescribeSite& describe_site);

}  // namespace mycudart::journal
