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
  Settings chosen;
  const auto words = Words(chosen);
  for (std::string_view list = settings::kTrace.Value(); !list.empty();) {
    const std::string_view word = TakeUntil(list, ',');
    const auto* known =
        std::ranges::find_if(words, [&](const auto& w) { return EqualsIgnoreCase(w.first, word); });
    if (known != words.end()) {
      *known->second = true;
    } else if (!MeansOn(word)) {
      Log(LogLevel::kError, Concat("MYCUDART_TRACE has \"", Printable(word), "\", but takes ",
                                   settings::kTrace.allowed));
    }
  }
  chosen.view.kernel = settings::kTraceKernel.Value();
  chosen.output = settings::kTraceOutput.Value();
  // A process that asks for another recording than its parent's begins a trace of its own.
  std::string_view root = settings::kTraceRoot.Value();
  TakeNumber(root, chosen.root);
  TakeNumber(root, chosen.origin);
  if (root != chosen.output) chosen.root = 0;
  return chosen;
}

void BeginTrace(Settings& chosen) {
  chosen.root = getpid();
  chosen.origin = Now();
  // An absolute path, since the program may change its directory.
  if (!chosen.output.empty())
    chosen.output = LiveFile::Prepare(chosen.output, chosen.origin).name();
  std::string list = "1";
  for (const auto& [word, set] : Words(chosen)) list += *set ? Concat(",", word) : "";
  settings::kTrace.Set(list);
  settings::kTraceKernel.Set(chosen.view.kernel);
  settings::kTraceOutput.Set(chosen.output);
  settings::kTraceRoot.Set(Concat(chosen.root, ":", chosen.origin, ":", chosen.output));
}

}  // namespace mycudart::trace
