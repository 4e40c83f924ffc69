// mycudart report
#include <CLI/CLI.hpp>
#include <fstream>
#include <iostream>

#include "cli/commands.h"
#include "cli/perfetto.h"
#include "cli/summary.h"
#include "trace/describe.h"
#include "trace/reader.h"

namespace mycudart::cli {
namespace {

struct ReportOptions {
  std::string file;
  trace::View view;
  bool summary = false;
  std::string perfetto;
};

void Replay(const ReportOptions& options, absl::FunctionRef<void(const trace::Event&)> visit) try {
  std::ifstream file(options.file, std::ios::binary);
  if (!file) throw Failure(Concat(options.file, ": ", std::strerror(errno)));
  const trace::FileHeader header = trace::ReadRecording(file, visit);
  if (header.has_launches == 0) Say(Concat(options.file, " holds no launches"));
  if (header.stop_error != 0) {
    Say(Concat(options.file, " ends before the program did: ",
               std::strerror(static_cast<int>(header.stop_error))));
  }
} catch (const trace::Unreadable& cause) {
  throw Failure(Concat(options.file, " ", cause.what()));
}

void WriteTimeline(const ReportOptions& options) {
  std::error_code absent;
  if (std::filesystem::equivalent(options.file, options.perfetto, absent)) {
    throw Failure(Concat("--perfetto would overwrite the recording ", options.file), 2);
  }
  // Opened with the first event, so that a recording that is refused overwrites nothing.
  std::ofstream file;
  std::ostream& out = options.perfetto == "-" ? std::cout : file;
  const auto check = [&] {
    if (&out == &file && !file.is_open()) file.open(options.perfetto);
    if (!out) throw Failure(Concat("cannot write ", options.perfetto, ": ", std::strerror(errno)));
  };
  PerfettoWriter writer(out, options.view);
  Replay(options, [&](const trace::Event& event) {
    check();
    writer.Add(event);
  });
  check();
  writer.Finish();
  check();
}

void Report(const ReportOptions& options) {
  if (!options.perfetto.empty()) return WriteTimeline(options);
  bool printed = false;
  if (options.summary) {
    Summary summary(options.view);
    Replay(options, [&](const trace::Event& event) { summary.Add(event); });
    printed = summary.Print(std::cout);
  } else {
    trace::LineFormatter formatter(options.view);
    Replay(options, [&](const trace::Event& event) {
      const std::string line = formatter.Format(event);
      printed |= !line.empty();
      std::cout << line;
    });
  }
  if (!printed && !options.view.kernel.empty())
    Say(Concat("no kernel has \"", options.view.kernel, "\" in its name"));
  if (!std::cout.flush()) throw Failure(Concat("cannot write the report: ", std::strerror(errno)));
}

}  // namespace

void AddReport(CLI::App& app) {
  CLI::App* command = app.add_subcommand("report", "Print, sum up or convert a recording");
  command->footer(
      "Examples:\n  mycudart report run.trace\n  mycudart report --summary run.trace\n"
      "  mycudart report --perfetto run.json run.trace");
  const auto options = std::make_shared<ReportOptions>();
  command->add_option("FILE", options->file, "A recording, from mycudart trace -o")->required();
  CLI::Option* summary =
      command->add_flag("-s,--summary", options->summary, "A table by kernel and by call");
  command
      ->add_option("--perfetto", options->perfetto, "Write JSON for ui.perfetto.dev; - for stdout")
      ->type_name("FILE")
      ->excludes(summary);
  AddViewOptions(*command, options->view);
  command->callback([options] { Report(*options); });
}

}  // namespace mycudart::cli
