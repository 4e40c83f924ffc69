#include "cli/summary.h"

#include <algorithm>
#include <bit>
#include <iomanip>

#include "base/text.h"
#include "trace/describe.h"

namespace mycudart::cli {

void Summary::Row::Add(uint64_t duration) {
  const int dropped_bits = std::max(static_cast<int>(std::bit_width(duration)) - 9, 0);
  ++counts[duration >> dropped_bits << dropped_bits];
  ++count;
  total += duration;
}

// The least duration that so many of all do not exceed.
uint64_t Summary::Row::Percentile(uint64_t percent) const {
  uint64_t seen = 0;
  for (const auto& [duration, times] : counts) {
    seen += times;
    if (seen * 100 >= count * percent) return duration;
  }
  return 0;
}

void Summary::Add(Table& table, std::string_view name, std::string_view label, uint64_t duration) {
  auto row = table.find(name);
  if (row == table.end()) row = table.emplace(name, Row{std::string(label), 0, 0, {}}).first;
  row->second.Add(duration);
}

void Summary::Add(const trace::Event& event) {
  trace::ProcessModel& process = processes_[event.process];
  process.Apply(event, view_);
  const auto add_kernel = [&](Table& table, uint64_t id, uint64_t duration) {
    const trace::ProcessModel::Kernel& kernel = process.kernel(id);
    if (kernel.shown) Add(table, kernel.full_name, kernel.signature.name, duration);
  };
  if (const auto* launch = std::get_if<trace::Launch>(&event.record)) {
    add_kernel(launches_, launch->kernel, launch->duration);
  } else if (const auto* span = std::get_if<trace::GpuSpan>(&event.record)) {
    add_kernel(gpu_, span->kernel, span->duration);
  } else if (const auto* graph = std::get_if<trace::GraphLaunch>(&event.record)) {
    const std::string name = process.Graph(graph->graph);
    if (view_.kernel.empty()) Add(launches_, name, name, graph->duration);
  } else if (const auto* call = std::get_if<trace::Call>(&event.record)) {
    Add(calls_, call->name, call->name, call->duration);
  }
}

void Summary::Print(std::ostream& out, std::string_view heading, const Table& table) {
  if (table.empty()) return;
  const auto print = [&](const auto& count, std::string_view total, std::string_view median,
                         std::string_view p99, std::string_view name) {
    out << std::setw(10) << count << std::setw(9) << total << std::setw(9) << median << std::setw(9)
        << p99 << "  " << name << "\n";
  };
  std::vector<const Row*> rows;
  for (const auto& [name, row] : table) rows.push_back(&row);
  std::ranges::stable_sort(rows, std::greater(), &Row::total);
  print("count", "total", "median", "p99", heading);
  for (const Row* row : rows) {
    using trace::DescribeDuration;
    print(row->count, DescribeDuration(row->total), DescribeDuration(row->Percentile(50)),
          DescribeDuration(row->Percentile(99)), Printable(row->label));
  }
  out << "\n";
}

bool Summary::Print(std::ostream& out) const {
  Print(out, "kernel (time on the GPU)", gpu_);
  Print(out, "launch (time on the host)", launches_);
  Print(out, "call", calls_);
  return !gpu_.empty() || !launches_.empty() || !calls_.empty();
}

}  // namespace mycudart::cli
