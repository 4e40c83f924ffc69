// Every environment variable of mycudart's. `mycudart doctor` and docs/settings.md follow this
// table.
#pragma once
#include <array>
#include <cstdlib>
#include <string_view>

#include "base/seconds.h"
#include "base/text.h"

namespace mycudart {

inline bool MeansOn(std::string_view value) {
  return value == "1" || EqualsIgnoreCase(value, "on") || EqualsIgnoreCase(value, "true") ||
         EqualsIgnoreCase(value, "yes");
}

inline bool MeansOff(std::string_view value) {
  return value == "0" || EqualsIgnoreCase(value, "off") || EqualsIgnoreCase(value, "false") ||
         EqualsIgnoreCase(value, "no");
}

struct Setting {
  // Without the spaces around it. Empty if it is not set.
  std::string_view Value() const { return Trim(std::getenv(name) ?: ""); }
  bool IsOn() const { return MeansOn(Value()); }
  bool IsOff() const { return MeansOff(Value()); }
  void Set(const std::string& value) const { setenv(name, value.c_str(), 1); }

  // What to say of a value that is not allowed.
  std::string Complaint() const {
    return Concat(name, " is \"", Printable(Value()), "\", but must be ", allowed);
  }

  const char* name;
  const char* allowed;
  const char* purpose;
  int least = 0;  // Of a number.
  int most = 0;
};

namespace settings {

inline constexpr Setting kLog{"MYCUDART_LOG", "off, error or info", "what goes to stderr"};
inline constexpr Setting kShim{"MYCUDART_SHIM", "0 or 1", "whether programs get the shim"};
inline constexpr Setting kKeepRuntime{"MYCUDART_KEEP_RUNTIME", "0 or 1",
                                      "whether programs keep NVIDIA's runtime"};
inline constexpr Setting kCopyThreads{"MYCUDART_COPY_THREADS", "auto or a number from 0 to 32",
                                      "how many workers stage a large copy", 0, 32};
inline constexpr Setting kFast{"MYCUDART_FAST", "0 or 1", "whether programs run as under --fast"};
inline constexpr Setting kBatch{"MYCUDART_BATCH", "0, 1 or force",
                                "whether launches are queued as under --batch"};
inline constexpr Setting kBatchWait{"MYCUDART_BATCH_WAIT_US", "a number from 10 to 60000000",
                                    "how long a launch may wait for others", 10, 60'000'000};
inline constexpr Setting kTrace{"MYCUDART_TRACE",
                                "1, or any of calls,explain,full,gpu-time,start-stop",
                                "whether and how programs are traced"};
inline constexpr Setting kTraceKernel{"MYCUDART_TRACE_KERNEL", "text", "which kernels are traced"};
inline constexpr Setting kTraceExclude{"MYCUDART_TRACE_EXCLUDE", "text",
                                       "which kernels are not traced"};
inline constexpr Setting kTraceFrom{"MYCUDART_TRACE_FROM", kTimeExamples, "when a trace begins"};
inline constexpr Setting kTraceTo{"MYCUDART_TRACE_TO", kTimeExamples, "when a trace ends"};
inline constexpr Setting kTraceOutput{"MYCUDART_TRACE_OUTPUT", "a path",
                                      "where a trace is recorded"};
inline constexpr Setting kTraceRoot{"MYCUDART_TRACE_ROOT", "set by a trace",
                                    "the trace that child processes join"};
inline constexpr Setting kHangSeconds{"MYCUDART_HANG_SECONDS", kTimeExamples,
                                      "how long a call may block before mycudart debug reports it"};
inline constexpr Setting kDebugFolder{"MYCUDART_DEBUG_FOLDER", "set by mycudart debug",
                                      "the folder through which processes reach mycudart debug"};
inline constexpr Setting kCpu{"MYCUDART_CPU", "0, 1, or GPUs such as sm_86,sm_90",
                              "whether kernels run on the CPU, and as which GPUs"};
inline constexpr Setting kCpuWatch{"MYCUDART_CPU_WATCH", "set by mycudart debug and profile",
                                   "what the CPU device checks or counts, and where it reports"};
inline constexpr Setting kDryRunGpus{"MYCUDART_DRYRUN_GPUS", "a list such as 90,86",
                                     "the GPUs of the dry-run driver"};
inline constexpr Setting kDryRunLog{"MYCUDART_DRYRUN_LOG", "0 or 1",
                                    "whether the dry-run driver prints its calls"};
inline constexpr Setting kDryRunVersion{"MYCUDART_DRYRUN_VERSION", "a number such as 12040",
                                        "the CUDA version that the dry-run driver claims", 0,
                                        99'999};

inline constexpr std::array kAll = {
    &kLog,         &kShim,      &kKeepRuntime,  &kCopyThreads,  &kFast,      &kBatch,
    &kBatchWait,   &kTrace,     &kTraceKernel,  &kTraceExclude, &kTraceFrom, &kTraceTo,
    &kTraceOutput, &kTraceRoot, &kHangSeconds,  &kDebugFolder,  &kCpu,       &kCpuWatch,
    &kDryRunGpus,  &kDryRunLog, &kDryRunVersion};

}  // namespace settings

inline bool IsCpuDeviceChosen() {
  return !settings::kCpu.Value().empty() && !settings::kCpu.IsOff();
}

// One of NVIDIA's variables, as the driver reads it: only the number 1 counts.
inline bool IsDriverSwitchOn(const char* name) {
  return std::strtol(std::getenv(name) ?: "", nullptr, 10) == 1;
}

}  // namespace mycudart
