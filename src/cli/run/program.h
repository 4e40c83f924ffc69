// Starting the user's program on our libraries.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/run/environment.h"
#include "image/linkage.h"

namespace mycudart::cli {

// Has `action` called with the words from the first that is no option of `subcommand`, or from
// after "--", exactly as they were given.
void TakeProgram(CLI::App& subcommand, std::function<void(const std::vector<std::string>&)> action,
                 bool is_optional = false);

// For the commands that start a program. The last adds both, and --no-shim.
void AddFastOption(CLI::App& subcommand);
void AddKeepRuntimeOption(CLI::App& subcommand);
void AddProgramOptions(CLI::App& subcommand);

CLI::Option* AddCpuOption(CLI::App& subcommand);

// What a shell command prints. Its words must be quoted.
std::string OutputOf(const std::string& command);

// Fails unless the program can run on our runtime. `needers` are the options that need that.
void RequireOurRuntime(const std::string& program, const image::Linkage& linkage,
                       const std::string& lack, std::string_view needers);

// How the program that a shell would run for `name` is linked. Nothing, for a script.
image::Linkage LinkageOf(const std::string& name);

// Why the program cannot run on our runtime: it needs another major version, or it or one of its
// libraries imports a function from a newer toolkit. Empty if it can.
std::string WhatOurRuntimeLacks(const std::string& program, const image::Linkage& linkage);

// Has the program get the CPU device, if that is chosen.
void UseCpuDeviceIfChosen(const std::string& program, const image::Linkage& linkage,
                          const std::string& lack, Environment& environment);

// Sets the environment in which the program gets our runtime, if it can, and the shim. Returns
// whether it gets the shim.
bool PrepareToRun(const std::string& program);

// Becomes the program, so that its signals and its exit status are the command's own.
[[noreturn]] void Become(std::vector<std::string> command);

}  // namespace mycudart::cli
