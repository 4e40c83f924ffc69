#include "runtime/tracing.h"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "base/log.h"
#include "runtime/process.h"
#include "runtime/watchers.h"
#include "trace/settings.h"

namespace mycudart {

constinit std::atomic<const trace::Hooks*> tracer{nullptr};

namespace {

constexpr const char* kRecorder = "libmycudart_trace.so";

// Beside the shared runtime, or else wherever the dynamic linker finds it.
void* OpenRecorder() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&AttachTracer), &self);
  const std::unique_ptr<char, void (*)(void*)> real(realpath(self.dli_fname, nullptr), std::free);
  const std::string_view path = real ? real.get() : "";
  const std::string beside = Concat(path.substr(0, path.rfind('/') + 1), "mycudart/", kRecorder);
  // A process has one recorder, even if it has several runtimes.
  return dlopen(kRecorder, RTLD_NOW | RTLD_NOLOAD) ?: dlopen(beside.c_str(), RTLD_NOW) ?: dlopen(kRecorder, RTLD_NOW);
}

// Before the program can start the driver, because that is when CUPTI joins in.
[[gnu::constructor]] void AttachAtLoad() { AttachTracer(); }

}  // namespace

void AttachTracer() noexcept try {
  static constinit std::atomic<bool> tried{false};
  if (tried.load(std::memory_order_relaxed) || tried.exchange(true) || !trace::IsRequested())
    return;
  void* recorder = OpenRecorder();
  const auto get_hooks = reinterpret_cast<decltype(&mycudartTraceHooks2)>(
      recorder != nullptr ? dlsym(recorder, "mycudartTraceHooks2") : nullptr);
  if (get_hooks == nullptr) {
    Log(LogLevel::kError,
        Concat("MYCUDART_TRACE is set, but nothing will be traced: ", Printable(dlerror()),
               ". Use `mycudart trace`, or add lib/mycudart to LD_LIBRARY_PATH"));
    return;
  }
  const trace::Hooks* hooks = tracer = get_hooks();
  if (hooks == nullptr) return;
  watchers |= hooks->wants_notes ? kTrace | kNarration : kTrace;
  if (hooks->wants_calls) detours |= kTraceCalls;
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no memory even for a message.
}

}  // namespace mycudart
