// What `mycudart profile` and `report --summary` say of a recording.
//
//   summarise.cc      reads the recording, and adds its processes up
//   first_pass.cc     the tables by kernel and by call
//   idle_analysis.cc  busy and idle time, and the cause of each gap
//   findings.cc       which causes matter
//   advice.cc         what to say of each, and to do about it
//   memory_usage.cc   the peak of memory, and what was never freed
//   ranges.cc         NVTX ranges
//   summary_text.cc, summary_json.cc, flame.cc, difference.cc
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "cli/json.h"
#include "cli/memory_rows.h"
#include "cli/report/durations.h"

namespace mycudart::cli {

// Times are in nanoseconds, and are sums over all processes and GPUs.
struct Phase {
  uint64_t duration() const { return kernels + copies + idle; }

  uint64_t kernels = 0;
  uint64_t copies = 0;  // And memsets, while no kernel runs.
  uint64_t idle = 0;
};

enum class Cause : uint8_t {
  kSynchronisation,
  kPageableCopy,
  kAllocation,
  kCompilation,
  kLaunchBound,
  kPageFaults,
  kActivity,  // Any of the others, at a site where a library is busy. See symbols::Activity.
  // These four are long gaps.
  kHostLine,    // Samples have found the host at the site.
  kHostCode,    // The host was somewhere before the site.
  kSlowCall,    // It was in a call of the driver's.
  kQueuedWork,  // It had submitted the work already.
};

struct Finding {
  std::string kind;  // For JSON.
  std::string title;
  Site site;
  std::string evidence;
  std::string remedy;  // Empty unless the cause has been established.
  uint64_t at_stake = 0;
  uint64_t count = 0;
  bool is_steady = true;  // Or else some of the time is from before the steady part.
};

struct TimeRow {
  std::string name;
  std::string full_name;
  Durations durations{};
  uint64_t on_gpu = 0;  // Of a range.
  uint64_t bytes = 0;   // Of copies.
};

// Time of the steady phase at one site.
struct SiteTime {
  const Site* site;
  std::string what;  // A kernel, a kind of copy, or a finding's title.
  uint64_t time;
  bool is_idle;
};

// Each list has its largest first.
struct Summary {
  std::vector<std::string> programs;
  size_t gpus = 0;  // Those that two processes share count twice.

  // A window has no phases, and all of it counts as steady.
  bool has_phases = false;
  bool is_window = false;
  uint64_t start_up = 0;
  Phase warm_up;
  Phase steady;

  std::vector<TimeRow> kernels;   // On the GPU.
  std::vector<TimeRow> copies;    // On the GPU.
  std::vector<TimeRow> launches;  // On the host.
  std::vector<TimeRow> calls;     // Of the runtime and of the driver.
  std::vector<TimeRow> ranges;
  std::vector<Finding> findings;
  std::vector<SiteTime> site_times;                          // These are in no order.
  std::shared_ptr<Sites> sites = std::make_shared<Sites>();  // Which those point into.

  // Of the process that has the highest.
  uint64_t peak = 0;
  uint64_t peak_time = 0;
  uint64_t pinned_peak = 0;
  std::vector<MemoryRow> at_peak;
  std::vector<MemoryRow> live_at_exit;

  bool is_cut_off = false;
  bool lacks_lines = false;  // Since the program has been built again.
  uint64_t dropped = 0;
  std::vector<std::string> unfinished;  // From UnfinishedWork.
  std::vector<std::string> notes;
};

// One screen, unless it is to show all.
std::string AsText(const Summary& summary, bool shows_all);
Json AsJson(const Summary& summary);

// Of the steady phase, in speedscope's format.
inline constexpr std::string_view kFlameStart = R"({"exporter":"mycudart")";
std::string AsFlameGraph(const Summary& summary);

}  // namespace mycudart::cli
