#include "cli/report/difference.h"

#include <absl/strings/str_format.h>

#include <map>
#include <span>

#include "base/text.h"
#include "cli/colour.h"
#include "cli/report/ranges.h"

namespace mycudart::cli {
namespace {

using Row = Difference::Row;

// A row of one summary.
struct Item {
  std::string name;
  std::string identity;
  std::string likeness;  // What stays the same if its line moves. Empty if it has no line.
  uint64_t time;
};

std::vector<Item> KernelsOf(const Json& summary) {
  std::vector<Item> items;
  for (const Json& row : summary.at("kernels"))
    items.push_back({row.at("name"), row.at("full_name"), "", row.at("total_ns")});
  return items;
}

std::vector<Item> LinesOf(const Json& summary) {
  std::vector<Item> items;
  for (const Json& row : summary.value("lines", Json::array())) {
    const std::string name = row.at("name");
    const std::string work = row.at("mostly");
    items.push_back({name, name + work, WithoutNumbers(name) + work, row.at("total_ns")});
  }
  return items;
}

std::vector<Item> FindingsOf(const Json& summary, bool with_lines) {
  std::vector<Item> items;
  for (const Json& row : summary.at("findings")) {
    const std::string kind = row.at("kind");
    const std::string line = !with_lines || row.at("line").is_null() ? "" : row.at("line");
    const std::string name = Concat(kind, line.empty() ? "" : ": ", line);
    // There is only one of that kind, whichever line has most of it.
    items.push_back(
        {name, kind == "launch-bound" ? kind : name, WithoutNumbers(name), row.at("at_stake_ns")});
  }
  return items;
}

int64_t ChangeOf(const Row& row) {
  return static_cast<int64_t>(row.after.value_or(0) - row.before.value_or(0));
}

std::vector<Row> Pair(const std::vector<Item>& before, const std::vector<Item>& after) {
  struct Paired : Row {
    std::string likeness;
  };
  std::map<std::string, Paired> by_identity;
  for (const auto& [items, side] : {std::pair(&before, &Row::before), {&after, &Row::after}}) {
    for (const Item& item : *items) {
      Paired& row = by_identity[item.identity];
      row.name = item.name;
      row.likeness = item.likeness;
      row.*side = (row.*side).value_or(0) + item.time;
    }
  }
  // One that has gone and one that has come are the same, if no others are like them.
  std::map<std::string, std::vector<Paired*>> alike;
  for (auto& [identity, row] : by_identity) {
    if (!row.likeness.empty() && !(row.before && row.after)) alike[row.likeness].push_back(&row);
  }
  for (auto& [likeness, pair] : alike) {
    if (pair.size() != 2 || pair[0]->before.has_value() == pair[1]->before.has_value()) continue;
    if (pair[0]->after) std::swap(pair[0], pair[1]);
    pair[1]->old_name = pair[0]->name;
    pair[1]->before = std::exchange(pair[0]->before, std::nullopt);
  }
  std::vector<Row> rows;
  for (const auto& [identity, row] : by_identity) {
    if (row.before || row.after) rows.push_back(static_cast<const Row&>(row));
  }
  std::ranges::stable_sort(rows, std::greater(), [](const Row& row) {
    return std::abs(static_cast<double>(ChangeOf(row)));
  });
  return rows;
}

double PercentOf(const Row& row) {
  return 100 * static_cast<double>(ChangeOf(row)) / static_cast<double>(row.before.value_or(0));
}

std::string DescribeChange(const Row& row) {
  if (ChangeOf(row) == 0) return "0.0%";
  if (row.before.value_or(0) == 0) return "new";
  return row.after ? absl::StrFormat("%+.1f%%", PercentOf(row)) : "gone";
}

std::string FormatColumns(const std::string& before, const std::string& after,
                          const std::string& change, const std::string& name) {
  return Concat(PadLeft(before, 10), PadLeft(after, 11), PadLeft(change, 10), "  ",
                Printable(name));
}

std::string Table(const char* heading, std::span<const Row> rows, size_t most) {
  if (rows.empty()) return {};
  std::string text =
      Paint(Colour::kBold, FormatColumns("before", "after", "change", heading)) + "\n";
  for (const Row& row : rows.first(std::min(most, rows.size()))) {
    const auto describe = [&](std::optional<uint64_t> amount) {
      return !amount ? "-" : row.is_size ? DescribeSize(*amount) : DescribeDuration(*amount);
    };
    text += FormatColumns(
                describe(row.before), describe(row.after), DescribeChange(row),
                row.old_name.empty() ? row.name : Concat(row.name, " (was ", row.old_name, ")")) +
            "\n";
  }
  if (rows.size() > most)
    text +=
        FormatColumns("", "", "", Concat(rows.size() - most, " more, which --all lists")) + "\n";
  return text;
}

Json ListOf(const std::vector<Row>& rows) {
  Json list = Json::array();
  for (const Row& row : rows) {
    list.push_back({{"name", row.name},
                    {"before", row.before ? Json(*row.before) : Json()},
                    {"after", row.after ? Json(*row.after) : Json()}});
    if (!row.old_name.empty()) list.back()["name_before"] = row.old_name;
  }
  return list;
}

}  // namespace

Difference::Difference(const Json& before, const Json& after)
    : kernels_(Pair(KernelsOf(before), KernelsOf(after))) {
  const bool has_lines = !before.value("lacks_lines", false) && !after.value("lacks_lines", false);
  if (has_lines) lines_ = Pair(LinesOf(before), LinesOf(after));
  findings_ = Pair(FindingsOf(before, has_lines), FindingsOf(after, has_lines));
  const auto add = [&](const char* name, const char* path, bool is_size, bool is_gated) {
    const Json::json_pointer field(path);
    totals_.push_back({name, "", before.at(field).get<uint64_t>(), after.at(field).get<uint64_t>(),
                       is_size, is_gated});
  };
  add("steady phase", "/phases/steady/duration_ns", false, true);
  add("kernels in it", "/phases/steady/kernels_ns", false, true);
  add("copies in it", "/phases/steady/copies_ns", false, false);
  add("idle time in it", "/phases/steady/idle_ns", false, false);
  add("peak of device memory", "/memory/peak_bytes", true, true);
}

std::vector<std::string> Difference::GrownBeyond(double percent) const {
  std::vector<std::string> grown;
  for (const Row& row : totals_) {
    if (row.is_gated && ChangeOf(row) > 0 && (row.before == 0 || PercentOf(row) > percent))
      grown.push_back(Concat(row.name, " ", DescribeChange(row)));
  }
  return grown;
}

std::string Difference::AsText(bool shows_all) const {
  const size_t most = shows_all ? SIZE_MAX : 6;
  std::string text = Table("total", totals_, SIZE_MAX);
  for (const std::string& table : {Table("kernel (time on the GPU)", kernels_, most),
                                   Table("line (time on the GPU, steady phase)", lines_, most),
                                   Table("finding (time at stake)", findings_, most)}) {
    if (!table.empty()) text += "\n" + table;
  }
  return text;
}

Json Difference::AsJson() const {
  return {{"mycudart_difference", 1},
          {"totals", ListOf(totals_)},
          {"kernels", ListOf(kernels_)},
          {"lines", ListOf(lines_)},
          {"findings", ListOf(findings_)}};
}

}  // namespace mycudart::cli
