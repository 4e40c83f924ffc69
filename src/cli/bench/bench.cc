// mycudart bench
#include <absl/strings/str_format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <numeric>

#include "bench/affinity.h"
#include "bench/worker_pool.h"
#include "cli/bench/own_program.h"
#include "cli/commands.h"
#include "cli/folders.h"
#include "cli/json.h"
#include "cli/run/program.h"
#include "driver/loader.h"
#include "mycudart/version.h"

namespace mycudart::cli {
namespace {

using bench::Result;
using bench::Row;

struct BenchOptions {
  std::vector<std::string> only;
  bool json = false;
  int rounds = 0;
};

bool IsMemory(const Row& row) { return row.method == bench::Method::kPeakMemory; }

std::string Figure(const Row& row, std::optional<double> value) {
  if (!value) return "-";
  if (IsMemory(row)) return absl::StrFormat("%.1f MiB", *value / (1 << 20));
  if (*value >= 1e6) return absl::StrFormat("%.1f ms", *value / 1e6);
  if (*value >= 1e5) return absl::StrFormat("%.1f us", *value / 1e3);
  return absl::StrFormat("%.*f ns", *value < 100 ? 1 : 0, *value);
}

void PrintHeading(const bench::WorkerPool& pool) {
  std::printf("%s, %d CPUs. Each figure is a median; a ratio is ours to NVIDIA's.\n",
              Printable(pool.Card()).c_str(), bench::Affinity::Cpus());
  std::printf("\n  %-40s %10s %10s %10s  %5s %s\n", "", "Ours", "NVIDIA's", "Driver", "Ratio",
              "95% interval");
}

void PrintRow(const Row& row, const Result& result) {
  std::printf("  %-40s ", row.name.c_str());
  if (!result.skipped.empty()) {
    std::printf("skipped: %s", result.skipped.c_str());
  } else {
    std::printf("%10s %10s %10s", Figure(row, result.ours).c_str(),
                Figure(row, result.nvidia).c_str(), Figure(row, result.driver).c_str());
  }
  if (const auto& ratio = result.ratio) {
    std::printf("  %5.2f %4.2f to %4.2f", ratio->value, ratio->low, ratio->high);
  }
  std::printf("\n");
  std::fflush(stdout);
}

Json ToJson(const Row& row, const Result& result) {
  const auto figure = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  const auto& ratio = result.ratio;
  return {{"group", row.group},
          {"name", row.name},
          {"unit", IsMemory(row) ? "bytes" : "ns"},
          {"rounds", row.rounds},
          {"ours", figure(result.ours)},
          {"nvidia", figure(result.nvidia)},
          {"driver", figure(result.driver)},
          {"ratio", ratio ? Json(ratio->value) : Json()},
          {"interval", ratio ? Json{ratio->low, ratio->high} : Json()},
          {"skipped", result.skipped.empty() ? Json() : Json(result.skipped)}};
}

std::optional<double> GeometricMean(const std::vector<double>& values) {
  if (values.empty()) return std::nullopt;
  const double product = std::reduce(values.begin(), values.end(), 1.0, std::multiplies());
  return std::pow(product, 1.0 / static_cast<double>(values.size()));
}

std::vector<Row> ChooseRows(const BenchOptions& options) {
  std::vector<Row> rows = bench::AllRows(bench::Affinity::Cpus());
  const auto matches = [](const Row& row, const std::string& text) {
    return strcasestr(Concat(row.group, " ", row.name).c_str(), text.c_str()) != nullptr;
  };
  for (const std::string& text : options.only) {
    if (std::ranges::none_of(rows, [&](const Row& row) { return matches(row, text); })) {
      throw Failure(
          Concat("no row has \"", text,
                 "\" in its name. The groups are fast, calls, copies, first copy, batching, "
                 "start, PyTorch and debug"),
          2);
    }
  }
  std::erase_if(rows, [&](const Row& row) {
    return !options.only.empty() &&
           std::ranges::none_of(options.only,
                                [&](const std::string& text) { return matches(row, text); });
  });
  for (Row& row : rows) row.rounds = options.rounds != 0 ? options.rounds : row.rounds;
  return rows;
}

void Bench(const BenchOptions& options) {
  const std::vector<Row> rows = ChooseRows(options);
  const std::filesystem::path folder = PrivateFolder() / "bench";
  if (!exists(folder / "kernels.fatbin"))
    throw Failure(Concat(folder.native(), " is missing: build with -DMYCUDART_BUILD_BENCHMARK=ON"));
  bench::WorkerPool pool(folder);
  if (!pool.HasNvidias())
    Say("NVIDIA's runtime was not found, so there are no ratios; add its folder to "
        "LD_LIBRARY_PATH");

  const bool table = !options.json;
  if (table) PrintHeading(pool);
  Json measured = Json::array();
  std::string group;
  std::vector<double> real_ratios;
  for (const Row& row : rows) {
    if (table && std::exchange(group, row.group) != row.group) std::printf("%s\n", group.c_str());
    Result result;
    try {
      result = pool.Measure(row);
    } catch (const std::runtime_error& error) {
      throw Failure(Concat("\"", row.name, "\" cannot be measured: ", error.what()));
    }
    if (table) PrintRow(row, result);
    measured.push_back(ToJson(row, result));
    if (row.group == bench::kRealPrograms && result.ratio)
      real_ratios.push_back(result.ratio->value);
  }
  const std::optional<double> mean = GeometricMean(real_ratios);
  if (table && mean) {
    std::printf("\nThe geometric mean of %zu real programs is %.2f: %.2f times as fast.\n",
                real_ratios.size(), *mean, 1 / *mean);
  }
  if (!table) {
    const Json report = {{"mycudart", MYCUDART_VERSION},
                         {"card", pool.Card()},
                         {"driver_cuda_version", driver::Version()},
                         {"cpus", bench::Affinity::Cpus()},
                         {"real_programs_ratio", mean ? Json(*mean) : Json()},
                         {"rows", measured}};
    std::fputs(ToText(report).c_str(), stdout);
  }
  OrFail(std::fflush(stdout), "write the figures");  // The workers take seconds to end.
}

}  // namespace

void AddBench(CLI::App& app) {
  CLI::App* command = app.add_subcommand(
      "bench", "Time your program with and without mycudart, or run our own benchmark");
  command->footer(
      "It times the PROGRAM without mycudart, under run and under run --fast. If there is none, "
      "it\nruns our own benchmark, which takes several minutes on the first visible GPU.\n"
      "\nExamples:\n"
      "  mycudart bench -- ./app --size 1024\n"
      "  mycudart bench\n"
      "  mycudart bench --only fast --only \"256 MiB\"\n"
      "  mycudart bench --json > figures.json");
  const auto options = std::make_shared<BenchOptions>();
  command->add_option("--only", options->only, "Only rows with this text in their group or name");
  command
      ->add_option("--rounds", options->rounds,
                   "How many rounds to time: 7 for a program, and otherwise each row's own number")
      ->check(CLI::Range(1, 100'000).description(""));
  command->add_flag("--json", options->json, "Print JSON in place of the table");
  const auto action = [options](const std::vector<std::string>& words) {
    if (words.empty()) return Bench(*options);
    if (!options->only.empty()) throw Failure("--only chooses rows, and a program has none", 2);
    BenchOwnProgram(words, options->rounds ?: 7, options->json);
  };
  TakeProgram(*command, action, /*is_optional=*/true);
}

}  // namespace mycudart::cli
