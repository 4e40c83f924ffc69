// The Python line that the calling thread is at. It never takes the GIL: only a thread itself
// changes its frames, and they keep their code objects alive.
#pragma once
#include <cstddef>
#include <optional>
#include <string>

namespace mycudart {

class PythonFrames {
 public:
  // Nothing if the process has no interpreter.
  static std::optional<PythonFrames> Find();

  // "train.py:88": the innermost line outside Python's own library and installed packages, or else
  // the innermost. Empty on a thread that runs no Python, and for versions other than 3.11 to 3.13.
  std::string CurrentLine() const;

 private:
  struct Layout;
  static const Layout* LayoutOf(unsigned long version);

  const Layout* layout_ = nullptr;
  const void* code_type_ = nullptr;
  const char* (*thread_state_)() = nullptr;
  int (*is_finalizing_)() = nullptr;
  int (*line_at_)(const void* code, int offset) = nullptr;
};

}  // namespace mycudart
