// A thread's Python frames. It never takes the GIL: only a thread itself changes its frames, and
// they keep their code objects alive.
#pragma once
#include <cstddef>
#include <optional>

#include "symbols/site.h"

namespace mycudart::symbols {

class PythonFrames {
 public:
  using Thread = const char*;  // A PyThreadState.

  // A frame as the interpreter has it.
  struct Raw {
    const char* code;
    uint64_t identity;  // It tells code that was freed from what has come to have its address.
    ptrdiff_t offset;   // Of the instruction.
  };

  // Nothing if the process has no interpreter.
  static std::optional<PythonFrames> Find();

  // An address in the interpreter's file.
  const void* interpreter() const { return code_type_; }

  // If this interpreter cannot be read: a phrase that says why, to be shown in a line's place.
  const std::string& excuse() const { return excuse_; }

  // Null on a thread that has run no Python, and if there is an excuse.
  Thread CurrentThread() const;
  std::vector<Thread> AllThreads() const;

  // The same for the same frames, and 0 for none.
  uint64_t OwnFingerprint() const;
  static uint64_t FingerprintOf(const std::vector<Raw>& frames);

  // The innermost first. None is yet marked as the user's.
  std::vector<PythonFrame> ReadOwn() const;

  // For another thread, which may be running or gone. That is safe, but slow, and now and then the
  // result is wrong.
  std::vector<Raw> Sample(Thread thread, size_t most = SIZE_MAX) const;
  std::vector<PythonFrame> Decode(const std::vector<Raw>& sample) const;

 private:
  struct Layout;
  static const Layout* LayoutOf(unsigned long version);

  template <typename Memory>
  void ForEachFrame(Thread thread, size_t most, const auto& visit) const;
  template <typename Memory>
  uint64_t IdentityOf(const char* code) const;
  template <typename Memory>
  PythonFrame DecodeFrame(const Raw& frame) const;

  const Layout* layout_ = nullptr;
  std::string excuse_;
  const void* code_type_ = nullptr;
  Thread (*thread_state_)() = nullptr;
  int (*is_finalizing_)() = nullptr;
  void* (*main_interpreter_)() = nullptr;
  Thread (*first_thread_)(void* interpreter) = nullptr;
};

}  // namespace mycudart::symbols
