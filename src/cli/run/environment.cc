#include "cli/run/environment.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdlib>
#include <unordered_set>

#include "base/settings.h"
#include "cli/commands.h"
#include "cli/folders.h"
#include "cli/mapped_file.h"
#include "cli/run/newer_functions.h"
#include "cli/run/preload_path.h"
#include "driver/search.h"

namespace mycudart::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kShim = "libmycudart_shim.so";

// Those whose names pass the test. Nothing, if it is no library.
std::vector<std::string> ReadExports(const fs::path& library, const auto& is_wanted) try {
  const MappedFile file(library);
  const image::ElfFile elf(file.bytes());
  std::vector<std::string> names;
  for (const image::ElfFile::Symbol& symbol : elf.Symbols(SHT_DYNSYM)) {
    if (symbol.section != nullptr && is_wanted(symbol.name)) names.emplace_back(symbol.name);
  }
  return names;
} catch (const std::runtime_error&) {
  return {};
}

void RequireOnOrOff(const Setting& setting) {
  if (!setting.Value().empty() && !setting.IsOn() && !setting.IsOff())
    throw Failure(setting.Complaint(), 2);
}

bool IsShim(const std::string& preload) { return preload.ends_with(kShim); }

bool IsDriver(const std::string& preload) {
  return fs::path(preload).filename().native().starts_with("libcuda.so");
}

// Empty if there is none.
fs::path FindDriver() {
  for (const std::string& path : driver::FindCandidates()) {
    const auto is_mark = [](auto name) {
      return name == "cuInit" || name == "mycudartShimPathFor";
    };
    if (ReadExports(path, is_mark) == std::vector<std::string>{"cuInit"}) return path;
  }
  return {};
}

}  // namespace

std::vector<int> InstalledMajors() {
  std::vector<int> majors;
  for (const int number : {13, 12}) {
    if (fs::exists(PrivateFolder() / Concat("libmycudart_preload.so.", number)))
      majors.push_back(number);
  }
  return majors;
}

// A script's needs are unknown, and a program may start others. So all versions are preloaded, and
// each symbol's version leads to the right one. The program's own comes first, for symbols without.
void Environment::PreloadRuntime(const image::Linkage& linkage) {
  RequireOnOrOff(settings::kKeepRuntime);
  if (settings::kKeepRuntime.IsOn()) {
    // An outer run's.
    std::vector<std::string> preloads = List("LD_PRELOAD");
    const auto is_runtime = [](const std::string& name) {
      return HasAny(name, {"libmycudart_preload.", "libmycudart_alias."});
    };
    if (std::erase_if(preloads, is_runtime) != 0)
      changes_["LD_PRELOAD"] = absl::StrJoin(preloads, ":");
    return;
  }
  std::vector<int> majors = InstalledMajors();
  if (majors.empty())
    throw Failure(Concat(PrivateFolder().native(), " has no runtime: install mycudart again"));
  std::ranges::stable_partition(
      majors, [&](int number) { return number == image::MajorOfRuntime(linkage.shared); });
  for (const int number : majors) {
    PreloadOurs(Concat("libmycudart_preload.so.", number));
    // The alias keeps NVIDIA's file out of the process. It goes by a name of our own here, because
    // a program's rpath could lead "libcudart.so.13" to NVIDIA's.
    PreloadOurs(Concat("libmycudart_alias.so.", number));
  }
  SearchFirst(OnlyForGlibc(PrivateFolder()));
  PreloadOurs("libmycudart_loader.so");
}

