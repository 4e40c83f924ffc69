// What `mycudart doctor` looks at.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace mycudart::cli {

enum class Health : uint8_t {
  kOk,
  kWarning,  // Some programs, or some features, will not work.
  kFailure,  // No program will.
};

struct Finding {
  Health health = Health::kOk;
  std::string text;
};

using Findings = std::vector<Finding>;

// The libraries that were installed with the command, and CUPTI.
Findings CheckInstallation();

// The variables in the environment that change what a CUDA program does.
Findings CheckVariables();

// Starts the driver, and tries a context and the JIT compiler on each GPU. Changes the environment.
Findings CheckDriver();

// The file from which dlopen would load that library, or nothing.
std::string FindLibrary(const char* name);

}  // namespace mycudart::cli
