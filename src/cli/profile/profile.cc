// mycudart profile
#include <CLI/CLI.hpp>
#include <fstream>

#include "base/settings.h"
#include "cli/nvcc/nvcc.h"
#include "cli/profile/counts.h"
#include "cli/report/report.h"
#include "cli/run/child.h"
#include "cli/run/program.h"
#include "cli/temporary_folder.h"
#include "cli/trace/trace.h"
#include "output/file.h"
#include "output/records.h"
#include "trace/format/live_file.h"
#include "trace/format/record.h"

namespace mycudart::cli {
namespace {

int RecordProfile(const ReportOptions& report, uint64_t origin,
                  const std::vector<std::string>& command) {
  TraceOptions options;
  options.settings.origin = origin;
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

// Another run may be using the same name, and this one's recording then stays beside it.
void SumUp(ReportOptions report, uint64_t origin) {
  const trace::LiveFile live(FollowLinks(report.file), origin);
  trace::FindRecording(report.file);  // This renames the recording of a program that was killed.
  const std::optional<trace::FileHeader> named = trace::ReadFileHeader(report.file);
  for (const std::string& path : {live.path().native(), report.file}) {
    std::ifstream file(path, std::ios::binary);
    trace::FileHeader header{};
    file.read(reinterpret_cast<char*>(&header), sizeof header).seekg(0);
    if (!file || header.origin != origin) continue;
    report.file = path;
    report.summary = true;
    report.view.window = {};
    Report(report, file);
    if (header.has_launches != 0 && !report.json)
      Say(Concat("for a timeline: mycudart report --perfetto timeline.json ", ShellWord(path)));
    return;
  }
  // A program that fails before it uses CUDA leaves an older recording as it was.
  if (named && named->origin > origin && named->origin <= trace::Now()) {
    Say(Concat("there is no summary, because another run has taken ", report.file,
               ". Give each its own, as with -o profile.%p.trace"));
  }
}

void Profile(const ReportOptions& report, const std::vector<std::string>& command) {
  trace::CheckName(report.file);
  const uint64_t origin = trace::Now();
  const int status = RecordProfile(report, origin, command);
  SumUp(report, origin);
  ExitLikeChild(status);
}

// Returns the program's status.
int CountOnCpu(const ReportOptions& report, const std::vector<std::string>& words) {
  const std::vector<std::string> command = CompileIfSource(words);
  PrepareToRun(command.front());
  const TemporaryFolder folder;
  settings::kCpuWatch.Set(WatchRequest{WatchRequest::Mode::kCounts, 0, folder.path()}.Text());
  const int status = Child([&] {
                       if (report.json) dup2(STDERR_FILENO, STDOUT_FILENO);
                       Become(command);
                     }).Wait();
  const std::vector<CountedKernel> kernels = ReadCounts(folder.path(), report.view);
  if (kernels.empty())
    Say(Concat("no kernel ", report.view.HidesKernels() ? report.view.DescribePatterns() + " " : "",
               "has run"));
  std::fputs((report.json ? CountsAsJson(kernels) : CountsAsText(kernels, report.all)).c_str(),
             stdout);
  OrFail(std::fflush(stdout), "write the counts");
  return status;
}

}  // namespace

void AddProfile(CLI::App& app) {
  CLI::App* command =
      app.add_subcommand("profile", "Run a program, and say why its GPU waits, and on which line");
  command->footer(
      "Examples:\n"
      "  mycudart profile python train.py\n"
      "  mycudart profile --from 30 --to 35 -o train.trace python train.py\n"
      "  mycudart profile --cpu app.cu\n"
      "  mycudart profile --json ./app > summary.json");
  const auto options = std::make_shared<ReportOptions>();
  options->file = "profile.trace";
  AddOutputOption(*command, options->file, "Keep the recording in this file")
      ->default_str(options->file);
  AddSummaryOptions(*command, *options);
  AddViewOptions(*command, options->view);
  AddKeepRuntimeOption(*command);
  CLI::Option* cpu =
      AddCpuOption(*command)
          ->description(
              "Run kernels on the CPU, and count sectors, bank conflicts and active lanes")
          ->excludes("--output", "--from", "--to", "--start-stop", "--full", "--keep-runtime");
  TakeProgram(*command, [options, cpu](const std::vector<std::string>& words) {
    cpu->count() != 0 ? ExitLikeChild(CountOnCpu(*options, words)) : Profile(*options, words);
  });
}

}  // namespace mycudart::cli
