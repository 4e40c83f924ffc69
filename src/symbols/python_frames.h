// The Python line that a thread is at. It never takes the GIL: only a thread itself changes its
// frames, and they keep their code objects alive.
#pragma once
#include <cstddef>
#include <optional>
#include <string>

namespace mycudart {

class PythonFrames {
 public:
  using Thread = const char*;  // A PyThreadState.

  // Nothing if the process has no interpreter.
  static std::optional<PythonFrames> Find();

  // Null on a thread that runs no Python, and for versions other than 3.11 to 3.15.
  Thread CurrentThread() const;

  // "train.py:88": the innermost line outside Python's own library and installed packages, or else
  // the innermost. Empty on a thread that runs no Python. If this interpreter cannot be read, it is
  // a phrase that says why, for reports to show in the line's place.
  std::string CurrentLine() const;

  // The same for another thread, which may be running or gone. That is safe, but slow, and now and
  // then the line is wrong.
  std::string SampleLine(Thread thread) const;

 private:
  struct Layout;
  static const Layout* LayoutOf(unsigned long version);

  template <typename Memory>
  std::string LineOf(Thread thread) const;

  const Layout* layout_ = nullptr;
  std::string excuse_;
  const void* code_type_ = nullptr;
  Thread (*thread_state_)() = nullptr;
  int (*is_finalizing_)() = nullptr;
};

}  // namespace mycudart
