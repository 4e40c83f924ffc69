// mycudart debug
#include <CLI/CLI.hpp>

#include "base/settings.h"
#include "cli/debug/job.h"
#include "cli/nvcc/nvcc.h"
#include "cli/run/child.h"
#include "cli/run/program.h"

namespace mycudart::cli {
namespace {

void Debug(const DebugOptions& options, bool checks, const std::vector<std::string>& words) {
  const bool is_valid = options.hang_seconds > 0 && options.timeout_seconds.value_or(1) > 0;
  if (!is_valid)
    throw Failure(
        Concat("--timeout, --hang-after and ", settings::kHangSeconds.name, " take a time above 0"),
        2);
  const std::vector<std::string> command = checks ? CompileIfSource(words) : words;
  const bool has_shim = PrepareToRun(command.front());
  if (checks) return ExitLikeChild(RunCheckedJob(options, command));
  if (!has_shim)
    throw Failure("debug needs a driver and the shim. `mycudart doctor` says what is missing", 2);
  ExitLikeChild(RunJob(options, command));
}

}  // namespace

void AddDebug(CLI::App& app) {
  CLI::App* command = app.add_subcommand(
      "debug", "Run a program, and name the kernel and line of a fault or a hang");
  command->footer(
      "Examples:\n"
      "  mycudart debug ./app\n"
      "  mycudart debug --cpu app.cu\n"
      "  mycudart debug --timeout 600 torchrun --nproc-per-node 8 train.py\n"
      "  mycudart debug --json -o fault.json python train.py");
  const auto options = std::make_shared<DebugOptions>();
  AddTimeOption(
      *command, "--hang-after", [options](double seconds) { options->hang_seconds = seconds; },
      "Report a call that blocks for this long")
      ->envname(settings::kHangSeconds.name)
      ->default_str("30s");
  AddTimeOption(
      *command, "--timeout", [options](double seconds) { options->timeout_seconds = seconds; },
      "End the job once a call has blocked for this long");
  AddOutputOption(*command, options->output, "Keep the reports in this file");
  command->add_flag("--json", options->json, "Write that file as JSON");
  AddFastOption(*command);
  AddKeepRuntimeOption(*command);
  CLI::Option* cpu =
      AddCpuOption(*command)
          ->description("Run kernels on the CPU, and check for races, unset memory and overruns")
          ->excludes("--timeout", "--fast", "--keep-runtime");
  command
      ->add_flag("--nan", options->finds_nans,
                 "Also name the first instruction that makes a NaN or an infinity")
      ->needs(cpu);
  TakeProgram(*command, [options, cpu](const std::vector<std::string>& words) {
    Debug(*options, cpu->count() != 0, words);
  });
}

}  // namespace mycudart::cli
