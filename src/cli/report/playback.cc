#include "cli/report/playback.h"

#include <chrono>
#include <cstdio>

namespace mycudart::cli {
namespace {

// A line on the terminal, once the work has taken a while.
class Progress {
 public:
  explicit Progress(int pass) : pass_(pass) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_shown_) std::fprintf(stderr, "\r%50s\r", "");
  }

  void Show(double fraction) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_) return;
    next_ = now + std::chrono::milliseconds(100);
    is_shown_ = true;
    std::fprintf(stderr, "\rmycudart: reading the recording%s: %.0f%%", pass_ > 1 ? " again" : "",
                 100 * fraction);
  }

 private:
  int pass_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point next_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
};

// What only defines things, or keeps count of memory, is in every window.
bool IsInWindow(const trace::Event& event, trace::WindowState& window) {
  if (const auto* call = event.As<trace::Submission>()) {
    window.NoteSubmitted(call->correlation);
    return window.Includes(call->correlation);
  }
  if (const auto* work = event.As<trace::GpuWork>()) return window.Includes(work->correlation);
  return window.IsOpen() ||
         (event.As<trace::Call>() == nullptr && event.As<trace::Note>() == nullptr &&
          event.As<trace::RangeBegin>() == nullptr && event.As<trace::Compilation>() == nullptr &&
          event.As<trace::PageFault>() == nullptr);
}

}  // namespace

void Playback::Replay(Visit visit) {
  std::unordered_map<uint32_t, size_t> numbers;
  std::vector<trace::WindowState> windows;
  Progress progress(++passes_);
  const auto pass_on = [&](const trace::Event& event) {
    auto [entry, is_new] = numbers.try_emplace(event.process);
    if (is_new || event.As<trace::Process>() != nullptr) {
      entry->second = windows.size();
      windows.emplace_back(view_.window);
    }
    const size_t process = entry->second;
    if (passes_ == 1) unfinished_.Add(event, process);
    if (view_.window.IsWhole()) return visit(event, process);
    trace::WindowState& window = windows[process];
    if (const auto* profiler = event.As<trace::ProfilerSwitch>())
      window.SetProfiling(profiler->on != 0);
    if (window.AdvanceTo(event.time))
      visit({event.process, event.thread, event.time, trace::WindowOpens{}}, process);
    if (IsInWindow(event, window)) visit(event, process);
  };
  file_.clear();
  file_.seekg(0);
  result_ = trace::ReadRecording(file_, pass_on, [&](double fraction) {
    if (shows_progress_) progress.Show(fraction);
  });
}

}  // namespace mycudart::cli
