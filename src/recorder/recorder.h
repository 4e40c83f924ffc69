// The one recorder of a process. The runtime's hooks and CUPTI's callbacks both report to it, and
// it either prints a line or appends to the recording.
#pragma once
#include <cuda.h>

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "recorder/thread.h"
#include "trace/describe.h"
#include "trace/hooks.h"
#include "trace/live_file.h"
#include "trace/settings.h"
#include "trace/writer.h"

struct mycudart::trace::KnownKernel {
  uint64_t id = 0;
  bool shown = true;
  std::optional<std::vector<uint32_t>> sizes;
  size_t total_size = 0;
};

namespace mycudart::recorder {

// Tracing must not harm the program, so a record for which there is no memory is lost.
void Guarded(const auto& action) noexcept try {
  action();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
}

class Recorder {
 public:
  // Starts it, the first time. Null if it cannot record, which it has then said. Never destroyed.
  static Recorder* Get() noexcept;

  const trace::Settings& settings() const { return settings_; }
  bool IsRoot() const;

  const trace::KnownKernel* Define(std::string_view name, std::string_view image,
                                   std::span<const uint32_t> sizes);

  // `clock` is from trace::Now.
  template <typename T>
  void Write(uint64_t clock, const T& record) {
    EnsureAnnounced();
    Emit(clock - settings_.origin, record);
  }

  // `arguments` points to each one, or is null. They are read only if the kernel's layout is known.
  void WriteLaunch(ThreadState& thread, uint64_t clock, const trace::Submission& submission,
                   const trace::KnownKernel& kernel, const CUlaunchConfig& config,
                   void* const* arguments, std::string_view buffer = {}) {
    if (!kernel.shown) [[unlikely]]
      return;
    if (arguments == nullptr || !kernel.sizes || !thread.has_recorded_launch ||
        submission.result != 0) [[unlikely]]
      return WriteWhole(clock, submission, kernel, config, arguments, buffer);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the thread has recorded to it.
    thread.appender.Append(*recording_, clock - settings_.origin,
                           MakeLaunch(submission, kernel, config),
                           {arguments, *kernel.sizes, kernel.total_size});
  }
  void WriteGraphLaunch(uint64_t clock, const trace::Submission& submission, CUgraphExec graph);

  // For a process that exits with this status. Other threads may go on recording.
  void Finish(int status);

 private:
  Recorder();
  static void PrepareForForks();
  void EnsureAnnounced() {
    if (!announced_.load(std::memory_order_acquire)) [[unlikely]]
      Announce();
  }
  [[gnu::noinline]] void Announce();
  void OpenRecording();
  void SayIfEmpty() const;
  void NoteLaunch();
  [[gnu::noinline]] void WriteWhole(uint64_t clock, trace::Submission submission,
                                    const trace::KnownKernel& kernel, const CUlaunchConfig& config,
                                    void* const* arguments, std::string_view buffer);
  [[gnu::noinline]] void Print(uint64_t time, const trace::Record& record);
  static trace::Appender& ThisThreadsAppender();

  static trace::Launch MakeLaunch(const trace::Submission& submission,
                                  const trace::KnownKernel& kernel, const CUlaunchConfig& config) {
    return {submission,
            kernel.id,
            {config.gridDimX, config.gridDimY, config.gridDimZ},
            {config.blockDimX, config.blockDimY, config.blockDimZ},
            config.sharedMemBytes,
            {}};
  }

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
  std::optional<trace::Recording> recording_;  // From the first record on.
  bool tried_to_open_ = false;
  std::atomic<bool> announced_{false};
  std::atomic<bool> saw_launches_{false};

  // The locks, in the order in which they are taken. A fork holds them all.
  std::mutex kernels_mutex_;
  std::map<std::string, trace::KnownKernel, std::less<>> kernels_;
  std::mutex announce_mutex_;  // Also for opening and leaving the file.
  std::mutex print_mutex_;
  std::optional<trace::LineFormatter> formatter_;
};

}  // namespace mycudart::recorder
