#include "trace/settings.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "base/log.h"
#include "trace/live_file.h"

namespace mycudart::trace {
namespace {

// The words of MYCUDART_TRACE.
auto Words(Settings& s) {
  return std::array<std::pair<std::string_view, bool*>, 5>{{{"calls", &s.calls},
                                                            {"explain", &s.explain},
                                                            {"full", &s.view.full},
                                                            {"gpu-time", &s.gpu_time},
                                                            {"no-cupti", &s.no_cupti}}};
}

void TakeNumber(std::string_view& text, auto& number) {
  const std::string_view digits = TakeUntil(text, ':');
  std::from_chars(digits.begin(), digits.end(), number);
}

}  // namespace

Settings ReadSettings() {
  Settings settings;
  const auto words = Words(settings);
  for (std::string_view list = Setting("MYCUDART_TRACE"); !list.empty();) {
    const std::string_view word = TakeUntil(list, ',');
    const auto* known =
        std::ranges::find_if(words, [&](const auto& w) { return EqualsIgnoreCase(w.first, word); });
    if (known != words.end()) {
      *known->second = true;
    } else if (!MeansOn(word)) {
      Log(LogLevel::kError,
          Concat("MYCUDART_TRACE has \"", Printable(word),
                 "\", but takes 1, or any of calls,explain,full,gpu-time,no-cupti"));
    }
  }
  settings.view.kernel = Setting("MYCUDART_TRACE_KERNEL");
  settings.output = Setting("MYCUDART_TRACE_OUTPUT");
  // A process that asks for another recording than its parent's begins a trace of its own.
  std::string_view root = Setting("MYCUDART_TRACE_ROOT");
  TakeNumber(root, settings.root);
  TakeNumber(root, settings.origin);
  if (root != settings.output) settings.root = 0;
  return settings;
}

void BeginTrace(Settings& settings) {
  settings.root = getpid();
  settings.origin = Now();
  // An absolute path, since the program may change its directory.
  if (!settings.output.empty())
    settings.output = LiveFile::Prepare(settings.output, settings.origin).name();
  std::string list = "1";
  for (const auto& [word, set] : Words(settings)) list += *set ? Concat(",", word) : "";
  setenv("MYCUDART_TRACE", list.c_str(), 1);
  setenv("MYCUDART_TRACE_KERNEL", settings.view.kernel.c_str(), 1);
  setenv("MYCUDART_TRACE_OUTPUT", settings.output.c_str(), 1);
  setenv("MYCUDART_TRACE_ROOT",
         Concat(settings.root, ":", settings.origin, ":", settings.output).c_str(), 1);
}

}  // namespace mycudart::trace
