// A private folder in TMPDIR, which is removed with all that it holds.
#pragma once
#include <cstdlib>
#include <filesystem>
#include <string>

#include "cli/commands.h"

namespace mycudart::cli {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code absent;
    const std::filesystem::path parent = std::filesystem::temp_directory_path(absent);
    if (absent) throw Failure("cannot make a temporary folder: check that TMPDIR names a folder");
    path_ = absolute(parent / "mycudart-XXXXXX");
    OrFail(mkdtemp(path_.data()) != nullptr ? 0 : -1,
           Concat("make a folder in ", parent.native(), " (TMPDIR names another place)"));
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace mycudart::cli
