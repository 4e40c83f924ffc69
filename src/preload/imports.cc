// A library from a newer toolkit may import a function that our runtime lacks. The dynamic linker
// then refuses to load it or, if it binds lazily, ends the process at the first call. Neither says
// what to do. Since our dlopen ends in a jump, each case has a hook of its own.
#include "base/log.h"
#include "dl/dynamic_section.h"
#include "dl/missing_import.h"
#include "image/linkage.h"
#include "preload/interpose.h"
#include "preload/preload.h"
#include "shim/linking.h"

namespace mycudart::preload {
namespace {

auto* NextDlerror() {
  static constinit std::atomic<char* (*)()> next{nullptr};
  return Next(next, "dlerror");
}

void Explain(const MissingImport& missing, std::string_view file) {
  static constinit std::atomic<bool> explained{false};
  if (explained.exchange(true)) return;
  Log(LogLevel::kError,
      missing.Describe(file) + ". Build mycudart with a newer one, or run the program without it");
}

void CheckLazyImports(const dl_phdr_info& object) {
  const DynamicSection section(object);
  for (const Runtime& runtime : kRuntimes) {
    if (!runtime.IsPreloaded()) continue;
    const char* function = section.FindLazyImport(runtime.version, [&](const char* name) {
      return dlvsym(RTLD_DEFAULT, name, runtime.version) == nullptr;
    });
    if (function != nullptr) Explain({function, runtime.major}, FileOf(object));
  }
}

// The shim comes first, so here the library works. A test of it under mycudart must not hide that
// it will fail for its users.
void CheckBundledDriver(const dl_phdr_info& object) {
  const char* copy = DynamicSection(object).FindLibrary(image::IsRenamedDriver);
  if (copy == nullptr) return;
  Log(LogLevel::kError,
      Concat(Printable(FileOf(object)), " is linked to ", Printable(copy),
             ", a bundled copy of the driver. Without mycudart, its calls go to that and not to "
             "this machine's driver. Repair its wheel with auditwheel --exclude libcuda.so.1"));
}

}  // namespace
}  // namespace mycudart::preload

using namespace mycudart;
using namespace mycudart::preload;

// Whoever is refused a library asks why.
extern "C" [[gnu::visibility("default")]] char* dlerror() noexcept {
  char* text = NextDlerror()();
  try {
    std::string_view complaint = text != nullptr ? text : "";
    const std::optional<MissingImport> missing = FindMissingImport(complaint);
    for (const Runtime& runtime : kRuntimes) {
      if (missing && missing->major == runtime.major && runtime.IsPreloaded())
        Explain(*missing, TakeUntil(complaint, ':'));
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no memory even for a message.
  }
  return text;
}
extern "C" [[gnu::alias("dlerror")]] char* mycudart_own_dlerror() noexcept;

// Called just before the constructors of the object that `caller` lies in.
extern "C" [[gnu::visibility("default")]] void mycudartBeforeConstructors(const void* caller) try {
  // Found now, because looking a function up later would wipe the error that is being asked for.
  const auto next_dlerror = NextDlerror();
  const auto object = FindObjectAt(caller);
  if (object) InterposeIfLate(*object);
  if (object) CheckLazyImports(*object);
  if (object) CheckBundledDriver(*object);
  if (object && mycudartShimCheckImports != nullptr) mycudartShimCheckImports(&*object);
  next_dlerror();                  // The program must not find the error of a look-up of ours.
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no memory even for a message.
}

// The C library's start-up code in each program and library calls this, if anything defines it.
// It is there for gprof, whose own takes precedence. So may our runtime's, which calls the above.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  mycudartBeforeConstructors(__builtin_return_address(0));
}
