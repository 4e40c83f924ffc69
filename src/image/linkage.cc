#include "image/linkage.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace mycudart::image {
namespace {

bool IsLanguageLibrary(std::string_view name) {
  constexpr std::array kNames = {"ld-linux",      "libc.so",    "libdl.so",
                                 "libgcc_s.so",   "libgomp.so", "libm.so",
                                 "libpthread.so", "librt.so",   "libstdc++.so"};
  return std::ranges::any_of(kNames, [=](const char* start) { return name.starts_with(start); });
}

}  // namespace

int MajorOfRuntime(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const size_t version = name.find(".so.");
  if (version == std::string_view::npos) return 0;
  if (!name.starts_with("libcudart.") && !name.starts_with("libcudart-") &&
      !name.starts_with("libmycudart."))
    return 0;
  int major = 0;
  std::from_chars(name.begin() + version + 4, name.end(), major);
  return major;
}

bool IsRenamedDriver(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const size_t end = name.find_first_not_of("0123456789abcdef", 8);
  return name.starts_with("libcuda-") && end < name.size() && name.substr(end).starts_with(".so");
}

Linkage ReadLinkage(const ElfFile& file) {
  Linkage linkage;
  for (const std::string_view library : file.NeededLibraries()) {
    linkage.needs_other_libraries |= !IsLanguageLibrary(library);
    if (MajorOfRuntime(library) != 0) linkage.shared = library;
  }
  // A runtime has the text of every error, and the name of the driver that it opens.
  for (const ElfFile::Section& section : file.sections()) {
    if (section.name != ".rodata") continue;
    const auto has = [text = AsText(file.Data(section))](std::string_view part) {
      return text.find(part) != std::string_view::npos;
    };
    if (!has("__global__ function call is not configured") || !has("libcuda.so.1")) continue;
    linkage.embedded = has("MYCUDART_LOG") ? Linkage::Embedded::kOurs : Linkage::Embedded::kNvidia;
  }
  return linkage;
}

}  // namespace mycudart::image
