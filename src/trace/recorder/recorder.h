// The one recorder of a process. The tracker, CUPTI and NVTX report to it, and it
// either prints a line or appends to the recording.
#pragma once
#include <cuda.h>

#include <atomic>
#include <map>
#include <optional>
#include <span>

#include "base/guarded.h"
#include "base/mutex.h"
#include "trace/format/live_file.h"
#include "trace/format/writer.h"
#include "trace/hooks.h"
#include "trace/lines.h"
#include "trace/recorder/launch.h"
#include "trace/recorder/thread.h"
#include "trace/settings.h"

namespace mycudart::recorder {

// The path of this library.
const char* RecorderPath();

class Recorder {
 public:
  // Starts it, the first time. Null if it cannot record, which it has then said. Never destroyed.
  static Recorder* Get() noexcept;

  const trace::Settings& settings() const { return settings_; }
  bool IsRoot() const;

  // Returns the same record for the same arguments. A kernel's parameters may be unknown.
  const trace::KnownKernel* Define(std::string_view name, std::string_view image,
                                   std::optional<std::span<const image::Parameter>> parameters);

  // `clock` is from trace::Now.
  template <typename T>
  void Write(uint64_t clock, const T& record) {
    EnsureAnnounced();
    Emit(clock - settings_.origin, record);
  }

  void WriteLaunch(uint64_t clock, const trace::Submission& submission,
                   const trace::LaunchReport& report);

  // Whether what happens at that time is to be recorded, or the work that has that correlation id.
  bool IsInWindow(uint64_t clock, uint64_t correlation = 0) {
    return settings_.view.window.IsWhole() || AskWindow(clock, correlation);
  }
  void NoteSubmitted(uint64_t clock, uint64_t correlation);
  void SetProfiling(bool on);

  // For a process that exits with this status. Other threads may go on recording.
  void Finish(int status);

 private:
  Recorder();
  static void PrepareForForks();
  void EnsureAnnounced() {
    if (!announced_.load(std::memory_order_acquire)) [[unlikely]]
      Announce();
  }
  void Announce();
  void OpenRecording();
  void SayIfEmpty() const;
  void NoteLaunch();
  bool AskWindow(uint64_t clock, uint64_t correlation);
  void WriteKernelLaunch(uint64_t clock, const trace::Submission& submission,
                         const trace::LaunchReport& report);
  void Print(uint64_t time, const trace::Record& record);
  static trace::Appender& ThisThreadsAppender();

  template <typename T>
  void Emit(uint64_t time, const T& record) {
    if (recording_) {
      ThisThreadsAppender().Append(*recording_, time, record);
    } else {
      Print(time, record);
    }
  }

  trace::Settings settings_;
  uint64_t born_ = 0;  // When this process joined the trace.
  std::optional<trace::LiveFile> file_;
  std::unique_ptr<trace::Recording> recording_;  // From the first record on.
  bool tried_to_open_ = false;
  std::atomic<bool> announced_{false};
  std::atomic<bool> saw_launches_{false};

  // The locks, in the order in which they are taken. A fork holds them all.
  Mutex window_mutex_;
  trace::WindowState window_{settings_.view.window};
  Mutex kernels_mutex_;
  std::map<std::string, trace::KnownKernel, std::less<>> kernels_;
  Mutex announce_mutex_;  // Also for opening and leaving the file.
  Mutex print_mutex_;
  std::optional<trace::LineFormatter> formatter_;
};

}  // namespace mycudart::recorder
