// A function of the runtime that came with a newer toolkit than the one that mycudart was built
// with.
#pragma once
#include <charconv>
#include <optional>

#include "base/text.h"

namespace mycudart {

struct MissingImport {
  std::string function;
  int major = 0;

  // `file` needs it.
  std::string Describe(std::string_view file) const {
    return Concat(Printable(file), " needs ", Printable(function),
                  ", which is newer than the CUDA ", major,
                  " toolkit that mycudart was built with");
  }
};

// Finds it in the dynamic linker's "undefined symbol: NAME, version libcudart.so.13".
inline std::optional<MissingImport> FindMissingImport(std::string_view complaints) {
  constexpr std::string_view kVersion = ", version libcudart.so.";
  const size_t end = complaints.find(kVersion);
  if (end == std::string_view::npos) return std::nullopt;
  const size_t start = complaints.rfind(' ', end) + 1;
  MissingImport missing{std::string(complaints.substr(start, end - start))};
  std::from_chars(complaints.begin() + end + kVersion.size(), complaints.end(), missing.major);
  return missing;
}

}  // namespace mycudart
