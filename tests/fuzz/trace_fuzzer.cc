// Feeds libFuzzer's input to the reader of recordings, and what it reads to each kind of report.
#include <sstream>

#include "cli/report/playback.h"
#include "cli/report/summarise.h"
#include "cli/report/timeline.h"
#include "trace/lines.h"

using namespace mycudart;

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
  std::istringstream file(std::string(data, size));
  std::ostringstream out;
  cli::Playback playback(file, {}, /*shows_progress=*/false);
  trace::LineFormatter lines({});
  playback.Replay([&](const trace::Event& event, size_t /*process*/) { lines.Format(event); });
  const cli::Summary summary = cli::Summarise(playback);
  out << cli::AsText(summary, /*shows_all=*/true) << cli::ToText(cli::AsJson(summary));
  cli::WriteTimeline(playback, out);
  return 0;
} catch (const trace::Unreadable&) {
  return 0;  // Refusing the input is a right answer.
}
