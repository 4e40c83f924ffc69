// mycudart run

#include <CLI/CLI.hpp>

#include "base/settings.h"
#include "cli/commands.h"
#include "cli/nvcc/nvcc.h"
#include "cli/run/program.h"

namespace mycudart::cli {
namespace {

void Run(const std::vector<std::string>& words) {
  const std::vector<std::string> command = CompileIfSource(words);
  PrepareToRun(command.front());
  Become(command);
}

}  // namespace

void AddRun(CLI::App& app) {
  CLI::App* run = app.add_subcommand("run", "Run a CUDA program on mycudart");
  run->footer(
      "Examples:\n"
      "  mycudart run ./app --size 1024\n"
      "  mycudart run --cpu app.cu\n"
      "  mycudart run --fast python generate.py\n"
      "  mycudart run -- python train.py");
  run->add_flag_callback(
      "--batch", [] { settings::kBatch.Set("1"); },
      "Only queue launches, even without a spare CPU, and print no summary at exit");
  AddCpuOption(*run);
  AddProgramOptions(*run);
  TakeProgram(*run, Run);
}

}  // namespace mycudart::cli
