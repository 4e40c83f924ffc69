// What the command changes in a program's environment, so that it gets our libraries.
#pragma once
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "image/linkage.h"

namespace mycudart::cli {

// The major versions of CUDA for which there is a runtime.
std::vector<int> InstalledMajors();

class Environment {
 public:
  // Has programs get our runtime in place of NVIDIA's shared one, unless MYCUDART_KEEP_RUNTIME is
  // on.
  void PreloadRuntime(const image::Linkage& linkage);

  // Has programs get the shim in place of the driver. Returns false, and takes an outer run's shim
  // away, if MYCUDART_SHIM is off, there is no driver, or the user has preloaded it.
  bool PreloadShim();

  // To be called before PreloadShim.
  void UseStandInDriver();

  // Variables, by name.
  const std::map<std::string, std::string>& changes() const { return changes_; }
  void Apply() const;

 private:
  // These treat a variable as a list with colons, in which nothing need be twice.
  std::vector<std::string> List(const char* variable) const;
  void Add(const char* variable, const std::string& item, bool at_front);

  void SearchFirst(const std::filesystem::path& folder);
  void Preload(const std::filesystem::path& library);
  void PreloadOurs(const std::string& name);
  void PreloadNewerFunctions();

  std::map<std::string, std::string> changes_;
  std::filesystem::path driver_;
};

}  // namespace mycudart::cli
