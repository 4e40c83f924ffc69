// mycudart run

#include <CLI/CLI.hpp>

#include "base/settings.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/program.h"

namespace mycudart::cli {
namespace {

void Run(const std::vector<std::string>& command) {
  const std::string& program = command.front();
  const image::Linkage linkage = LinkageOf(program);
  const std::string lack = WhatOurRuntimeLacks(program, linkage);
  Environment environment;
  if (lack.empty()) {
    environment.PreloadRuntime(linkage);
  } else {
    Say(lack + ". It runs on the runtime that it was built for.");
  }
  if (!environment.PreloadShim() && linkage.embedded == image::Linkage::Embedded::kNvidia) {
    Say(Concat(
        program,
        " has NVIDIA's runtime linked in statically, and without the shim its own code gains "
        "nothing. To run it on our runtime, link it with nvcc -cudart shared."));
  }
  environment.Apply();
  Become(command);
}

}  // namespace

void AddRun(CLI::App& app) {
  CLI::App* run = app.add_subcommand("run", "Run a CUDA program on mycudart");
  run->footer(
      "After the options comes [--] PROGRAM [ARGS...].\n\nExamples:\n"
      "  mycudart run ./app --size 1024\n"
      "  mycudart run --fast python generate.py\n"
      "  mycudart run -- python train.py");
  run->add_flag_callback(
      "--batch", [] { settings::kBatch.Set("1"); },
      "As --fast, but also without a spare CPU, and with no summary at exit");
  AddProgramOptions(*run);
  TakeProgram(*run, Run);
}

}  // namespace mycudart::cli
