// mycudart report
#include <CLI/CLI.hpp>
#include <fstream>
#include <iostream>

#include "base/output_file.h"
#include "cli/commands.h"
#include "cli/perfetto.h"
#include "cli/summary.h"
#include "trace/describe.h"
#include "trace/live_file.h"
#include "trace/reader.h"

namespace mycudart::cli {
namespace {

struct ReportOptions {
  std::string file;
  trace::View view;
  bool summary = false;
  std::string perfetto;
};

// While a program records, the name has only a placeholder.
std::ifstream OpenRecording(const std::string& name) {
  std::ifstream file;
  if (const auto live = trace::LiveFile::Recover(name)) file.open(live->path(), std::ios::binary);
  if (!file.is_open()) file.open(name, std::ios::binary);
  if (!file) throw Failure(Concat(name, ": ", std::strerror(errno)));
  return file;
}

void Replay(const ReportOptions& options, absl::FunctionRef<void(const trace::Event&)> visit) try {
  std::ifstream file = OpenRecording(options.file);
  const trace::FileHeader header = trace::ReadRecording(file, visit);
  if (header.stop_error == trace::kPlaceholder) {
    throw Failure(Concat(options.file,
                         " was copied or moved while it was being recorded, and is only a "
                         "placeholder. Use the original, or the file that ends in .",
                         header.origin, ".live"));
  }
  if (header.has_launches == 0) Say(Concat(options.file, " holds no launches"));
  if (header.stop_error != 0) {
    Say(Concat(options.file, " ends before the program did: ",
               std::strerror(static_cast<int>(header.stop_error))));
  }
} catch (const trace::Unreadable& cause) {
  throw Failure(Concat(options.file, " ", cause.what()));
}

void WriteTimeline(const ReportOptions& options, std::ostream& out) {
  const auto check = [&] {
    if (!out) ThrowCannotWrite(options.perfetto);
  };
  check();
  PerfettoWriter writer(out, options.view);
  Replay(options, [&](const trace::Event& event) {
    writer.Add(event);
    check();
  });
  writer.Finish();
  check();
}

void ExportTimeline(const ReportOptions& options) {
  const std::filesystem::path path = options.perfetto;
  std::error_code absent;
  if (equivalent(options.file, path, absent))
    throw Failure(Concat("--perfetto would overwrite the recording ", options.file), 2);
  if (path == "-" || equivalent(path, "/dev/stdout", absent))
    return WriteTimeline(options, std::cout);
  if (is_fifo(path, absent) || is_character_file(path, absent)) {  // These hold nothing to lose.
    std::ofstream stream(path);
    return WriteTimeline(options, stream);
  }
  if (!IsVacant(path) && ReadStart(path, kTimelineStart.size()) != kTimelineStart) {
    throw Failure(Concat("--perfetto would overwrite ", options.perfetto,
                         ", which is not a timeline. Choose another name"),
                  2);
  }
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) ThrowCannotWrite(path);
  Replacement replacement(FollowLinks(path));
  std::ofstream file(replacement.path());
  WriteTimeline(options, file);
  file.close();
  if (!file) ThrowCannotWrite(path);
  replacement.Commit();
}

void Report(const ReportOptions& options) {
  if (!options.perfetto.empty()) return ExportTimeline(options);
  bool printed = false;
  trace::OpenCalls open_calls;
  if (options.summary) {
    Summary summary(options.view);
    Replay(options, [&](const trace::Event& event) {
      summary.Add(event);
      open_calls.Add(event);
    });
    printed = summary.Print(std::cout);
  } else {
    trace::LineFormatter formatter(options.view);
    Replay(options, [&](const trace::Event& event) {
      const std::string line = formatter.Format(event);
      printed |= !line.empty();
      std::cout << line;
      open_calls.Add(event);
    });
  }
  for (const auto& [thread, call] : open_calls.entries())
    std::cout << trace::DescribeOpenCall(call);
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
