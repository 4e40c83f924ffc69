// The checks that need no driver.
#include <absl/strings/str_split.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/settings.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "cli/folders.h"
#include "cli/run/environment.h"
#include "driver/slow_load.h"
#include "trace/cupti_search.h"
#include "versions/major.h"

namespace mycudart::cli {
namespace {

namespace fs = std::filesystem;

Diagnosis CheckPiece(const fs::path& path, std::string_view purpose, Health without_it) {
  if (access(path.c_str(), R_OK) == 0) return {Health::kOk, Concat(path.native(), ", ", purpose)};
  return {without_it, Concat(path.native(), " is missing (", purpose, "): install mycudart again")};
}

// A driver's release is in the name of the file behind the link.
std::string PathOf(void* library) {
  const link_map* map = nullptr;
  if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) return {};
  std::error_code error;
  const fs::path path = fs::canonical(map->l_name, error);
  return error ? map->l_name : path.native();
}

Diagnosis CheckCupti() {
#ifdef MYCUDART_CUPTI_PATH
  const std::string path = PathOf(trace::OpenCupti(PrivateFolder(), MYCUDART_CUPTI_PATH));
  if (!path.empty()) return {Health::kOk, Concat(path, ", for profile and --gpu-time")};
  return {Health::kWarning,
          "CUPTI was not found. Only profile, and a trace with --gpu-time, need it, "
          "and PyTorch brings "
          "its own. For other programs, add the toolkit's folder that has it to LD_LIBRARY_PATH"};
#else
  return {Health::kWarning, "mycudart was built without CUPTI, so traces have no GPU times"};
#endif
}

struct Known {
  std::string_view name;
  std::string_view effect;
  bool is_switch = false;  // It is a hindrance when it is 1, and does nothing otherwise.
};

constexpr Known kKnownVariables[] = {
    {"CUDA_VISIBLE_DEVICES", "programs see only these GPUs"},
    {"CUDA_DEVICE_ORDER", "decides how GPUs are numbered"},
    {"CUDA_MODULE_LOADING", "EAGER loads all kernels at the start, and LAZY each at its first use"},
    {"CUDA_CACHE_PATH", "where the driver keeps compiled PTX"},
    {"CUDA_CACHE_MAXSIZE", "how much compiled PTX the driver keeps"},
    {"CUDA_CACHE_DISABLE", "PTX is compiled again in every run", true},
    {"CUDA_FORCE_PTX_JIT", "cubins are ignored, so code without PTX cannot run", true},
    {"CUDA_FORCE_JIT", "stands for CUDA_FORCE_PTX_JIT, unless that is set too", true},
    {"CUDA_DISABLE_PTX_JIT", "code without a cubin for the GPU cannot run", true},
    {"CUDA_LAUNCH_BLOCKING", "every launch waits for its kernel, which is slow", true},
};

Diagnosis ExplainOurs(const std::string& name, std::string_view setting) {
  for (const Setting* known : settings::kAll) {
    if (name == known->name) return {Health::kOk, Concat(setting, ": ", known->purpose)};
  }
  return {Health::kWarning, Concat(setting, ": mycudart has no such setting")};
}

Diagnosis Explain(const std::string& setting) {
  const std::string name(*absl::StrSplit(setting, '=').begin());
  if (name.starts_with("MYCUDART_")) return ExplainOurs(name, setting);
  const auto* known = std::ranges::find(kKnownVariables, name, &Known::name);
  if (known == std::end(kKnownVariables) || (known->is_switch && !IsDriverSwitchOn(name.c_str()))) {
    return {Health::kOk, Concat(setting)};
  }
  return {known->is_switch ? Health::kWarning : Health::kOk, Concat(setting, ": ", known->effect)};
}

}  // namespace

std::string FindLibrary(const char* name) {
  return PathOf(dlopen(name, RTLD_LAZY | RTLD_LOCAL));  // Never closed.
}

Diagnoses CheckInstallation() {
  const fs::path& folder = PrivateFolder();
  const fs::path lib = folder.parent_path();
  std::vector<int> majors = InstalledMajors();
  if (majors.empty()) majors = {major::kNumber};
  Diagnoses diagnoses;
  for (const int number : majors) {
    const auto name = [=](const char* start) { return Concat(start, number); };
    diagnoses.insert(
        diagnoses.end(),
        {CheckPiece(lib / name("libmycudart.so."), name("the runtime for CUDA "), Health::kFailure),
         CheckPiece(folder / name("libmycudart_preload.so."), "for mycudart run", Health::kWarning),
         CheckPiece(folder / name("libmycudart_alias.so."), "for mycudart run", Health::kWarning)});
  }
  // A wheel has nothing to link to.
  if (!exists(lib.parent_path() / "__init__.py")) {
    diagnoses.insert(
        diagnoses.end(),
        {CheckPiece(lib / "libmycudart_static.a", "for static linking", Health::kWarning),
         CheckPiece(folder / "libcudart.so", "for nvcc -cudart shared", Health::kWarning)});
  }
  diagnoses.insert(
      diagnoses.end(),
      {CheckPiece(folder / "libmycudart_shim.so", "the shim", Health::kWarning),
       CheckPiece(folder / "libmycudart_loader.so", "for mycudart run", Health::kWarning),
       CheckPiece(folder / "dry-run/libcuda.so.1", "the CPU device, also for dry runs",
                  Health::kWarning),
       CheckPiece(folder / "libmycudart_trace.so", "for tracing", Health::kWarning), CheckCupti()});
  return diagnoses;
}

Diagnoses CheckVariables() {
  Diagnoses diagnoses;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    if (setting.starts_with("CUDA_") || setting.starts_with("MYCUDART_")) {
      diagnoses.push_back(Explain(*entry));
    }
  }
  std::ranges::sort(diagnoses, {}, &Diagnosis::text);
  if (diagnoses.empty())
    diagnoses.push_back({Health::kOk, "no CUDA_ or MYCUDART_ variable is set"});
  if (const std::string why = WhyNoJitCache();
      !why.empty() && !IsDriverSwitchOn("CUDA_CACHE_DISABLE"))
    diagnoses.push_back({Health::kWarning, why + ", so PTX is compiled again in every run"});
  return diagnoses;
}

}  // namespace mycudart::cli
