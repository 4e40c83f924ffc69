#include "dl/driver_users.h"

#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/text.h"
#include "dl/dynamic_section.h"
#include "dl/loaded_object.h"
#include "versions/major.h"

namespace mycudart {
namespace {

bool LeadsToDriver(std::string_view name) {
  const bool is_drivers =
      name.size() > 2 && name.starts_with("cu") && name[2] >= 'A' && name[2] <= 'Z';
  return is_drivers || name == "dlopen" || name == "dlmopen" || name == "dlsym" ||
         name == "dlvsym" || name.starts_with("cudaGetDriverEntryPoint") ||
         name == "cudaGetExportTable";
}

bool IsOursOrTheDrivers(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(
      std::array{"libmycudart.so", "libmycudart_preload.so", "libmycudart_alias.so",
                 "libmycudart_trace.so", "libmycudart_loader.so", "libmycudart_shim.so",
                 "libcuda.so", "libnvidia-"},
      [=](const char* start) { return file.starts_with(start); });
}

// Ours for the other major version is loaded in case it is needed, and harmless unless it is.
bool IsOtherRuntime(std::string_view name) {
  return (name.starts_with("libcudart.so.") || name.starts_with("libmycudart.so.")) &&
         std::strtol(&name.back() - 1, nullptr, 10) != major::kNumber;
}

}  // namespace

std::string FindOtherDriverUser(bool count_other_major) {
  // Without a dynamic linker of its own, a program may have dlopen inside it.
  if (getauxval(AT_BASE) == 0)
    return Concat(Printable(program_invocation_name), " may be linked statically");
  const char* import = nullptr;
  const auto user = FindObject([&](const dl_phdr_info& object) {
    if (IsOursOrTheDrivers(object.dlpi_name)) return false;
    const DynamicSection section(object);
    import = section.FindImport(LeadsToDriver);
    if (import == nullptr && count_other_major) import = section.FindLibrary(IsOtherRuntime);
    return import != nullptr;
  });
  return user ? Concat(Printable(FileOf(*user)), " imports ", Printable(import)) : "";
}

}  // namespace mycudart
