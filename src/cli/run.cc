// mycudart run

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/program.h"

namespace mycudart::cli {
namespace {

void Run(const std::vector<std::string>& command) {
  const std::string& program = command.front();
  const image::Linkage linkage = LinkageOf(program);
  if (const std::string lack = WhatOurRuntimeLacks(program, linkage); !lack.empty()) {
    Say(lack + ". It runs on the runtime that it was built for.");
    Become(command);
  }
  if (linkage.embedded == image::Linkage::Embedded::kNvidia) {
    Say(Concat(program,
               " has NVIDIA's runtime linked in statically, and its own code runs on that. "
               "To run it on mycudart, link it with nvcc -cudart shared."));
  }
  PreloadRuntime(linkage);
  Become(command);
}

}  // namespace

void AddRun(CLI::App& app) {
  CLI::App* run = app.add_subcommand("run", "Run a dynamically linked CUDA program on mycudart");
  run->footer(
      "After the options comes [--] PROGRAM [ARGS...].\n\nExamples:\n"
      "  mycudart run ./app --size 1024\n"
      "  mycudart run --batch ./solver\n"
      "  mycudart run -- python train.py");
  run->add_flag_callback(
      "--batch", [] { setenv("MYCUDART_BATCH", "1", 1); },
      "Submit sequences of launches that repeat as graphs");
  TakeProgram(*run, Run);
}

}  // namespace mycudart::cli
