// One process of a job under `mycudart debug`, which has started CUDA and sent its journal.
#pragma once
#include <chrono>

#include "cli/debug/report_file.h"
#include "dump/core_dump.h"

namespace mycudart::cli {

class WatchedProcess {
 public:
  using Seconds = std::chrono::duration<double>;

  WatchedProcess(pid_t id, std::shared_ptr<const journal::Journal> journal, std::string folder,
                 ReportFile& reports);
  WatchedProcess(const WatchedProcess&) = delete;
  WatchedProcess& operator=(const WatchedProcess&) = delete;
  ~WatchedProcess();

  // Reports what has newly happened, and each call once it has blocked for `patience`. Returns for
  // how long its oldest call has.
  Seconds Check(Seconds patience);

  // Has the driver dump the GPU, which ends the process. Only if a thread is waiting in the driver.
  void RequestDump();
  bool IsDumping() const;

  // For a fault, or the end of the process or of the job. It aborts a process that has faulted.
  void Conclude();

  pid_t id() const { return id_; }
  bool HasEnded() const;
  bool has_faulted() const { return has_faulted_; }

 private:
  struct Trouble {
    Seconds time{};  // For which it has lasted.
    bool is_reported = false;
  };

  std::string DumpPath() const;
  dump::CoreDump ReadDump() const;
  bool IsDumpGrowing() const;
  bool IsDumpSettled() const;
  void CheckShortage(Seconds step, bool is_final);
  void ReportDump();

  pid_t id_;
  int pidfd_;
  std::shared_ptr<const journal::Journal> journal_;
  std::string folder_;
  ReportFile& reports_;
  Sites sites_;
  std::chrono::steady_clock::time_point last_check_;
  std::map<std::pair<uint32_t, uint64_t>, Trouble> blocked_;  // By thread and identity.
  journal::Time shortage_time_ = 0;
  Trouble shortage_;
  int shortages_reported_ = 0;
  std::optional<std::chrono::steady_clock::time_point> aborted_at_;
  bool is_dump_requested_ = false;
  bool is_concluded_ = false;
  bool has_faulted_ = false;
};

}  // namespace mycudart::cli
