#include "cli/run/program.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <filesystem>

#include "base/processor.h"
#include "base/settings.h"
#include "cli/mapped_file.h"
#include "cli/run/cpu_device.h"
#include "cli/run/environment.h"
#include "dl/missing_import.h"

namespace mycudart::cli {
namespace {

namespace fs = std::filesystem;

std::string Locate(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const std::vector<std::string> folders = absl::StrSplit(std::getenv("PATH") ?: "", ':');
  for (const std::string& folder : folders) {
    const fs::path path = fs::path(folder) / name;
    if (access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path)) return path;
  }
  return {};
}

// As `ldd -r` does, has the dynamic linker bind all of a program's and its libraries' imports, and
// run none of their code. Returns what it says.
std::string TryLinking(const std::string& program, const Environment& environment) {
  std::string command = "LD_TRACE_LOADED_OBJECTS=1 LD_BIND_NOW=1 LD_WARN=1";
  for (const auto& [variable, value] : environment.changes())
    command += Concat(" ", variable, "=", ShellWord(value));
  // By its real path, from which $ORIGIN is taken.
  command += Concat(" ", kDynamicLinker, " ", ShellWord(fs::canonical(program).native()), " 2>&1");
  return OutputOf(command);
}

}  // namespace

std::string OutputOf(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): each word is quoted.
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "r"), pclose);
  std::string output;
  for (int c = 0; pipe && (c = std::fgetc(pipe.get())) != EOF;) output += static_cast<char>(c);
  return output;
}

// Not a positional option: CLI11 would read "[1,2]" in one as a list.
void TakeProgram(CLI::App& subcommand, std::function<void(const std::vector<std::string>&)> action,
                 bool is_optional) {
  subcommand.prefix_command();
  // The parent gets what follows "--". For any other subcommand, it has to refuse what is left
  // over.
  subcommand.preparse_callback(
      [&subcommand](size_t) { subcommand.get_parent()->prefix_command(); });
  subcommand.callback([&subcommand, is_optional, action = std::move(action)] {
    std::vector<std::string> command = subcommand.get_parent()->remaining(/*recurse=*/true);
    if (!command.empty() && command.front() == "--") command.erase(command.begin());
    const std::string& name = subcommand.get_name();
    if (command.empty() && is_optional) return action(command);
    if (command.empty())
      throw Failure(Concat(name, " needs a program: mycudart ", name, " [--] PROGRAM ARGS"), 2);
    if (command.front().starts_with('-'))
      throw Failure(Concat(name, " has no option ", command.front()), 2);
    action(command);
  });
}

void AddFastOption(CLI::App& subcommand) {
  subcommand.add_flag_callback(
      "--fast", [] { settings::kFast.Set("1"); },
      "Speed up launches, pageable copies and allocations, with more threads and memory");
}

void AddKeepRuntimeOption(CLI::App& subcommand) {
  subcommand.add_flag_callback(
      "--keep-runtime", [] { settings::kKeepRuntime.Set("1"); },
      "Keep NVIDIA's runtime, and intercept only driver calls");
}

void AddProgramOptions(CLI::App& subcommand) {
  AddFastOption(subcommand);
  AddKeepRuntimeOption(subcommand);
  subcommand.add_flag_callback(
      "--no-shim", [] { settings::kShim.Set("0"); },
      "Do not intercept driver calls, and so see only calls of our runtime");
}

CLI::Option* AddCpuOption(CLI::App& subcommand) {
  const auto gpus = std::make_shared<std::vector<std::string>>();
  return subcommand
      .add_flag("--cpu{sm_90}", *gpus, "Run kernels on the CPU, imitating GPUs such as sm_86,sm_90")
      ->each([gpus, all = std::string()](const std::string& some) mutable {
        all += (all.empty() ? "" : ",") + some;
        settings::kCpu.Set(all);
      });
}

void RequireOurRuntime(const std::string& program, const image::Linkage& linkage,
                       const std::string& lack, std::string_view needers) {
  if (!lack.empty()) throw Failure(lack, 2);
  if (settings::kKeepRuntime.IsOn())
    throw Failure(Concat(needers, " our runtime, and so cannot go with --keep-runtime"), 2);
  if (linkage.embedded != image::Linkage::Embedded::kNvidia) return;
  throw Failure(Concat(program, " has NVIDIA's runtime linked in statically, and ", needers,
                       " ours. Link it again: mycudart nvcc -o ", ShellWord(program), " SOURCES"),
                2);
}

void UseCpuDeviceIfChosen(const std::string& program, const image::Linkage& linkage,
                          const std::string& lack, Environment& environment) {
  if (!IsCpuDeviceChosen()) return;
  CpuArchitectures();
  RequireOurRuntime(program, linkage, lack, "--cpu needs");
  environment.UseStandInDriver();
}

image::Linkage LinkageOf(const std::string& name) try {
  const MappedFile file(Locate(name));
  return image::ReadLinkage(image::ElfFile(file.bytes()));
} catch (const std::runtime_error&) {
  return {};  // Running it will tell what is wrong, if anything is.
}

std::string WhatOurRuntimeLacks(const std::string& program, const image::Linkage& linkage) {
  if (settings::kKeepRuntime.IsOn()) return {};
  const std::vector<int> majors = InstalledMajors();
  const int wanted = image::MajorOfRuntime(linkage.shared);
  if (!linkage.shared.empty() && std::ranges::count(majors, wanted) == 0) {
    return Concat(program, " needs ", linkage.shared, ", and mycudart is not installed for CUDA ",
                  wanted);
  }
  if (!linkage.needs_other_libraries) return {};
  Environment environment;
  environment.PreloadRuntime(linkage);
  const auto missing = FindMissingImport(TryLinking(Locate(program), environment));
  const bool is_ours = missing && std::ranges::count(majors, missing->major) != 0;
  return is_ours ? missing->Describe(program) : "";
}

bool PrepareToRun(const std::string& program) {
  const image::Linkage linkage = LinkageOf(program);
  const std::string lack = WhatOurRuntimeLacks(program, linkage);
  Environment environment;
  UseCpuDeviceIfChosen(program, linkage, lack, environment);
  if (lack.empty()) {
    environment.PreloadRuntime(linkage);
  } else {
    Say(lack + ". It runs on the runtime that it was built for.");
  }
  const bool has_shim = environment.PreloadShim();
  if (!has_shim && linkage.embedded == image::Linkage::Embedded::kNvidia) {
    Say(Concat(
        program,
        " has NVIDIA's runtime linked in statically, and without the shim its own code gains "
        "nothing. To run it on our runtime, link it with nvcc -cudart shared."));
  }
  environment.Apply();
  return has_shim;
}

void Become(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int error = errno;
  // The statuses that a shell would give.
  throw Failure(Concat("cannot run ", command[0], ": ", std::strerror(error)),
                error == ENOENT ? 127 : 126);
}

}  // namespace mycudart::cli
