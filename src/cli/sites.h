// Turns sites into source lines. See symbols/site.h.
#pragma once
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "symbols/site.h"

struct Dwfl;

namespace mycudart::cli {

// A path, or a "path:line", relative to the current folder if it lies in that.
std::string ShortenPath(const std::string& path);

// NVIDIA's, or ours.
bool IsCudaLibrary(const std::filesystem::path& file);

class Sites {
 public:
  // "train.py:88", "main at app.cu:12", or without debug information "main". Empty if it is
  // unknown. For a launch, `kernel` is the mangled name, since nvcc's stub is not the place.
  std::string operator()(const std::string& site, const std::string& kernel = "");

 private:
  struct Place {
    std::string function;  // Demangled.
    std::string line;
  };

  // The innermost first, if functions were inlined there.
  std::vector<Place> Resolve(const symbols::Frame& frame);
  std::string FindCaller(const std::string& site, const std::string& kernel);

  std::map<std::string, std::shared_ptr<Dwfl>> files_;
  std::map<std::pair<std::string, std::string>, std::string> known_;
};

}  // namespace mycudart::cli
