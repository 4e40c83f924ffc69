// The harness's end of a contender that is a process. benchmarks/worker.cc is the other.
#pragma once
#include <sys/types.h>

#include <string>
#include <vector>

namespace mycudart::bench {

class Worker {
 public:
  explicit Worker(std::vector<std::string> command, bool quiet = false);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Negative if the work failed, or the process has ended or never started.
  double Ask(const std::string& workload, size_t size = 0) const {
    Tell(workload, size);
    return Hear();
  }

  // Its two halves.
  void Tell(const std::string& workload, size_t size = 0) const;
  double Hear() const;

  // Lets the process end, which the destructor waits for.
  void Dismiss() const;

 private:
  pid_t process_ = 0;
  int channel_ = -1;
};

}  // namespace mycudart::bench
