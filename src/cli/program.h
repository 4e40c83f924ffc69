// Starting the user's program on our libraries.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "image/linkage.h"

namespace mycudart::cli {

// Has `action` called with the words from the first that is no option of `subcommand`, or from
// after "--", exactly as they were given.
void TakeProgram(CLI::App& subcommand, std::function<void(const std::vector<std::string>&)> action);

// How the program that a shell would run for `name` is linked. Nothing, for a script.
image::Linkage LinkageOf(const std::string& name);

// Sets the environment so that programs get our runtime in place of NVIDIA's shared one.
void PreloadRuntime();

// Becomes the program, so that its signals and its exit status are the command's own.
[[noreturn]] void Become(std::vector<std::string> command);

}  // namespace mycudart::cli
