#include "runtime/versions.h"

#include <unistd.h>

#include <atomic>
#include <cstring>
#include <exception>

#include "base/log.h"
#include "base/text.h"
#include "dl/dynamic_section.h"
#include "dl/loaded_object.h"
#include "dl/mapping.h"
#include "image/linkage.h"
#include "versions/major.h"

namespace mycudart {
namespace {

bool IsOtherMajor(const dl_phdr_info& object) {
  const int number = image::MajorOfRuntime(object.dlpi_name);
  const bool ours = std::strstr(object.dlpi_name, "/libmycudart.") != nullptr;
  return number != 0 && number != major::kNumber && !ours;
}

constinit pid_t loaded_in = 0;
[[gnu::constructor]] void NoteProcess() { loaded_in = getpid(); }

// A program that uses only the other runtime never starts ours, and may load it at any time. Not in
// a forked child, where the lock on the list of libraries may be held for ever.
[[gnu::destructor]] void WarnAtExit() {
  if (getpid() == loaded_in) WarnOfOtherMajor();
}

}  // namespace

void WarnOfOtherMajor() try {
  static constinit std::atomic<bool> warned{false};
  const auto other = FindObject(IsOtherMajor);
  if (!other) return;
  const char* file = other->dlpi_name;
  // Then that one gets the calls, as when a wheel bundles a renamed copy of NVIDIA's.
  const std::string sibling = Concat("libmycudart.so.", image::MajorOfRuntime(file));
  const auto is_sibling = [&](const dl_phdr_info& object) {
    return DynamicSection(object).Soname() == sibling;
  };
  if (FindObject(is_sibling) || warned.exchange(true)) return;
  Log(LogLevel::kError,
      Concat(Printable(file), " is loaded too. This runtime stands in for CUDA ", major::kNumber,
             " only, so code built for CUDA ", image::MajorOfRuntime(file), " does not run on it"));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no memory even for a warning.
}

void WarnOfNewerToolkit(int toolkit, const void* code) {
  static constinit std::atomic<bool> warned{false};
  if (toolkit / 1000 != major::kNumber || toolkit <= CUDA_VERSION || warned.exchange(true)) return;
  const auto name = [](int version) { return Concat(version / 1000, ".", version % 1000 / 10); };
  Log(LogLevel::kError,
      Concat(
          Printable(FindMapping(code).file), " was built with CUDA ", name(toolkit),
          ", and this runtime with ", name(CUDA_VERSION),
          ", so it leaves newer fields of structs unset. Build mycudart with the newer toolkit"));
}

}  // namespace mycudart
