#include "dump/core_dump.h"

#include <algorithm>
#include <map>

#include "dump/code.h"
#include "dump/tables.h"
#include "image/elf_file.h"

namespace mycudart::dump {
namespace {

using Section = image::ElfFile::Section;

constexpr size_t kMostStops = 16;
constexpr uint32_t kOutOfRange = 5;

// R1 is a thread's stack pointer. On an H200 it goes down from here, in local memory.
constexpr uint32_t kStackTop = 0xFFFDC0;

}  // namespace

std::string NameException(uint32_t code) {
  static const std::map<uint32_t, const char*> kNames = {
      {4, "illegal instruction"},
      {5, "out-of-range shared or local address"},
      {6, "misaligned address"},
      {7, "invalid address space"},
      {8, "invalid jump"},
      {9, "stack overflow"},
      {10, "illegal address"},
      {12, "failed assertion"},
      {14, "illegal address"},
      {17, "out-of-range address in a cluster"},
      {18, "access to a cluster's block that is not running"},
      {19, "overwritten stack canary"},
      {20, "illegal access to tensor memory"},
      {21, "leak of tensor memory"},
      {22, "call that needs a newer driver"},
      {23, "misaligned jump"},
      {24, "jump beyond the address space"},
      {25, "misaligned register"},
      {26, "illegal instruction"},
      {27, "illegal instruction"},
      {28, "out-of-range register"},
      {29, "invalid constant address"},
      {30, "illegal address"},
      {31, "illegal arrival at an mbarrier"},
      {32, "uncorrectable memory error in a cluster"},
      {33, "overflow of the call stack's limit"},
      {34, "wait for a block that is not running"},
      {35, "stack overflow"},
      {UINT32_MAX, "unknown exception"}};
  const auto found = kNames.find(code);
  return found != kNames.end() ? found->second : Concat("exception ", code);
}

namespace {

struct Warp {
  uint32_t device = 0;
  BlockRow block{};
  uint32_t exception = 0;
  bool has_trapped = false;
  uint64_t pc = 0;
  Index first{};  // Of its lanes that have the exception, or else of its active ones.
  Index last{};
  const Section* lanes = nullptr;
};

class Reader {
 public:
  explicit Reader(image::Bytes bytes) : elf_(bytes) {
    // Or the work could grow faster than the file.
    uint64_t total = 0;
    for (const Section& section : elf_.sections()) total += elf_.Data(section).size();
    if (total > bytes.size()) throw image::Malformed("its sections overlap");
    if (elf_.header().e_type != ET_CORE) throw image::Malformed("it is no core dump");
    for (const Section& section : elf_.sections()) {
      if (section.header.sh_type == kRelocatedImage) code_.Add(elf_.Data(section));
      if (section.header.sh_type == kLanes) ReadWarp(section);
    }
  }

  CoreDump Read() const {
    if (const auto warp = std::ranges::find_if(warps_, &Warp::exception); warp != warps_.end()) {
      Stop stop = Describe(*warp);
      if (warp->exception == kOutOfRange && code_.IsInCalledFunction(warp->pc))
        stop.stack_bytes = MeasureStack(*warp);
      return {NameException(warp->exception), {stop}};
    }
    for (const Section& table : elf_.sections()) {
      for (size_t i = 0; table.header.sh_type == kMultiprocessors && i < CountRows(table); ++i) {
        const auto row = Row<MultiprocessorRow>(table, i);
        if (row.exception == 0) continue;
        const uint64_t pc = row.has_error_pc != 0 ? row.error_pc : 0;
        return {NameException(row.exception), {{code_.FunctionAt(pc), code_.LinesAt(pc), {}, {}}}};
      }
    }
    if (const auto warp = std::ranges::find_if(warps_, &Warp::has_trapped); warp != warps_.end())
      return {"trap", {Describe(*warp)}};
    return {"", DescribeRunningGrids()};
  }

 private:
  static size_t CountRows(const Section& table) {
    return table.header.sh_entsize != 0 ? table.header.sh_size / table.header.sh_entsize : 0;
  }

