// Feeds libFuzzer's input to the reader of recordings, and what it reads to each kind of report.
#include <sstream>

#include "cli/perfetto.h"
#include "cli/summary.h"
#include "trace/describe.h"
#include "trace/reader.h"

using namespace mycudart;

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
  std::istringstream file(std::string(data, size));
  std::ostringstream out;
  trace::LineFormatter lines({});
  cli::Summary summary({});
  cli::PerfettoWriter timeline(out, {});
  trace::ReadRecording(file, [&](const trace::Event& event) {
    lines.Format(event);
    summary.Add(event);
    timeline.Add(event);
  });
  summary.Print(out);
  return 0;
} catch (const trace::Unreadable&) {
  return 0;  // Refusing the input is a right answer.
}
