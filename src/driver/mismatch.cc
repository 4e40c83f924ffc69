#include "driver/mismatch.h"

#include <algorithm>
#include <filesystem>

#include "base/short_file.h"
#include "base/text.h"
#include "dl/loaded_object.h"
#include "driver/search.h"
#include "symbols/libraries.h"

namespace mycudart::driver {
namespace {

std::string RealFile(const std::string& path) {
  std::error_code gone;
  return std::filesystem::canonical(path, gone);
}

bool IsRealDriver(const std::string& path) {
  return symbols::FileName(path).starts_with("libcuda.so") &&
         !RealFile(path).ends_with("/mycudart/shim/libcuda.so.1");
}

// Such as "580.65.06". Empty if the file's name does not tell.
std::string VersionOf(const std::string& path) {
  constexpr std::string_view kStart = "libcuda.so.";
  const std::string name(symbols::FileName(RealFile(path)));
  const bool has_one = name.starts_with(kStart) && name.find('.', kStart.size()) != name.npos;
  return has_one ? name.substr(kStart.size()) : "";
}

bool MayMatch(const std::string& other, const std::string& loaded, const std::string& module) {
  const std::string version = VersionOf(other);
  return version.empty() || (module.empty() ? version != VersionOf(loaded) : version == module);
}

}  // namespace

std::string ExplainMismatch(CUresult init) {
  const auto object = FindObject([](const auto& some) { return IsRealDriver(some.dlpi_name); });
  const std::string path = object ? object->dlpi_name : "libcuda.so.1";
  const std::string loaded = RealFile(path);
  const std::string module(Trim(ReadShortFile("/sys/module/nvidia/version")));
  const std::string text = Concat("the driver does not start (error ", static_cast<int>(init),
                                  "): ", Printable(loaded.empty() ? path : loaded),
                                  " does not match the kernel's module",
                                  module.empty() ? "" : ", which is version " + Printable(module));
  for (const std::string& other : FindCandidates()) {
    if (!IsRealDriver(other) || RealFile(other) == loaded || HasAny(other, {"/stubs/"}) ||
        !MayMatch(other, loaded, module))
      continue;
    return Concat(text, ". It hides ", Printable(other), ", so take ",
                  Printable(std::filesystem::path(path).parent_path().native()),
                  " out of LD_LIBRARY_PATH or /etc/ld.so.conf.d");
  }
  return text + ". If the driver has just been upgraded, restart the machine";
}

}  // namespace mycudart::driver
