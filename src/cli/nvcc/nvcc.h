// `mycudart nvcc`, as `run` and `trace` use it too.
#pragma once
#include <string>
#include <vector>

namespace mycudart::cli {

// Becomes nvcc, which then links our runtime and keeps the PTX.
[[noreturn]] void BecomeNvcc(const std::vector<std::string>& arguments);

// If the command begins with a .cu file, compiles that and puts the program in its place.
std::vector<std::string> CompileIfSource(std::vector<std::string> command);

}  // namespace mycudart::cli
