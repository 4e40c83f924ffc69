// The answers to what libmycudart_loader.so asks when the program loads or looks up anything.
#include "shim/linking.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <cstring>

#include "base/guarded.h"
#include "base/text.h"
#include "dl/dynamic_section.h"
#include "dl/libc_dlsym.h"
#include "dl/loaded_object.h"
#include "layers/provider.h"
#include "shim/exports.h"
#include "shim/real_driver.h"
#include "shim/shim.h"

using namespace mycudart;
using namespace mycudart::shim;

namespace {

bool AreOneFile(const char* a, const char* b) {
  struct stat first{};
  struct stat second{};
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

// A bare name with another version may be the library that `driver` only forwards to.
bool NamesFile(const char* path, const char* driver) {
  const std::string_view name = path;
  if (name.find('/') != std::string_view::npos) return AreOneFile(path, driver);
  std::array<char, PATH_MAX> real{};
  return name == "libcuda.so" ||
         (realpath(driver, real.data()) != nullptr && std::strrchr(real.data(), '/') + 1 == name);
}

bool NamesDriver(const char* path) {
  const link_map* driver = RealDriver();
  return driver != nullptr && NamesFile(path, driver->l_name);
}

// Calls of such a function go straight to the driver.
bool IsOnlyTheDrivers(const char* name) {
  if (name[0] != 'c' || name[1] != 'u' || std::isupper(name[2]) == 0 || FindExport(name))
    return false;
  link_map* driver = RealDriver();
  return driver != nullptr && LibcDlsym()(driver, name) != nullptr;
}

}  // namespace

void mycudartShimCheckImports(const dl_phdr_info* object) noexcept {
  if (!layers::WantsQueue()) return;
  Guarded([&] {
    if (const char* name = DynamicSection(*object).FindImport(IsOnlyTheDrivers))
      layers::NoteCallsPastLayers(Concat(Printable(FileOf(*object)), " imports ", name));
  });
}

void mycudartShimJoinLate(void* driver) noexcept {
  earlier_driver = static_cast<link_map*>(driver);
  Guarded([] { layers::ForbidQueue("a trace needs `mycudart trace` to be sure of every call"); });
  // What a newer driver has beyond our exports is then found behind them.
  if (const link_map* real = RealDriver())
    dlmopen(LM_ID_BASE, real->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

void* mycudartShimExport(const char* name) noexcept {
  const std::optional<size_t> number = FindExport(name);
  return number ? StubAddress(*number) : nullptr;
}

const char* mycudartShimPathFor(const char* path) noexcept {
  // The soname leads here by itself, unless the driver had it first.
  const std::string_view text = path;
  if (text == "libcuda.so.1" ? earlier_driver == nullptr : !NamesDriver(path)) return path;
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&AreOneFile), &self);
  return self.dli_fname;
}

// A sanitizer calls dlsym before it can serve any other call, so the first test makes none.
void* mycudartShimHandleFor(void* handle, const char* name) noexcept {
  const bool is_global = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
  if (name == nullptr || (is_global ? name[0] != 'c' || name[1] != 'u' : !IsShim(handle)))
    return handle;
  const std::optional<size_t> number = FindExport(name);
  if (!number && layers::WantsQueue() && IsOnlyTheDrivers(name))
    Guarded([&] { layers::NoteCallsPastLayers(Concat("the program looks up ", name)); });
  if (!number && (is_global || std::string_view(name).starts_with("mycudart"))) return handle;
  link_map* driver = RealDriver();
  return driver == nullptr || (number && RealFunction(*number) != nullptr) ? handle : driver;
}
