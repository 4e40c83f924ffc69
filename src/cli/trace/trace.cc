// mycudart trace
#include "cli/trace/trace.h"

#include <CLI/CLI.hpp>

#include "cli/folders.h"
#include "cli/nvcc/nvcc.h"
#include "cli/run/environment.h"
#include "cli/run/program.h"
#include "image/target.h"

namespace mycudart::cli {
namespace {

void UseDryRunDriver(const std::string& gpu, Environment& environment) {
  const std::optional<int> architecture = image::ParseArchitecture(gpu);
  if (!architecture)
    throw Failure(Concat("--dry-run takes an architecture such as sm_90, not \"", gpu, "\""), 2);
  settings::kDryRunGpus.Set(Concat(*architecture));
  settings::kCpu.Set("0");
  environment.UseStandInDriver();
  Say(Concat("this is a dry run on an imagined sm_", *architecture,
             ": no kernel will run, so the program's results will be wrong"));
}

}  // namespace

void BecomeTraced(TraceOptions& options, const std::vector<std::string>& command) {
  const image::Linkage linkage = LinkageOf(command.front());
  const std::string lack = WhatOurRuntimeLacks(command.front(), linkage);
  if (options.settings.explain || !options.dry_run.empty())
    RequireOurRuntime(command.front(), linkage, lack, "--explain and --dry-run need");
  Environment environment;
  if (!options.dry_run.empty()) UseDryRunDriver(options.dry_run, environment);
  UseCpuDeviceIfChosen(command.front(), linkage, lack, environment);
  if (lack.empty()) {
    environment.PreloadRuntime(linkage);
  } else {
    Say(lack + ". It is traced on the runtime that it was built for.");
  }
  if (!environment.PreloadShim() && (!lack.empty() || settings::kKeepRuntime.IsOn()))
    Say("no launch will be seen, since the program gets neither our runtime nor the shim");
  environment.Apply();
  trace::BeginTrace(options.settings);
  Become(command);
}

void AddTrace(CLI::App& app) {
  CLI::App* command = app.add_subcommand("trace", "Show or record each kernel launch of a program");
  command->footer(
      "Examples:\n"
      "  mycudart trace ./app\n"
      "  mycudart trace --calls --kernel gemm python train.py\n"
      "  mycudart trace --explain --cpu=sm_86 ./app\n"
      "  mycudart trace -o run.trace --gpu-time ./app && mycudart report --summary run.trace");
  const auto options = std::make_shared<TraceOptions>();
  trace::Settings& settings = options->settings;
  CLI::Option* output =
      AddOutputOption(*command, settings.output, "Record to this file, in place of printing");
  CLI::Option* gpu_time = command
                              ->add_flag("--gpu-time", settings.gpu_time,
                                         "Also record the GPU's times, and source lines")
                              ->needs(output);
  command->add_flag("--calls", settings.calls,
                    "Also show copies, waits, NVTX ranges and the runtime's calls");
  AddViewOptions(*command, settings.view);
  command->add_flag("--explain", settings.explain,
                    "Show each step from registration to the driver");
  CLI::Option* cpu = AddCpuOption(*command)->excludes(gpu_time);
  command
      ->add_flag("--dry-run{sm_90}", options->dry_run,
                 "Use the dry-run driver, which imitates GPUs and runs no kernel")
      ->excludes(gpu_time)
      ->excludes(cpu);
  AddProgramOptions(*command);
  TakeProgram(*command, [options](const std::vector<std::string>& words) {
    BecomeTraced(*options, CompileIfSource(words));
  });
}

void AddViewOptions(CLI::App& command, trace::View& view) {
  const auto add_patterns = [&](const char* name, std::vector<std::string>& patterns,
                                const char* help) {
    const auto add = [&patterns](const std::string& text) {
      if (!Trim(text).empty()) patterns.emplace_back(Trim(text));
    };
    command.add_option_function<std::string>(name, add, help)->trigger_on_parse();
  };
  add_patterns(
      "-k,--kernel", view.kernels,
      "Only kernels with this text in their names, in any letter case. It may be repeated");
  add_patterns("-x,--exclude", view.excluded,
               "No kernels with this text in their names. It may be repeated");
  const auto add_time = [&](const char* name, uint64_t& time, const char* help) {
    const auto set = [&time, &window = view.window](double seconds) {
      time = trace::FromSeconds(seconds);
      if (window.from >= window.to) throw Failure("--to has to be later than --from", 2);
    };
    AddTimeOption(command, name, set, help);
  };
  add_time("--from", view.window.from, "Only from this time of the run on: 2.5, 2.5s or 2500ms");
  add_time("--to", view.window.to, "Only up to this time");
  command.add_flag("--start-stop", view.window.start_stop,
                   "Only between cudaProfilerStart and cudaProfilerStop");
  command.add_flag("--full", view.full,
                   "Show whole kernel names, all bytes of structs, and every query call");
}

}  // namespace mycudart::cli
