#include "cli/profile/counts.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/kernel_lines.h"
#include "output/file.h"
#include "symbols/kernel_name.h"

namespace mycudart::cli {
namespace {

Counts CountsIn(Record& record) {
  Counts counts{NumberIn(record, "instructions"), NumberIn(record, "active_lanes"),
                NumberIn(record, "scattered_idle")};
  for (size_t kind = 0; kind < counts.requests.size(); ++kind) {
    const std::string name = Counts::kKindNames[kind];
    counts.requests[kind] = {NumberIn(record, name + "_requests"), NumberIn(record, name + "_cost"),
                             NumberIn(record, name + "_least")};
  }
  return counts;
}

// A waste is worth a finding if it is large for its line, and a tenth of all that the kernel
// spends.
void FindWaste(CountedKernel& kernel, const CountedKernel::Line& line, size_t kind) {
  const Requests& requests = line.counts.requests[kind];
  const bool is_global = kind < Counts::kSharedLoad;
  const uint64_t whole = kernel.total.requests[kind].cost + kernel.total.requests[kind ^ 1].cost;
  const uint64_t waste = requests.cost - requests.least_cost;
  if (waste == 0 || 10 * waste < whole ||
      2 * requests.cost < (is_global ? 4 : 3) * requests.least_cost)
    return;
  const char* const access = kind % 2 == 0 ? "load" : "store";
  const std::string cost = DescribeAverage(requests.cost, requests.count);
  const std::string least = DescribeAverage(requests.least_cost, requests.count);
  if (is_global) {
    if (waste < 2 * requests.count) return;  // A row that begins within a sector has one more.
    kernel.findings.push_back(
        {"uncoalesced", line.name,
         Concat("each warp's ", access, " touches ", cost, " sectors of global memory, where ",
                least, " would hold its data"),
         "Index by threadIdx.x, so that neighbouring threads use neighbouring addresses"});
  } else {
    kernel.findings.push_back(
        {"bank conflicts", line.name,
         Concat("each warp's ", access, " takes ", cost,
                " passes through shared memory in place of ", least),
         "Have neighbouring threads use neighbouring words, or pad each row of the array by one"});
  }
}

// Lanes that are idle past the end of the data, or in a small block, are not worth a remark.
void FindIdleLanes(CountedKernel& kernel) {
  for (const auto& [name, counts] : kernel.lines) {
    if (10 * counts.scattered_idle < 32 * kernel.total.instructions) continue;
    kernel.findings.push_back(
        {"divergence", name,
         Concat("only ", DescribeShare(counts.active_lanes, 32 * counts.instructions),
                " of the lanes are active, and they are scattered over their warps"),
         "Give the work to neighbouring threads, so that a warp takes a branch as a whole"});
  }
}

}  // namespace

void Counts::Add(const Counts& other) {
  instructions += other.instructions;
  active_lanes += other.active_lanes;
  scattered_idle += other.scattered_idle;
  for (size_t kind = 0; kind < requests.size(); ++kind) {
    requests[kind].count += other.requests[kind].count;
    requests[kind].cost += other.requests[kind].cost;
    requests[kind].least_cost += other.requests[kind].least_cost;
  }
}

std::string DescribeAverage(uint64_t sum, uint64_t count) {
  const uint64_t tenths = (10 * sum + count / 2) / count;
  return tenths % 10 == 0 ? Concat(tenths / 10) : Concat(tenths / 10, ".", tenths % 10);
}

std::vector<CountedKernel> ReadCounts(const std::string& folder, const trace::View& view) {
  struct Sums {
    uint64_t launches = 0;
    std::map<std::pair<std::string, uint64_t>, CountedKernel::Line> lines;
  };
  std::map<std::string, Sums> by_kernel;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".counts") continue;
    const std::string bytes = ReadStart(entry, entry.file_size());
    std::string_view rest = bytes;
    std::optional<Record> record = TakeRecord(rest);
    if (!record || !view.Shows((*record)["kernel"])) continue;
    Sums& sums = by_kernel[(*record)["kernel"]];
    sums.launches += NumberIn(*record, "launches");
    while ((record = TakeRecord(rest))) {
      CountedKernel::Line& line = sums.lines[{(*record)["file"], NumberIn(*record, "line")}];
      line.name = KernelLineIn(*record);
      line.counts.Add(CountsIn(*record));
    }
  }

  std::vector<std::string> mangled;
  mangled.reserve(by_kernel.size());
  for (const auto& [name, sums] : by_kernel) mangled.push_back(name);
  symbols::NamesByMangled names = symbols::DistinctNames(mangled);
  std::vector<CountedKernel> kernels;
  for (const auto& [name, sums] : by_kernel) {
    CountedKernel& kernel = kernels.emplace_back();
    kernel.name = names[name];
    kernel.full_name = symbols::DemangledName(name);
    kernel.launches = sums.launches;
    for (const auto& [place, line] : sums.lines) {
      kernel.has_source_lines |= !place.first.empty();
      kernel.lines.push_back(line);
      kernel.total.Add(line.counts);
    }
    for (const CountedKernel::Line& line : kernel.lines) {
      for (size_t kind = 0; kind < line.counts.requests.size(); ++kind)
        FindWaste(kernel, line, kind);
    }
    FindIdleLanes(kernel);
  }
  std::ranges::stable_sort(kernels, std::greater(),
                           [](const CountedKernel& k) { return k.total.instructions; });
  return kernels;
}

}  // namespace mycudart::cli
