// Finds the calling thread's site, and has each distinct one stored once. See site.h.
#pragma once
#include <absl/functional/function_ref.h>

#include <atomic>
#include <unordered_map>

#include "symbols/native_frames.h"
#include "symbols/python_frames.h"

namespace mycudart::symbols {

// In Python, native frames say what a library is doing, but take longer to read. A thread that runs
// no Python gets them in any case.
enum class Depth : uint8_t { kPython, kNativeToo };

class SiteReader {
 public:
  // Stores a site, and returns a number for it. That is 0 once there is no more room.
  using StoreSite = uint32_t (*)(std::string_view site);

  explicit SiteReader(StoreSite store);

  // 0 if it is unknown.
  uint32_t Read(Depth depth) noexcept;

  // The same for another Python thread. See PythonFrames::Sample.
  uint32_t Sample(PythonFrames::Thread thread);

  const std::optional<PythonFrames>& python() const { return python_; }

 private:
  uint32_t Find(uint64_t fingerprint, absl::FunctionRef<Stack()> read);
  uint64_t FindCallerOfBackward(bool runs_python);
  uint64_t SearchCallerOfBackward();

  StoreSite store_;
  std::optional<PythonFrames> python_;
  NativeFrames native_;
  std::atomic<int (*)()> current_backward_{nullptr};  // PyTorch's, once that is loaded.

  Mutex mutex_;
  std::unordered_map<uint64_t, uint32_t> sites_;  // These two are by fingerprint.
  std::unordered_map<uint64_t, std::vector<PythonFrame>> callers_of_backward_;
  bool is_store_full_ = false;
};

}  // namespace mycudart::symbols
