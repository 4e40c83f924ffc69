#include "cli/report/host_calls.h"

#include "cli/report/gpu_order.h"
#include "driver/traits.h"

namespace mycudart::cli {
namespace {

// The driver queues about a thousand launches for each stream.
constexpr ptrdiff_t kMostQueued = 1 << 14;

HostCall::Kind KindOf(const trace::DriverCall& call) {
  const trace::Transfer& transfer = call.transfer;
  using enum driver::Kind;
  const driver::Traits traits = driver::TraitsOf(call.name);
  if (traits.Is(kWait)) return HostCall::kWait;
  if (traits.Is(kAllocation, kMapping)) return HostCall::kAllocation;
  if (!traits.IsCopy() || !call.HasReachedGpu()) return HostCall::kOther;
  if (IsSlowCopy(transfer)) return HostCall::kPageable;
  const bool blocks = transfer.to == trace::Transfer::kPageable ||
                      (traits.Is(kCopy) && (transfer.IsToHost() || transfer.IsFromHost()));
  return blocks ? HostCall::kWait : HostCall::kOther;
}

}  // namespace

void HostCalls::Add(const trace::Event& event, const Ranges& ranges) {
  if (const auto* sample = event.As<trace::HostSample>()) {
    std::deque<Sample>& samples = samples_[static_cast<uint32_t>(sample->thread)];
    if (samples.size() == kMostPending) samples.pop_front();
    samples.push_back({event.time, static_cast<uint32_t>(sample->site)});
  }
  const auto* submission = event.As<trace::Submission>();
  if (submission == nullptr) return;
  const uint64_t start = trace::StartOf(event);
  const auto correlation = static_cast<uint32_t>(submission->correlation);
  HostCall call{.start = start,
                .end = std::max(start, start + submission->duration),
                .name = "a launch",
                .thread = event.thread,
                .site = static_cast<uint32_t>(submission->site),
                .correlation = correlation,
                .highest_correlation =
                    std::max(correlation, calls_.empty() ? 0 : calls_.back().highest_correlation),
                .ranges = ranges.StackOf(event),
                .kind = HostCall::kOther};
  if (const auto* driver_call = event.As<trace::DriverCall>()) {
    auto name = names_.find(driver_call->name);
    if (name == names_.end()) name = names_.emplace(driver_call->name).first;
    call.name = name->c_str();
    call.kind = KindOf(*driver_call);
  }
  if (calls_.size() == 2 * kMostPending) Forget(1);
  if (correlation != 0 && correlation < call.highest_correlation)
    overtaken_[correlation] = forgotten_ + calls_.size();
  calls_.push_back(call);
}

void HostCalls::Forget(ptrdiff_t count) {
  calls_.erase(begin(), begin() + count);
  forgotten_ += count;
  while (!overtaken_.empty() && overtaken_.begin()->second < forgotten_)
    overtaken_.erase(overtaken_.begin());
}

void HostCalls::ForgetBefore(uint64_t time) {
  // Work that is still to run may have been submitted long before.
  Forget(std::max<ptrdiff_t>(FirstToEndAfter(time) - begin() - kMostQueued, 0));
  for (auto& [thread, samples] : samples_) {
    while (samples.size() > 1 && samples[1].time < time) samples.pop_front();
  }
}

HostCalls::Iterator HostCalls::Find(uint32_t correlation) const {
  if (correlation == 0) return end();
  const auto found =
      std::ranges::lower_bound(calls_, correlation, {}, &HostCall::highest_correlation);
  if (found != end() && found->correlation == correlation) return found;
  const auto late = overtaken_.find(correlation);
  if (late == overtaken_.end() || late->second < forgotten_) return end();
  return begin() + static_cast<ptrdiff_t>(late->second - forgotten_);
}

// The calls are only nearly in the order of their ends, which is near enough.
HostCalls::Iterator HostCalls::FirstToEndAfter(uint64_t time) const {
  return std::ranges::upper_bound(calls_, time, {}, &HostCall::end);
}

uint32_t HostCalls::SampledSite(uint32_t thread, uint64_t since, uint64_t from, uint64_t to) const {
  const auto of_thread = samples_.find(thread);
  if (of_thread == samples_.end()) return 0;
  const std::deque<Sample>& samples = of_thread->second;
  auto sample = std::ranges::upper_bound(samples, from, {}, &Sample::time);
  if (sample != samples.begin() && sample[-1].time >= since) --sample;
  std::map<uint32_t, uint64_t> times = {{0, 0}};
  for (; sample != samples.end() && sample->time < to; ++sample) {
    const uint64_t until = sample + 1 != samples.end() ? std::min(sample[1].time, to) : to;
    times[sample->site] += until - std::min(until, std::max(sample->time, from));
  }
  return std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace mycudart::cli
