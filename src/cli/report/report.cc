// mycudart report
#include "cli/report/report.h"

#include <CLI/CLI.hpp>
#include <fstream>
#include <iostream>

#include "cli/commands.h"
#include "cli/report/playback.h"
#include "cli/report/summarise.h"
#include "cli/report/timeline.h"
#include "cli/report/tracks.h"
#include "output/file.h"
#include "trace/format/live_file.h"
#include "trace/lines.h"

namespace mycudart::cli {
namespace {

std::ifstream OpenRecording(const std::string& name) {
  if (std::error_code absent;
      std::filesystem::is_fifo(name, absent) || std::filesystem::is_socket(name, absent))
    throw Failure(
        Concat(name, " is a pipe, and a recording is not read in order. Save it to a file first"),
        2);
  std::ifstream file(trace::FindRecording(name), std::ios::binary);
  if (!file.is_open()) file.open(name, std::ios::binary);  // It may have been renamed just now.
  if (!file) throw Failure(Concat(name, ": ", std::strerror(errno)));
  return file;
}

void SayWhatIsMissing(const std::string& name, const Playback& playback) {
  const trace::FileHeader& header = playback.result().header;
  if (header.has_launches == 0) Say(Concat(name, " holds no launches"));
  if (header.stop_error != 0)
    Say(Concat(name, " ends before the program did: ",
               std::strerror(static_cast<int>(header.stop_error))));
  if (playback.result().IsCutOff()) {
    Say(Concat(name, " is cut off: it has ", playback.result().size, " of its ", header.allocated,
               " bytes, and was read as far as it goes"));
  } else if (const uint64_t dropped = playback.unfinished().CountDropped()) {
    Say(Concat(
        Count(dropped, "GPU time was", "GPU times were"),
        " dropped: the work never ended, or a fault or an abrupt exit came within 0.2 s of it"));
  }
}

void WriteTimelineTo(std::ostream& out, const std::string& name, Playback& playback) try {
  if (out) WriteTimeline(playback, out);
  if (!out) ThrowCannotWrite(name);
} catch (const std::ios::failure&) {
  ThrowCannotWrite(name);
}

void ExportTimeline(const ReportOptions& options, Playback& playback) {
  const std::filesystem::path path = options.perfetto;
  const auto write_to = [&](std::ostream& out) {
    WriteTimelineTo(out, options.perfetto, playback);
    SayWhatIsMissing(options.file, playback);
  };
  std::error_code absent;
  if (equivalent(options.file, path, absent))
    throw Failure(Concat("--perfetto would overwrite the recording ", options.file), 2);
  if (path == "-" || equivalent(path, "/dev/stdout", absent)) return write_to(std::cout);
  if (is_fifo(path, absent) || is_character_file(path, absent)) {  // These hold nothing to lose.
    std::ofstream stream(path);
    return write_to(stream);
  }
  if (!IsReplaceable(path, {kTimelineStart})) {
    throw Failure(Concat("--perfetto would overwrite ", options.perfetto,
                         ", which is not a timeline. Choose another name"),
                  2);
  }
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) ThrowCannotWrite(path);
  Replacement replacement(FollowLinks(path));
  std::ofstream file(replacement.path());
  write_to(file);
  file.close();
  if (!file) ThrowCannotWrite(path);
  replacement.Commit();
}

void SayIfChosenBadly(const trace::View& view) {
  if (view.kernels.size() == 1 && view.excluded.empty() && view.window.IsWhole())
    return Say(Concat("no kernel has \"", view.kernels[0], "\" in its name"));
  if (view.HidesKernels() || !view.window.IsWhole())
    Say(Concat("there is no kernel", view.DescribePatterns(),
               view.window.IsWhole() ? "" : " in the chosen part of the run"));
}

bool IsFile(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

void PrintLines(Playback& playback) {
  trace::LineFormatter formatter(playback.view());
  bool has_printed = false;
  playback.Replay([&](const trace::Event& event, size_t /*process*/) {
    const std::string lines = formatter.Format(event);
    has_printed |= !lines.empty();
    std::cout << lines;
  });
  std::cout << formatter.Flush();
  if (!playback.result().IsCutOff()) {
    for (const std::string& line : playback.unfinished().Describe()) std::cout << line;
  }
  if (!has_printed) SayIfChosenBadly(playback.view());
}

void PrintSummary(const ReportOptions& options, Playback& playback) {
  const Summary summary = Summarise(playback);
  std::cout << (options.json ? AsJson(summary) : AsText(summary, options.all));
  if (summary.kernels.empty() && summary.launches.empty()) SayIfChosenBadly(options.view);
}

}  // namespace

void Report(const ReportOptions& options, std::istream& file) try {
  const bool prints_lines =
      options.perfetto.empty() && !options.summary && !options.json && !options.all;
  // What goes to the terminal as it is read shows the progress itself.
  const bool streams = prints_lines || options.perfetto == "-";
  Playback playback(file, options.view,
                    isatty(STDERR_FILENO) != 0 && (!streams || IsFile(STDOUT_FILENO)));
  if (!options.perfetto.empty()) return ExportTimeline(options, playback);
  prints_lines ? PrintLines(playback) : PrintSummary(options, playback);
  if (!std::cout.flush()) throw Failure(Concat("cannot write the report: ", std::strerror(errno)));
  SayWhatIsMissing(options.file, playback);
} catch (const trace::Unreadable& cause) {
  throw Failure(Concat(options.file, " ", cause.what()));
}

void AddSummaryOptions(CLI::App& command, ReportOptions& options) {
  command.add_flag("--all", options.all,
                   "List every row of the summary, and its tables of copies and calls");
  command.add_flag("--json", options.json, "Write the whole summary as JSON");
}

void AddReport(CLI::App& app) {
  CLI::App* command = app.add_subcommand("report", "Print, sum up or convert a recording");
  command->footer(
      "Examples:\n  mycudart report run.trace\n  mycudart report --summary run.trace\n"
      "  mycudart report --perfetto run.json run.trace");
  const auto options = std::make_shared<ReportOptions>();
  command->add_option("FILE", options->file, "A recording, from mycudart profile or trace -o")
      ->required();
  command->add_flag("-s,--summary", options->summary, "Say where the time and the memory went");
  AddSummaryOptions(*command, *options);
  command
      ->add_option("--perfetto", options->perfetto, "Write JSON for ui.perfetto.dev; - for stdout")
      ->type_name("FILE")
      ->excludes("--summary", "--all", "--json");
  AddViewOptions(*command, options->view);
  command->callback([options] {
    std::ifstream file = OpenRecording(options->file);
    Report(*options, file);
  });
}

}  // namespace mycudart::cli
