// Which part of a trace the user wants to see.
#pragma once
#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace mycudart::trace {

// A part of the run.
struct Window {
  bool operator==(const Window&) const = default;
  bool IsWhole() const { return *this == Window{}; }

  uint64_t from = 0;
  uint64_t to = UINT64_MAX;
  bool start_stop = false;  // Only from cudaProfilerStart to cudaProfilerStop.
};

// Nanoseconds, for a Window.
inline uint64_t FromSeconds(double seconds) {
  return static_cast<uint64_t>(std::clamp(seconds * 1e9 + 0.5, 0.0, 1e19));
}

struct View {
  bool Shows(const std::string& mangled) const;
  bool HidesKernels() const { return !kernels.empty() || !excluded.empty(); }

  // Whoever names kernels wants no graphs, copies, waits and ranges between them.
  bool ShowsOnlyKernels() const { return !kernels.empty(); }

  // Completes "no kernel": `with "a" or "b" in its name`. Empty unless it hides kernels.
  std::string DescribePatterns() const;

  // Parts of names, in any letter case. A kernel needs one of the first, if there are any.
  std::vector<std::string> kernels;
  std::vector<std::string> excluded;
  Window window;
  bool full = false;  // Whole names, all of a struct's bytes, and every query.
};

// Follows one process through a window. The GPU runs behind the host, so its work belongs to the
// window if the call that submitted it does, which its correlation id tells.
class WindowState {
 public:
  explicit WindowState(const Window& window) : window_(window) {}

  void SetProfiling(bool profiling) { profiling_ = profiling; }

  // Returns whether that has opened the window.
  bool AdvanceTo(uint64_t time) {
    now_ = std::max(now_, time);
    const bool open =
        now_ >= window_.from && now_ < window_.to && (profiling_ || !window_.start_stop);
    if (open == IsOpen()) return false;
    edges_.push_back(highest_ + 1);
    return open;
  }
  bool IsOpen() const { return edges_.size() % 2 != 0; }

  void NoteSubmitted(uint64_t correlation) { highest_ = std::max(highest_, correlation); }

  // For work that has no correlation id, whether the window is open now.
  bool Includes(uint64_t correlation) const {
    if (correlation == 0) return IsOpen();
    return (std::ranges::upper_bound(edges_, correlation) - edges_.begin()) % 2 != 0;
  }

 private:
  Window window_;
  bool profiling_ = false;
  uint64_t now_ = 0;
  uint64_t highest_ = 0;
  std::vector<uint64_t> edges_;  // The first correlation id after each opening and each closing.
};

}  // namespace mycudart::trace