  // The fields that an older driver's rows lack are 0.
  template <typename T>
  T Row(const Section& table, size_t index) const {
    if (index >= CountRows(table)) throw image::Malformed("a table lacks a row");
    const size_t size = table.header.sh_entsize;
    T row{};
    std::memcpy(&row, image::Slice(elf_.Data(table), index * size, size, "a row").data(),
                std::min(size, sizeof row));
    return row;
  }

  const Section& Parent(const Section& section, SectionType type) const {
    const size_t link = section.header.sh_link;
    if (link >= elf_.sections().size() || elf_.sections()[link].header.sh_type != type)
      throw image::Malformed("a table lacks its parent");
    return elf_.sections()[link];
  }

  void ReadWarp(const Section& lanes) {
    const Section& warps = Parent(lanes, kWarps);
    const Section& blocks = Parent(warps, kBlocks);
    const auto row = Row<WarpRow>(warps, lanes.header.sh_info);
    std::vector<LaneRow> chosen;
    std::vector<LaneRow> active;
    for (size_t i = 0; i < std::min<size_t>(CountRows(lanes), 32); ++i) {
      const auto lane = Row<LaneRow>(lanes, i);
      if (lane.exception != 0) chosen.push_back(lane);
      if ((row.active_lanes >> lane.id % 32 & 1) != 0) active.push_back(lane);
    }
    if (chosen.empty()) chosen = active;
    if (chosen.empty()) return;
    const LaneRow& lane = chosen.front();
    // A lane that has asserted or trapped has gone on to the next instruction.
    const bool is_past = lane.exception != 0 || row.has_trapped != 0;
    warps_.push_back({Parent(blocks, kMultiprocessors).header.sh_info,
                      Row<BlockRow>(blocks, warps.header.sh_info), lane.exception,
                      row.has_trapped != 0,
                      row.has_error_pc != 0 ? row.error_pc : lane.pc - (is_past ? 1 : 0),
                      lane.index, chosen.back().index, &lanes});
  }

  std::vector<Stop> DescribeRunningGrids() const {
    std::map<std::pair<uint32_t, uint64_t>, std::map<uint64_t, std::vector<const Warp*>>> grids;
    for (const Warp& warp : warps_) grids[{warp.device, warp.block.grid}][warp.pc].push_back(&warp);
    std::vector<Stop> stops;
    for (const auto& [grid, by_pc] : grids) {
      const auto most =
          std::ranges::max_element(by_pc, {}, [](const auto& some) { return some.second.size(); });
      if (stops.size() < kMostStops) stops.push_back(Describe(*most->second.front()));
    }
    return stops;
  }

  Stop Describe(const Warp& warp) const {
    Stop stop{code_.FunctionAt(warp.pc), code_.LinesAt(warp.pc), std::nullopt,
              Stop::Threads{warp.block.index, warp.first, warp.last}};
    for (const Section& table : elf_.sections()) {
      if (table.header.sh_type != kGrids || table.header.sh_info != warp.device) continue;
      for (size_t i = 0; i < CountRows(table); ++i) {
        const auto grid = Row<GridRow>(table, i);
        if (grid.id != warp.block.grid) continue;
        stop.function = code_.FunctionAt(grid.entry);
        stop.grid = {grid.blocks, grid.threads, FindArguments(table, i)};
        return stop;
      }
    }
    return stop;
  }

  // Of the warp's deepest lane.
  uint64_t MeasureStack(const Warp& warp) const {
    uint32_t lowest = kStackTop;
    for (const Section& table : elf_.sections()) {
      if (table.header.sh_type == kRegisters && CountRows(table) > 1 &&
          &Parent(table, kLanes) == warp.lanes)
        lowest = std::min(lowest, Row<uint32_t>(table, 1));
    }
    return kStackTop - lowest;
  }

  std::optional<std::string> FindArguments(const Section& grids, size_t index) const {
    for (const Section& section : elf_.sections()) {
      const Elf64_Shdr& header = section.header;
      if (header.sh_type == kArguments && header.sh_info == index &&
          &Parent(section, kGrids) == &grids)
        return std::string(image::AsText(elf_.Data(section)));
    }
    return std::nullopt;
  }

  image::ElfFile elf_;
  Code code_;
  std::vector<Warp> warps_;
};

}  // namespace

CoreDump ReadCoreDump(image::Bytes bytes) { return Reader(bytes).Read(); }

}  // namespace mycudart::dump
