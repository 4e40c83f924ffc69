// mycudart report
#include "cli/report/report.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <iostream>

#include "cli/commands.h"
#include "cli/report/difference.h"
#include "cli/report/playback.h"
#include "cli/report/stored_summary.h"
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
  if (std::error_code absent; std::filesystem::is_directory(name, absent))
    throw Failure(Concat(name, " is a folder"), 2);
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

// A file that `report` converts a recording to.
struct Export {
  const char* option;
  const char* kind;
  std::string_view start;  // Of every such file.
  std::string name;
  std::function<void(std::ostream&)> write;
};

void WriteExport(const Export& what, const std::string& recording, const Playback& playback) {
  const std::filesystem::path path = what.name;
  const auto write_to = [&](std::ostream& out) {
    try {
      if (out) what.write(out);
    } catch (const std::ios::failure&) {
      ThrowCannotWrite(path);
    }
    if (!out.flush()) ThrowCannotWrite(path);
    SayWhatIsMissing(recording, playback);
  };
  std::error_code absent;
  if (equivalent(recording, path, absent))
    throw Failure(Concat(what.option, " would overwrite the recording ", recording), 2);
  if (path == "-" || equivalent(path, "/dev/stdout", absent)) return write_to(std::cout);
  if (is_fifo(path, absent) || is_character_file(path, absent)) {  // These hold nothing to lose.
    std::ofstream stream(path);
    return write_to(stream);
  }
  if (!IsReplaceable(path, {what.start})) {
    throw Failure(Concat(what.option, " would overwrite ", what.name, ", which is not ", what.kind,
                         ". Choose another name"),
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

Failure LacksGpuTimes(const std::string& name) {
  return Failure(Concat(name, " has no GPU times. Record it with mycudart profile"), 2);
}

Export ExportOf(const ReportOptions& options, Playback& playback) {
  if (options.flame.empty()) {
    return {"--perfetto", "a timeline", kTimelineStart, options.perfetto,
            [&](std::ostream& out) { WriteTimeline(playback, out); }};
  }
  return {"--flame", "a flame graph", kFlameStart, options.flame, [&](std::ostream& out) {
            const Summary summary = Summarise(playback);
            if (!summary.has_phases) throw LacksGpuTimes(options.file);
            out << AsFlameGraph(summary);
          }};
}

// Of a recording, or from a file that --json has written.
Json LoadSummary(const std::string& name, const ReportOptions& options) try {
  const trace::View& view = options.view;
  std::ifstream file = OpenRecording(name);
  Json summary;
  if (file.peek() == trace::kFileMagic[0]) {
    Playback playback(file, view, isatty(STDERR_FILENO) != 0);
    summary = AsJson(Summarise(playback));
    SayWhatIsMissing(name, playback);
  } else {
    summary = ReadStoredSummary(file, name);
    if (view.HidesKernels() || !view.window.IsWhole())
      throw Failure(Concat(name, " is a summary, from which no kernels or times can be chosen"));
    if (summary.at("cut_off") || summary.at("dropped") != 0)
      Say(Concat(name, " lacks a part of its run"));
  }
  if (summary.at("phases").is_null()) throw LacksGpuTimes(name);
  if (options.most_growth && summary.at("cut_off"))
    throw Failure(Concat("--fail-over cannot judge ", name, ", which is not whole"));
  if (summary.value("lacks_lines", false))
    Say(Concat("the program of ", name,
               " has been built again, so lines are not compared. To keep them, save its summary "
               "with --json first"));
  return summary;
} catch (const trace::Unreadable& cause) {
  throw Failure(Concat(name, " ", cause.what()));
}

// As with diff, the status is 1 for a difference that counts, and 2 for trouble.
void Compare(const ReportOptions& options) {
  std::optional<Difference> difference;
  try {
    const Json before = LoadSummary(options.before, options);
    difference.emplace(before, LoadSummary(options.file, options));
  } catch (const Json::exception& damage) {
    throw Failure(Concat("a summary is damaged: ", damage.what()), 2);
  } catch (const std::exception& trouble) {
    throw Failure(trouble.what(), 2);
  }
  std::cout << (options.json ? ToText(difference->AsJson()) : difference->AsText(options.all));
  if (!std::cout.flush())
    throw Failure(Concat("cannot write the report: ", std::strerror(errno)), 2);
  if (!options.most_growth) return;
  const std::vector<std::string> grown = difference->GrownBeyond(*options.most_growth);
  if (!grown.empty())
    throw Failure(absl::StrFormat("grown by more than %g%%: %s", *options.most_growth,
                                  absl::StrJoin(grown, ", ")));
}

double ParsePercent(const std::string& text) {
  double percent = -1;
  if (!absl::SimpleAtod(absl::StripSuffix(text, "%"), &percent) || !(percent >= 0))
    throw Failure(Concat("--fail-over takes a percentage such as 5%, not \"", text, "\""), 2);
  return percent;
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
  std::cout << (options.json ? ToText(AsJson(summary)) : AsText(summary, options.all));
  if (summary.kernels.empty() && summary.launches.empty()) SayIfChosenBadly(options.view);
}

}  // namespace

void Report(const ReportOptions& options, std::istream& file) try {
  const bool exports = !options.perfetto.empty() || !options.flame.empty();
  const bool prints_lines = !exports && !options.summary && !options.json && !options.all;
  // What goes to the terminal as it is read shows the progress itself.
  const bool streams = prints_lines || options.perfetto == "-";
  Playback playback(file, options.view,
                    isatty(STDERR_FILENO) != 0 && (!streams || IsFile(STDOUT_FILENO)));
  if (exports) return WriteExport(ExportOf(options, playback), options.file, playback);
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
  CLI::App* command = app.add_subcommand("report", "Print, sum up, compare or convert a recording");
  command->footer(
      "Examples:\n  mycudart report run.trace\n  mycudart report --summary run.trace\n"
      "  mycudart report --perfetto run.json run.trace\n"
      "  mycudart report --flame flame.json run.trace\n"
      "  mycudart report --diff before.trace after.trace --fail-over 5%");
  const auto options = std::make_shared<ReportOptions>();
  command->add_option("FILE", options->file, "A recording, from mycudart profile or trace -o")
      ->required();
  command->add_flag("-s,--summary", options->summary, "Say where the time and the memory went");
  AddSummaryOptions(*command, *options);
  command
      ->add_option("--perfetto", options->perfetto, "Write JSON for ui.perfetto.dev; - for stdout")
      ->type_name("FILE")
      ->excludes("--summary", "--all", "--json");
  command
      ->add_option("--flame", options->flame,
                   "Write the GPU's busy and idle time by stack, for speedscope; - for stdout")
      ->type_name("FILE")
      ->excludes("--summary", "--all", "--json", "--perfetto");
  command
      ->add_option(
          "--diff", options->before,
          "Say what has changed since this recording. Either file may be a summary from --json")
      ->type_name("BEFORE")
      ->excludes("--perfetto", "--flame");
  command
      ->add_option_function<std::string>(
          "--fail-over",
          [options](const std::string& text) { options->most_growth = ParsePercent(text); },
          "Fail if the steady phase, its kernels or the peak of memory have grown by more than "
          "this")
      ->type_name("PERCENT")
      ->needs("--diff");
  AddViewOptions(*command, options->view);
  command->callback([command, options] {
    for (const char* name : {"--perfetto", "--flame", "--diff"}) {
      if (command->count(name) != 0 && command->get_option(name)->as<std::string>().empty())
        throw Failure(Concat(name, " needs a name"), 2);
    }
    if (!options->before.empty()) return Compare(*options);
    std::ifstream file = OpenRecording(options->file);
    Report(*options, file);
  });
}

}  // namespace mycudart::cli
