// The environment variables that ask for a trace. `mycudart trace` sets them; the recorder reads
// them.
#pragma once
#include <cstdint>
#include <cstring>
#include <string>

#include "base/settings.h"
#include "trace/view.h"

namespace mycudart::trace {

inline bool IsRequested() {
  const std::string_view value = settings::kTrace.Value();
  return !value.empty() && !MeansOff(value);
}

struct Settings {
  // Whether the GPU's work is recorded, and the site of each call.
  bool IsProfile() const { return gpu_time && !output.empty(); }

  // Whether there are copies, waits and ranges too. A plain live trace has only launches.
  bool IsWhole() const { return calls || !output.empty(); }

  bool calls = false;
  bool explain = false;
  bool gpu_time = false;
  View view;
  std::string output;

  // The process that began the trace, and the clock then. Zeros if this one is to begin it.
  uint32_t root = 0;
  uint64_t origin = 0;
};

// Says on stderr what it does not understand.
Settings ReadSettings();

// Makes this process the root of a trace that its children join: checks the place of the recording,
// if there is to be one, and sets the variables. Throws std::runtime_error.
void BeginTrace(Settings& chosen);

}  // namespace mycudart::trace
