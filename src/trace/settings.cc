#include "trace/settings.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "base/log.h"
#include "trace/format/live_file.h"
#include "trace/format/record.h"

namespace mycudart::trace {
namespace {

// The words of MYCUDART_TRACE.
auto Words(Settings& s) {
  return std::array<std::pair<std::string_view, bool*>, 5>{
      {{"calls", &s.calls},
       {"explain", &s.explain},
       {"full", &s.view.full},
       {"gpu-time", &s.gpu_time},
       {"start-stop", &s.view.window.start_stop}}};
}

void TakeNumber(std::string_view& text, auto& number) {
  const std::string_view digits = TakeUntil(text, ':');
  std::from_chars(digits.begin(), digits.end(), number);
}

// One on each line, since a name may have any other separator in it.
std::vector<std::string> ReadPatterns(const Setting& setting) {
  std::vector<std::string> patterns;
  for (std::string_view lines = setting.Value(); !lines.empty();) {
    if (const std::string_view line = TakeUntil(lines, '\n'); !line.empty())
      patterns.emplace_back(line);
  }
  return patterns;
}

void SetPatterns(const Setting& setting, const std::vector<std::string>& patterns) {
  std::string lines;
  for (const std::string& pattern : patterns) lines += Concat(lines.empty() ? "" : "\n", pattern);
  setting.Set(lines);
}

uint64_t ReadTime(const Setting& setting, uint64_t otherwise) {
  const std::string_view value = setting.Value();
  if (value.empty()) return otherwise;
  if (const std::optional<double> seconds = ParseSeconds(value)) return FromSeconds(*seconds);
  Log(LogLevel::kError, setting.Complaint());
  return otherwise;
}

void SetTime(const Setting& setting, uint64_t time, uint64_t otherwise) {
  setting.Set(time != otherwise ? Concat(time, "e-9") : "");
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
  chosen.view.kernels = ReadPatterns(settings::kTraceKernel);
  chosen.view.excluded = ReadPatterns(settings::kTraceExclude);
  chosen.view.window.from = ReadTime(settings::kTraceFrom, Window{}.from);
  chosen.view.window.to = ReadTime(settings::kTraceTo, Window{}.to);
  chosen.output = settings::kTraceOutput.Value();
  // A process that asks for another recording than its parent's begins a trace of its own.
  std::string_view root = settings::kTraceRoot.Value();
  TakeNumber(root, chosen.root);
  TakeNumber(root, chosen.origin);
  if (root != chosen.output) {
    chosen.root = 0;
    chosen.origin = 0;
  }
  return chosen;
}

void BeginTrace(Settings& chosen) {
  chosen.root = getpid();
  chosen.origin = chosen.origin ?: Now();
  // An absolute path, since the program may change its directory.
  if (!chosen.output.empty()) chosen.output = CheckName(chosen.output);
  std::string list = "1";
  for (const auto& [word, set] : Words(chosen)) list += *set ? Concat(",", word) : "";
  settings::kTrace.Set(list);
  SetPatterns(settings::kTraceKernel, chosen.view.kernels);
  SetPatterns(settings::kTraceExclude, chosen.view.excluded);
  SetTime(settings::kTraceFrom, chosen.view.window.from, Window{}.from);
  SetTime(settings::kTraceTo, chosen.view.window.to, Window{}.to);
  settings::kTraceOutput.Set(chosen.output);
  settings::kTraceRoot.Set(Concat(chosen.root, ":", chosen.origin, ":", chosen.output));
}

}  // namespace mycudart::trace
