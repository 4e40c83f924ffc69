#include "cli/report/idle_analysis.h"

#include <utility>

namespace mycudart::cli {
namespace {

// From here on, a gap is one of its own, and not the usual pause between two launches.
constexpr uint64_t kLongGap = 1'000'000;

// How far the GPU's clock may be from the host's.
constexpr uint64_t kClockSkew = 20'000;

// With the pages that the driver moves along with it, one takes about 0.1 ms.
constexpr uint64_t kLongestHostFault = 300'000;

constexpr uint64_t kItemsInStretch = 64;

// How far back a gap's calls are looked for. Other threads may have made any number meanwhile.
constexpr int kMostCallsInGap = 1 << 16;

uint64_t Excess(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

Cause CauseOf(const HostCall& call) {
  if (call.kind == HostCall::kPageable) return Cause::kPageableCopy;
  return call.kind == HostCall::kAllocation ? Cause::kAllocation : Cause::kSynchronisation;
}

}  // namespace

void IdleAnalysis::Add(const trace::Event& event) {
  ranges_.Add(event);
  calls_.Add(event, ranges_);
  if (event.As<trace::WindowOpens>() != nullptr) window_openings_.push_back(event.time);
  const auto* allocation = event.As<trace::Allocation>();
  if (allocation != nullptr && (allocation->flags & trace::Allocation::kManaged) != 0) {
    managed_.erase(managed_.lower_bound(allocation->address),
                   managed_.lower_bound(
                       std::max(allocation->address, allocation->address + allocation->size)));
    managed_[allocation->address] = *allocation;
  }
  std::optional<GpuItem> item = GpuItem::Of(event);
  if (const auto* fault = event.As<trace::PageFault>(); fault != nullptr && item) {
    const auto owner = std::reverse_iterator(managed_.upper_bound(fault->address));
    if (owner != managed_.rend() && fault->address - owner->first < owner->second.size)
      item->kernel = static_cast<uint32_t>(owner->second.site);
  }
  if (item && order_.Add(*item, event.time, [this](const GpuItem& next) { Account(next); }))
    calls_.ForgetBefore(accounted_until_);
}

void IdleAnalysis::Finish() {
  order_.Finish([this](const GpuItem& next) { Account(next); });
  for (auto& [number, device] : devices_) EndStretch(device);
}

void IdleAnalysis::Account(const GpuItem& item) {
  if (item.kind == GpuItem::kCompilation) return AccountCompilation(item);
  if (item.kind == GpuItem::kGpuFault || item.kind == GpuItem::kHostFault)
    return AccountFault(item);
  accounted_until_ = item.start;
  if (!first_start_) first_start_ = item.start;
  auto submitter = calls_.Find(item.correlation);
  const bool is_known = submitter != calls_.end();
  if (is_known) ranges_.AddGpuTime(submitter->ranges, item.end - item.start);
  const uint32_t site = is_known ? submitter->site : 0;
  const bool is_steady = (is_known ? submitter->start : item.start) > warm_up_end_;

  // What lies between two windows is unknown, and not idle.
  while (!window_openings_.empty() &&
         window_openings_.front() <= (is_known ? submitter->end : item.start)) {
    window_openings_.pop_front();
    for (auto& [number, device] : devices_) device.has_begun = false;
  }
  Device& device = devices_[item.device];
  const uint64_t idle = device.has_begun ? Excess(item.start, device.busy_until) : 0;
  (is_steady ? steady_ : warm_up_).idle += idle;
  const bool is_inside_graph = item.in_graph && item.correlation == device.latest_correlation;
  const bool is_for_compiling = 2 * std::exchange(compiled_in_gap_, 0) > idle;
  // The short gaps inside a graph are none of the host's doing.
  if (idle >= (is_inside_graph ? kLongGap : 1) && is_steady && is_known && !is_for_compiling) {
    const Gap gap{device.busy_until, item.start};
    if (!BlameHostFaults(gap)) ExplainGap(device, gap, submitter);
  }
  host_faults_.reset();
  AccountBusy(device, item, site, is_steady);
  if (is_steady && is_known && item.kind == GpuItem::kKernel && !item.in_graph)
    device.stretch_in_driver += submitter->end - submitter->start;
  if (is_steady && !is_inside_graph && ++device.stretch_items == kItemsInStretch)
    EndStretch(device);
}

void IdleAnalysis::AccountCompilation(const GpuItem& item) {
  const auto call = calls_.FirstToEndAfter(item.start + (item.end - item.start) / 2);
  Blame& blame = blames_[{Cause::kCompilation, call != calls_.end() ? call->site : 0}];
  (first_start_ && item.start > warm_up_end_ ? blame.in_steady : blame.in_warm_up) +=
      item.end - item.start;
  ++blame.count;
  compiled_in_gap_ += item.end - item.start;
}

// A kernel stands still during the GPU's faults, and those of different pages overlap.
void IdleAnalysis::AccountFault(const GpuItem& item) {
  if (item.start <= warm_up_end_ || !first_start_) return;
  Blame& blame = blames_[{Cause::kPageFaults, item.kernel}];
  if (item.kind == GpuItem::kHostFault) {
    ++blame.count_on_host;
    if (!host_faults_) host_faults_ = {.start = item.start, .site = item.kernel};
    host_faults_->end = item.start;
    ++host_faults_->count;
    return;
  }
  const uint64_t time = Excess(item.end, std::max(item.start, gpu_faults_until_));
  gpu_faults_until_ = std::max(gpu_faults_until_, item.end);
  blame.in_steady += time;
  blame.while_busy += time;
  ++blame.count;
}

// The host's faults are not timed. They take a gap if they go on for most of it, and come so
// quickly that little else can have happened between them.
bool IdleAnalysis::BlameHostFaults(const Gap& gap) {
  if (!host_faults_) return false;
  const uint64_t span = Excess(host_faults_->end, std::max(host_faults_->start, gap.start));
  if (2 * span < gap.unexplained || span > host_faults_->count * kLongestHostFault) return false;
  blames_[{Cause::kPageFaults, host_faults_->site}].in_steady += gap.unexplained;
  return true;
}

void IdleAnalysis::AccountBusy(Device& device, const GpuItem& item, uint32_t site, bool is_steady) {
  Phase& phase = is_steady ? steady_ : warm_up_;
  const uint64_t added = Excess(item.end, std::max(item.start, device.busy_until));
  if (item.kind == GpuItem::kKernel) {
    // Time in which a copy runs beside a kernel is the kernel's, and the copy has cost nothing.
    const uint64_t covered = Excess(item.end, std::max(item.start, device.kernels_until));
    phase.kernels += covered;
    phase.copies -= std::min(phase.copies, covered - added);
    if (device.pageable_time != nullptr)
      *device.pageable_time = Excess(*device.pageable_time, covered - added);
    device.kernels_until = std::max(device.kernels_until, item.end);
  } else if (IsSlowCopy(item.transfer())) {
    phase.copies += added;
    Blame& blame = blames_[{Cause::kPageableCopy, site}];
    device.pageable_time = is_steady ? &blame.in_steady : &blame.in_warm_up;
    *device.pageable_time += added;
    blame.while_busy += is_steady ? added : 0;
    ++(is_steady ? blame.count : blame.count_in_warm_up);
    (is_steady ? blame.bytes : blame.bytes_in_warm_up) += item.bytes;
  } else {
    phase.copies += added;
    if (added != 0) device.pageable_time = nullptr;
  }
  device.has_begun = true;
  device.busy_until = std::max(device.busy_until, item.end);
  device.latest_correlation = item.correlation;
  if (!is_steady) return;
  device.stretch_busy += added;
  steady_work_[{site, item.kernel, item.from, item.to}] += added;
}

// Goes back through the calls of the thread that has ended the gap.
void IdleAnalysis::ExplainGap(Device& device, Gap gap, const HostCalls::Iterator& submitter) {
  if (const uint64_t queued = std::max(submitter->end, gap.start);
      Excess(gap.end, queued) >= kLongGap)
    BlameLongGap(gap, Cause::kQueuedWork, submitter->site, queued, gap.end);
  if (submitter->end > gap.start) {
    gap.wait = FindWait(gap, submitter);
    BlameCall(gap, *submitter);
    auto later = submitter;
    for (auto call = submitter; call != calls_.begin() && later->start > gap.start &&
                                submitter - call < kMostCallsInGap;) {
      --call;
      if (call->thread != submitter->thread && call->end > gap.start) continue;
      BlameHostCode(gap, *call, *later);
      if (call->end <= gap.start) break;
      BlameCall(gap, *call);
      later = call;
    }
  }

  uint64_t for_wait = std::min(gap.unexplained, device.lost_lead);
  if (gap.wait != nullptr) {
    device.wait = &blames_[{CauseOf(*gap.wait), gap.wait->site}];
    device.lost_lead = Excess(gap.start, gap.wait->start);
    for_wait = gap.unexplained;
    if (gap.wait->kind == HostCall::kWait) {
      ++device.wait->count;
      device.wait->call = gap.wait->name;
    }
  }
  if (for_wait != 0) device.wait->in_steady += for_wait;
  device.lost_lead = Excess(device.lost_lead, for_wait);
  if (gap.unexplained > for_wait)
    device.stretch_gaps.emplace_back(submitter->site, gap.unexplained - for_wait);
}

// The thread's first call that has waited for the GPU, and has returned in the gap.
const HostCall* IdleAnalysis::FindWait(const Gap& gap, const HostCalls::Iterator& submitter) const {
  const HostCall* wait = nullptr;
  for (auto call = submitter; call != calls_.begin() && submitter - call < kMostCallsInGap;) {
    if ((--call)->end + kClockSkew <= gap.start) break;
    if (call->thread != submitter->thread) continue;
    // One that began later has found the GPU idle already.
    if (call->kind != HostCall::kOther &&
        call->start < gap.start + (call->kind == HostCall::kWait ? kClockSkew : 0))
      wait = &*call;
    // What came before the work ahead of the gap has waited for other work.
    if (call->correlation != 0 && call->start < gap.start) break;
  }
  return wait;
}

void IdleAnalysis::BlameCall(Gap& gap, const HostCall& call) {
  const uint64_t start = std::max(call.start, gap.start);
  const uint64_t end = std::min(call.end, gap.end);
  const uint64_t time = std::min(Excess(end, start), gap.unexplained);
  if (call.kind == HostCall::kOther) {
    if (time >= kLongGap)
      BlameLongGap(gap, Cause::kSlowCall, call.site, start, end).call = call.name;
  } else if (call.kind != HostCall::kWait || (gap.wait == nullptr && time >= kLongGap)) {
    Blame& blame = blames_[{CauseOf(call), call.site}];
    blame.in_steady += time;
    blame.count += call.kind != HostCall::kPageable ? 1 : 0;
    blame.call = call.name;
    gap.unexplained -= time;
  }
}

void IdleAnalysis::BlameHostCode(Gap& gap, const HostCall& previous, const HostCall& next) {
  const uint64_t start = std::max(previous.end, gap.start);
  const uint64_t end = std::min(next.start, gap.end);
  if (Excess(end, start) < kLongGap) return;
  const uint32_t sampled = calls_.SampledSite(next.thread, previous.end, start, end);
  Blame& blame = sampled != 0 ? BlameLongGap(gap, Cause::kHostLine, sampled, start, end)
                              : BlameLongGap(gap, Cause::kHostCode, next.site, start, end);
  if (blame.longest_start == start) blame.previous_site = previous.site;
}

IdleAnalysis::Blame& IdleAnalysis::BlameLongGap(Gap& gap, Cause cause, uint32_t site,
                                                uint64_t start, uint64_t end) {
  const uint64_t time = std::min(end - start, gap.unexplained);
  gap.unexplained -= time;
  Blame& blame = blames_[{cause, site}];
  blame.in_steady += time;
  ++blame.count;
  if (time > blame.longest) {
    blame.longest = time;
    blame.longest_start = start;
    blame.wait_site = gap.wait != nullptr ? gap.wait->site : 0;
  }
  return blame;
}

// Any two kernels have a microsecond or two between them, which only short ones notice.
void IdleAnalysis::EndStretch(Device& device) {
  uint64_t idle = 0;
  for (const auto& [site, time] : device.stretch_gaps) idle += time;
  if (2 * idle >= device.stretch_busy && device.stretch_gaps.size() >= kItemsInStretch / 4) {
    for (const auto& [site, time] : device.stretch_gaps) {
      Blame& blame = blames_[{Cause::kLaunchBound, site}];
      blame.in_steady += time;
      ++blame.count;
    }
    launch_share_.whole += idle + device.stretch_busy;
    launch_share_.in_driver += device.stretch_in_driver;
  }
  device.stretch_gaps.clear();
  device.stretch_items = device.stretch_busy = device.stretch_in_driver = 0;
}

}  // namespace mycudart::cli
