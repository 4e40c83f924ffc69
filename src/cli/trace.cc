// mycudart trace
#include <absl/cleanup/cleanup.h>

#include <CLI/CLI.hpp>

#include "cli/environment.h"
#include "cli/program.h"
#include "cli/publisher.h"
#include "image/target.h"
#include "trace/settings.h"

namespace mycudart::cli {
namespace {

struct TraceOptions {
  trace::Settings settings;
  std::string dry_run;
};

// --explain and --dry-run show our runtime at work, so the program has to use it.
void RequireOurRuntime(const std::string& program, const image::Linkage& linkage,
                       const std::string& lack) {
  if (!lack.empty()) throw Failure(lack, 2);
  if (linkage.embedded != image::Linkage::Embedded::kNvidia) return;
  throw Failure(
      Concat(program,
             " has NVIDIA's runtime linked in statically, and --explain and --dry-run need ours. "
             "Link it again: nvcc -cudart shared -o ",
             ShellWord(program), " SOURCES"),
      2);
}

void UseDryRunDriver(const std::string& gpu, Environment& environment) {
  const std::optional<int> architecture = image::ParseArchitecture(gpu);
  if (!architecture)
    throw Failure(Concat("--dry-run takes an architecture such as sm_90, not \"", gpu, "\""), 2);
  settings::kDryRunGpus.Set(Concat(*architecture));
  environment.UseDryRunDriver();
  Say(Concat("this is a dry run on an imagined sm_", *architecture,
             ": no kernel will run, so the program's results will be wrong"));
}

[[noreturn]] void Record(trace::Settings& settings, const std::vector<std::string>& command) {
  trace::BeginTrace(settings);
  const trace::LiveFile file(settings.output, settings.origin);
  PublishAfterExit(file);
  // Reached only if the program cannot be started. An older recording has another header.
  const absl::Cleanup remove_new = [&] {
    if (file.Header()) std::remove(file.name().c_str());
  };
  Become(command);
}

void Trace(TraceOptions& options, const std::vector<std::string>& command) {
  const image::Linkage linkage = LinkageOf(command.front());
  const std::string lack = WhatOurRuntimeLacks(command.front(), linkage);
  if (options.settings.explain || !options.dry_run.empty())
    RequireOurRuntime(command.front(), linkage, lack);
  Environment environment;
  if (!options.dry_run.empty()) UseDryRunDriver(options.dry_run, environment);
  if (lack.empty()) {
    environment.PreloadRuntime(linkage);
  } else {
    Say(lack + ". It is traced on the runtime that it was built for.");
  }
  // Our runtime or the shim loads the recorder as a rule. The driver can too.
  if (!environment.PreloadShim() && !lack.empty())
    setenv("CUDA_INJECTION64_PATH", (PrivateFolder() / "libmycudart_trace.so").c_str(), 0);
  environment.Apply();
  if (!options.settings.output.empty()) Record(options.settings, command);
  trace::BeginTrace(options.settings);
  Become(command);
}

}  // namespace

void AddTrace(CLI::App& app) {
  CLI::App* command = app.add_subcommand("trace", "Show or record each kernel launch of a program");
  command->footer(
      "After the options comes [--] PROGRAM [ARGS...].\n\nExamples:\n"
      "  mycudart trace ./app\n"
      "  mycudart trace --calls --kernel gemm python train.py\n"
      "  mycudart trace --explain --dry-run=sm_86 ./app\n"
      "  mycudart trace -o run.trace --gpu-time ./app && mycudart report --summary run.trace");
  const auto options = std::make_shared<TraceOptions>();
  trace::Settings& settings = options->settings;
  CLI::Option* output =
      command
          ->add_option("-o,--output", settings.output, "Record to this file, in place of printing")
          ->type_name("FILE");
  CLI::Option* gpu_time =
      command
          ->add_flag("--gpu-time", settings.gpu_time, "Also record each kernel's time on the GPU")
          ->needs(output);
  command->add_flag("--calls", settings.calls, "Also show the other calls of the runtime");
  AddViewOptions(*command, settings.view);
  command->add_flag("--explain", settings.explain,
                    "Show each step from registration to the driver");
  command
      ->add_flag("--dry-run{sm_90}", options->dry_run,
                 "Use an imagined GPU, which runs no kernel: --dry-run=sm_86")
      ->excludes(gpu_time);
  command->add_flag("--no-cupti", settings.no_cupti, "Never load CUPTI, even without the shim")
      ->excludes(gpu_time);
  AddProgramOptions(*command);
  TakeProgram(*command,
              [options](const std::vector<std::string>& words) { Trace(*options, words); });
}

void AddViewOptions(CLI::App& command, trace::View& view) {
  command.add_option("-k,--kernel", view.kernel,
                     "Only kernels with this text in their names, in any letter case");
  command.add_flag("--full", view.full, "Do not shorten names and structs");
}

}  // namespace mycudart::cli
