// Writes the recording of a program that never ran: one thread, and a GPU that works in order.
#pragma once
#include <functional>
#include <map>
#include <utility>

#include "symbols/site.h"
#include "trace/format/writer.h"

namespace mycudart::test {

constexpr uint64_t kUs = 1000;
constexpr uint64_t kMs = 1'000'000;

class MadeUpRun {
 public:
  explicit MadeUpRun(const std::string& path) : recording_(Created(path)) {
    recording_.header().has_launches = 1;
    Write(trace::Process{"app"});
  }

  // As CUPTI does, this hands over the GPU's work late and out of order.
  void Finish() {
    now = std::max(now, gpu_free);
    Flush();
    appender_.Close();
  }

  void Write(const auto& record) { appender_.Append(recording_, now, record); }

  // The call takes 4 us, and the GPU 1 us between two kernels.
  void Launch(int line, const std::string& name, uint64_t duration, bool ends = true) {
    const auto [kernel, is_new] = kernels_.try_emplace(name, kernels_.size() + 1);
    if (is_new) Write(trace::KernelDefinition{kernel->second, name, "", 0, ""});
    Write(trace::Launch{Submit(line, 4 * kUs), kernel->second, {}, {}, 0, ""});
    now += 4 * kUs;
    const trace::GpuSpan span{Run(duration), kernel->second};
    if (ends) pending_.emplace_back(span);
    if (pending_.size() >= 1000 && gpu_free <= now + 10 * kUs) Flush();
  }

  void LaunchGraph(int line, int kernels, uint64_t duration, bool ends = true) {
    Write(trace::GraphLaunch{Submit(line, 4 * kUs), 1});
    now += 4 * kUs;
    for (int i = 0; i < kernels; ++i) {
      trace::GpuSpan span{Run(duration), 1};
      span.in_graph = 1;
      if (ends) pending_.emplace_back(span);
    }
  }

  // It blocks, and moves 10 bytes a nanosecond. `meanwhile` stands for another thread.
  void Copy(int line, const trace::Transfer& transfer,
            const std::function<void()>& meanwhile = {}) {
    const uint64_t start = now;
    trace::Submission submission = Submit(line, 0);
    pending_.emplace_back(trace::GpuTransfer{Run(transfer.bytes / 10), transfer});
    if (meanwhile) meanwhile();
    now = gpu_free + 2 * kUs;
    submission.duration = now - start;
    Write(trace::DriverCall{submission, "cuMemcpy", transfer});
  }

  void Call(int line, const char* name, uint64_t duration) {
    const uint64_t site = SiteAt(line);
    now += duration;
    Write(trace::DriverCall{{.duration = duration, .site = site}, name, {}});
  }

  void Wait(int line) {
    Call(line, "cuStreamSynchronize", std::max(now, gpu_free) - now + 3 * kUs);
  }

  uint64_t SiteAt(int line) {
    if (!std::exchange(has_site_[line], true))
      Write(trace::Site{static_cast<uint64_t>(line), "app.py:" + std::to_string(line)});
    return line;
  }

  // Gives that line an installed function that it has called. To be called before its first use.
  void PutInside(int line, const std::string& file, const std::string& function) {
    has_site_[line] = true;
    const auto number = static_cast<uint64_t>(line);
    const std::string frames =
        symbols::SiteOf({"", {}, {{file, 7, function, false}, {"app.py", number, "main", true}}});
    Write(trace::Site{number, "app.py:" + std::to_string(line), 0, frames});
  }

  // A sample finds the host at that line, where it stays for that long.
  void Pause(int line, uint64_t duration) {
    Write(trace::HostSample{SiteAt(line), static_cast<uint64_t>(gettid())});
    now += duration;
  }

  uint64_t now = 0;
  uint64_t gpu_free = 0;
  uint64_t device = 0;

 private:
  static std::string Created(const std::string& path) {
    std::ofstream(path, std::ios::binary) << trace::EmptyRecording(0);
    return path;
  }

  trace::Submission Submit(int line, uint64_t duration) {
    return {.duration = duration,
            .device_plus_one = device + 1,
            .site = SiteAt(line),
            .correlation = ++correlation_};
  }

  trace::GpuWork Run(uint64_t duration) {
    const uint64_t start = std::max(now, gpu_free) + kUs;
    gpu_free = start + duration;
    return {.start = start, .duration = duration, .device = device, .correlation = correlation_};
  }

  void Flush() {
    for (; !pending_.empty(); pending_.pop_back())
      std::visit([this](const auto& work) { Write(work); }, pending_.back());
  }

  trace::Recording recording_;
  trace::Appender appender_;
  std::map<std::string, uint64_t> kernels_;
  std::map<int, bool> has_site_;
  std::vector<std::variant<trace::GpuSpan, trace::GpuTransfer>> pending_;
  uint64_t correlation_ = 0;
};

}  // namespace mycudart::test
