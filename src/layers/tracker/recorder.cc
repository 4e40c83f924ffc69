#include "layers/tracker/recorder.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "base/guarded.h"
#include "base/log.h"
#include "trace/settings.h"

namespace mycudart::layers::tracker {
namespace {

constexpr const char* kRecorderFile = "libmycudart_trace.so";

// From the shared runtime in lib/, from a wheel's copies in lib/mycudart/, from the shim in
// lib/mycudart/shim/, or else wherever the dynamic linker finds it.
void* OpenRecorder() {
  // A process has one recorder, even if it has several runtimes.
  if (void* loaded = dlopen(kRecorderFile, RTLD_NOW | RTLD_NOLOAD)) return loaded;
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&AttachRecorder), &self);
  const std::unique_ptr<char, void (*)(void*)> real(realpath(self.dli_fname, nullptr), std::free);
  const std::string_view path = real ? real.get() : "";
  const std::string_view folder = path.substr(0, path.rfind('/') + 1);
  for (const char* way : {"mycudart/", "", "../"}) {
    const std::string beside = Concat(folder, way, kRecorderFile);
    if (access(beside.c_str(), F_OK) == 0) return dlopen(beside.c_str(), RTLD_NOW);
  }
  return dlopen(kRecorderFile, RTLD_NOW);
}

void LoadRecorder() {
  void* library = OpenRecorder();
  void* get_hooks = library != nullptr ? dlsym(library, "mycudartTraceHooks7") : nullptr;
  if (get_hooks != nullptr) {
    internal::recorder = reinterpret_cast<decltype(&mycudartTraceHooks7)>(get_hooks)();
    return;
  }
  Log(LogLevel::kError,
      Concat("MYCUDART_TRACE is set, but nothing will be traced: ", Printable(dlerror() ?: ""),
             ". Use `mycudart trace`, or add lib/mycudart to LD_LIBRARY_PATH"));
}

}  // namespace

const trace::Hooks* AttachRecorder() noexcept {
  static constinit std::atomic<bool> tried{false};
  if (!tried.load(std::memory_order_relaxed) && !tried.exchange(true) && trace::IsRequested())
    Guarded(LoadRecorder);
  return Recorder();
}

}  // namespace mycudart::layers::tracker
