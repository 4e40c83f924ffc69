// Whether a whole wheel or folder would run on a GPU.
#pragma once
#include <set>
#include <string>
#include <vector>

#include "cli/inspect/inspection.h"

namespace mycudart::cli {

struct PackageVerdict {
  // The worst first.
  enum class Outcome : uint8_t {
    kCannotRun,
    kLeftToDriver,
    kOnlyData,  // All its kernels, if it has any, are in fat binaries that it keeps as data.
    kRunsAfterJit,
    kRuns,
    kNoKernels,  // No obstacle, if another file has some.
  };

  struct File {
    std::string name;
    Outcome outcome = Outcome::kRuns;
    size_t fat_binaries = 0;
    size_t failing = 0;               // Those that cannot run,
    std::set<image::Target> targets;  // and what they have instead.
    size_t kept_as_data = 0;
  };

  void Add(const std::string& name, const Inspection& inspection);

  // For each file, with or without device code.
  void NoteName(const std::string& name, bool is_zip);

  size_t Count(Outcome outcome) const;
  size_t CountUndecided() const;
  Conclusion Conclude() const;

  std::string path;
  int gpu = 0;
  std::vector<File> files;           // Those with device code.
  std::vector<std::string> drivers;  // Copies of it, which fit only the machine that they are from.
  size_t unreadable = 0;
};

}  // namespace mycudart::cli
