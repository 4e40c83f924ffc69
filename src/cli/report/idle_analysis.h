// Accounts for the time of a process's GPUs: busy or idle, and what each idle gap is to be blamed
// on. docs/profile.md gives the rules.
#pragma once
#include <deque>
#include <map>

#include "cli/report/gpu_order.h"
#include "cli/report/host_calls.h"
#include "cli/report/summary.h"

namespace mycudart::cli {

class IdleAnalysis {
 public:
  // What has been blamed on one cause at one site.
  struct Blame {
    uint64_t in_steady = 0;
    uint64_t in_warm_up = 0;
    uint64_t while_busy = 0;  // The part of `in_steady` in which the GPU was not idle.
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t count_in_warm_up = 0;  // These two only of copies.
    uint64_t bytes_in_warm_up = 0;
    uint64_t count_on_host = 0;  // Of page faults.
    const char* call = "";

    // Of the longest idle gap.
    uint64_t longest = 0;
    uint64_t longest_start = 0;
    uint32_t previous_site = 0;  // Of the call before it.
    uint32_t wait_site = 0;      // Of the wait that had let the GPU run out of work.
  };
  using Blames = std::map<std::pair<Cause, uint32_t>, Blame>;

  // A site, and a kernel's id or else a transfer's places.
  using Work = std::tuple<uint32_t, uint32_t, uint8_t, uint8_t>;

  // Of the stretches that launches bound.
  struct LaunchShare {
    uint64_t whole = 0;
    uint64_t in_driver = 0;  // The host's time in launches of kernels.
  };

  // For `lateness`, see GpuOrder.
  IdleAnalysis(uint64_t warm_up_end, uint64_t lateness)
      : warm_up_end_(warm_up_end), order_(lateness) {}

  // Needs all events of the process, in order, and then Finish.
  void Add(const trace::Event& event);
  void Finish();

  const Phase& warm_up() const { return warm_up_; }
  const Phase& steady() const { return steady_; }
  std::optional<uint64_t> first_start() const { return first_start_; }
  size_t devices() const { return devices_.size(); }
  const Blames& blames() const { return blames_; }
  const std::map<Work, uint64_t>& steady_work() const { return steady_work_; }
  const LaunchShare& launch_share() const { return launch_share_; }
  Ranges& ranges() { return ranges_; }

 private:
  struct Device {
    bool has_begun = false;  // Or else what comes next has no gap before it.
    uint64_t busy_until = 0;
    uint64_t kernels_until = 0;
    uint32_t latest_correlation = 0;
    uint64_t* pageable_time = nullptr;  // Where the latest copy's time went, if it was pageable.

    // The lead over the GPU that the host gave up in its latest wait. With that lead, the short
    // gaps since would not have opened.
    uint64_t lost_lead = 0;
    Blame* wait = nullptr;

    // A stretch of work, of which it is not yet known whether launches bound it.
    uint64_t stretch_items = 0;
    uint64_t stretch_busy = 0;
    uint64_t stretch_in_driver = 0;
    std::vector<std::pair<uint32_t, uint64_t>> stretch_gaps;  // The next work's site, and the time.
  };

  struct Gap {
    uint64_t start;
    uint64_t end;
    uint64_t unexplained = end - start;
    const HostCall* wait = nullptr;
  };

  struct HostFaults {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t count = 0;
    uint32_t site = 0;  // Of the first one's allocation.
  };

  void Account(const GpuItem& item);
  void AccountCompilation(const GpuItem& item);
  void AccountFault(const GpuItem& item);
  bool BlameHostFaults(const Gap& gap);
  void AccountBusy(Device& device, const GpuItem& item, uint32_t site, bool is_steady);
  void ExplainGap(Device& device, Gap gap, const HostCalls::Iterator& submitter);
  const HostCall* FindWait(const Gap& gap, const HostCalls::Iterator& submitter) const;
  void BlameCall(Gap& gap, const HostCall& call);
  void BlameHostCode(Gap& gap, const HostCall& previous, const HostCall& next);
  Blame& BlameLongGap(Gap& gap, Cause cause, uint32_t site, uint64_t start, uint64_t end);
  void EndStretch(Device& device);

  uint64_t warm_up_end_;
  GpuOrder order_;
  HostCalls calls_;
  Ranges ranges_;
  std::deque<uint64_t> window_openings_;
  std::map<uint16_t, Device> devices_;
  uint64_t accounted_until_ = 0;
  uint64_t compiled_in_gap_ = 0;
  std::optional<uint64_t> first_start_;
  Phase warm_up_;
  Phase steady_;
  Blames blames_;
  std::map<Work, uint64_t> steady_work_;
  LaunchShare launch_share_;

  // The sites of managed memory, by its address. Its faults are recorded late, so none is
  // forgotten.
  std::map<uint64_t, trace::Allocation> managed_;
  uint64_t gpu_faults_until_ = 0;
  std::optional<HostFaults> host_faults_;  // Since the GPU's latest work.
};

}  // namespace mycudart::cli
