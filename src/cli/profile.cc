// mycudart profile
#include <CLI/CLI.hpp>

#include "cli/child.h"
#include "cli/program.h"
#include "cli/report/report.h"
#include "cli/trace.h"
#include "trace/live_file.h"
#include "trace/record.h"

namespace mycudart::cli {
namespace {

int RecordProfile(const ReportOptions& report, const std::vector<std::string>& command) {
  TraceOptions options;
  options.settings.gpu_time = true;
  options.settings.output = report.file;
  // Every kernel is recorded, or the time of those that are not shown would pass for idle.
  options.settings.view.window = report.view.window;
  return Child([&] {
           if (report.json) dup2(STDERR_FILENO, STDOUT_FILENO);
           BecomeTraced(options, command);
         })
      .Wait();
}

void Profile(ReportOptions report, const std::vector<std::string>& command) {
  const uint64_t start = trace::Now();
  const int status = RecordProfile(report, command);
  // A program that fails before it uses CUDA leaves an older recording as it was.
  const std::optional<trace::FileHeader> header = trace::ReadFileHeader(report.file);
  if (header && header->origin >= start && header->origin <= trace::Now()) {
    report.summary = true;
    report.view.window = {};
    Report(report);
    if (header->has_launches != 0 && !report.json) {
      Say(Concat("for a timeline: mycudart report --perfetto timeline.json ",
                 ShellWord(report.file)));
    }
  }
  ExitLikeChild(status);
}

}  // namespace

void AddProfile(CLI::App& app) {
  CLI::App* command =
      app.add_subcommand("profile", "Run a program, and say why its GPU waits, and on which line");
  command->footer(
      "After the options comes [--] PROGRAM [ARGS...].\n\nExamples:\n"
      "  mycudart profile python train.py\n"
      "  mycudart profile --from 30 --to 35 -o train.trace python train.py\n"
      "  mycudart profile --json ./app > summary.json");
  const auto options = std::make_shared<ReportOptions>();
  options->file = "profile.trace";
  command->add_option("-o,--output", options->file, "Keep the recording in this file")
      ->type_name("FILE")
      ->check([](const std::string& name) { return name.empty() ? "needs a name" : ""; })
      ->capture_default_str();
  AddSummaryOptions(*command, *options);
  AddViewOptions(*command, options->view);
  AddKeepRuntimeOption(*command);
  TakeProgram(*command,
              [options](const std::vector<std::string>& words) { Profile(*options, words); });
}

}  // namespace mycudart::cli
