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

struct Diagnosis {
  Health health = Health::kOk;
  std::string text;
};

using Diagnoses = std::vector<Diagnosis>;

// The libraries that were installed with the command, and CUPTI.
Diagnoses CheckInstallation();

// The variables in the environment that change what a CUDA program does.
Diagnoses CheckVariables();

// Starts the driver, and tries a context and the JIT compiler on each GPU. Changes the environment.
Diagnoses CheckDriver();

// The file from which dlopen would load that library, or nothing.
std::string FindLibrary(const char* name);

}  // namespace mycudart::cli