bool Environment::PreloadShim() {
  const Setting& setting = settings::kShim;
  RequireOnOrOff(setting);
  std::vector<std::string> preloads = List("LD_PRELOAD");
  const auto first = std::ranges::find_if(
      preloads, [](const std::string& preload) { return IsShim(preload) || IsDriver(preload); });
  if (!setting.IsOff() && first != preloads.end() && IsDriver(*first)) {
    Say("the shim is left out, because LD_PRELOAD has " + *first);
    setting.Set("0");
  }
  if (driver_.empty() && !setting.IsOff()) driver_ = FindDriver();
  const bool wanted = !driver_.empty() && !setting.IsOff();
  const auto outer = std::ranges::find_if(preloads, IsShim);
  if (outer != preloads.end() && !wanted) {
    // The driver's newer functions behind the shim are the outer run's too.
    const bool with_driver =
        outer + 1 != preloads.end() && (IsDriver(outer[1]) || outer[1].ends_with(kNewerLibrary));
    preloads.erase(outer, outer + (with_driver ? 2 : 1));
    changes_["LD_PRELOAD"] = absl::StrJoin(preloads, ":");
    return false;
  }
  if (outer != preloads.end() || !wanted) return wanted;
  PreloadOurs("libmycudart_loader.so");
  PreloadOurs(kShim);
  PreloadNewerFunctions();
  return true;
}

// A program that is linked to a function newer than the shim's finds it behind the shim.
void Environment::PreloadNewerFunctions() {
  const auto is_api = [](auto name) {
    return name.starts_with("cu") && !name.starts_with("cudbg");
  };
  const std::vector<std::string> ours = ReadExports(PrivateFolder() / kShim, is_api);
  const std::unordered_set<std::string_view> known(ours.begin(), ours.end());
  const std::vector<std::string> newer =
      ReadExports(driver_, [&](auto name) { return is_api(name) && !known.contains(name); });
  if (newer.empty()) return;
  if (const fs::path folder = DefineNewerFunctions(newer); !folder.empty()) {
    Preload(OnlyForGlibc(folder) / kNewerLibrary);
  } else if (driver_.native().find_first_of(" :") == std::string::npos) {
    Preload(driver_);
  }
}

void Environment::UseStandInDriver() {
  driver_ = PrivateFolder() / "dry-run/libcuda.so.1";
  SearchFirst(driver_.parent_path());
}

void Environment::Apply() const {
  for (const auto& [variable, value] : changes_) setenv(variable.c_str(), value.c_str(), 1);
}

std::vector<std::string> Environment::List(const char* variable) const {
  const auto changed = changes_.find(variable);
  const std::string list = changed != changes_.end() ? changed->second : std::getenv(variable) ?: "";
  if (list.empty()) return {};
  return absl::StrSplit(list, ':');
}

void Environment::Add(const char* variable, const std::string& item, bool at_front) {
  std::vector<std::string> list = List(variable);
  if (at_front) std::erase(list, item);
  if (std::ranges::count(list, item) == 0) list.insert(at_front ? list.begin() : list.end(), item);
  changes_[variable] = absl::StrJoin(list, ":");
}

void Environment::SearchFirst(const fs::path& folder) {
  if (PrivateFolder().native().find_first_of(":;$") != std::string::npos) {
    throw Failure(Concat("the dynamic linker cannot search ", PrivateFolder().native(),
                         ": install mycudart under a path without ':', ';' or '$'"));
  }
  Add("LD_LIBRARY_PATH", folder, /*at_front=*/true);
}

void Environment::Preload(const fs::path& library) {
  Add("LD_PRELOAD", library, /*at_front=*/false);
  // Or a program that was built with AddressSanitizer would refuse to start.
  Add("ASAN_OPTIONS", "verify_asan_link_order=0", /*at_front=*/true);
}

// LD_PRELOAD splits at spaces and colons. A whole path is better where it works, since programs
// that start others often replace LD_LIBRARY_PATH.
void Environment::PreloadOurs(const std::string& name) {
  const fs::path library = PrivateFolder() / name;
  if (!fs::exists(library))
    throw Failure(Concat(library.native(), " is missing: install mycudart again"));
  if (library.native().find_first_of(" :") == std::string::npos)
    return Preload(OnlyForGlibc(PrivateFolder()) / name);
  SearchFirst(OnlyForGlibc(PrivateFolder()));
  Preload(name);
}

}  // namespace mycudart::cli
