// Starting the user's program on our libraries.
#pragma once
#include <string>
#include <vector>

#include "image/linkage.h"

namespace mycudart::cli {

// How the program that a shell would run for `name` is linked. Nothing, for a script.
image::Linkage LinkageOf(const std::string& name);

// Sets the environment so that programs get our runtime in place of NVIDIA's shared one.
void PreloadRuntime();

// Becomes the program, so that its signals and its exit status are the command's own.
[[noreturn]] void Become(std::vector<std::string> command);

}  // namespace mycudart::cli
