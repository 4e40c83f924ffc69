// A GPU core dump is an ELF file with a section for each table. A section's sh_link is its parent's
// table, and its sh_info the row there. Newer drivers add fields, so these are only the rows'
// starts.
#pragma once
#include <array>
#include <cstdint>

namespace mycudart::dump {

using Index = std::array<uint32_t, 3>;

enum SectionType : uint32_t {
  kRegisters = 0x80000005,  // Of a lane.
  kRelocatedImage = 0x80000007,
  kMultiprocessors = 0x8000000B,  // Of a device.
  kGrids,                         // Of a device.
  kBlocks,                        // Of a multiprocessor.
  kWarps,                         // Of a block.
  kLanes,                         // Of a warp.
  kArguments = 0x80000012,        // Of a grid.
};

struct GridRow {
  uint64_t id;
  uint64_t context;
  uint64_t function;
  uint64_t entry;
  std::array<uint32_t, 10> unused;
  Index blocks;
  Index threads;
};

struct MultiprocessorRow {
  uint64_t id;
  uint32_t exception;
  uint32_t has_error_pc;
  uint64_t error_pc;
};

struct BlockRow {
  uint64_t grid;
  Index index;
};

struct WarpRow {
  uint64_t error_pc;
  uint32_t id;
  uint32_t valid_lanes;
  uint32_t active_lanes;
  uint32_t has_trapped;
  uint32_t has_error_pc;
};

struct LaneRow {
  uint64_t pc;  // Of the instruction that it will run next.
  uint64_t offset;
  uint32_t id;
  Index index;
  uint32_t exception;
};

}  // namespace mycudart::dump
