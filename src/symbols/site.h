// Where in the program a call was made. A site is either a Python line such as "train.py:88", or
// native frames, which only the command can turn into a line.
#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "symbols/python_frames.h"

namespace mycudart::symbols {

struct Frame {
  std::string file;      // The program or a shared library.
  uint64_t address = 0;  // Of the call, as the file was linked.
};

std::string SiteOf(const std::vector<Frame>& frames);

inline bool IsNative(std::string_view site) { return site.starts_with('\0'); }

// The innermost first. None for a Python line.
std::vector<Frame> FramesOf(const std::string& site);

// Finds the calling thread's site.
class SiteReader {
 public:
  // Stores a site, and returns a number for it that is not 0.
  using StoreSite = uint32_t (*)(std::string_view site);

  explicit SiteReader(StoreSite store) : store_(store), python_(PythonFrames::Find()) {}

  // 0 if it is unknown.
  uint32_t Read() noexcept;

  const std::optional<PythonFrames>& python() const { return python_; }

 private:
  struct Return {
    const uintptr_t* slot;  // On the stack.
    uintptr_t address;
  };

  // The stacks that were seen form a tree. What is in a node's slot chooses the next node.
  struct Node {
    const uintptr_t* slot = nullptr;  // Null at the end of a stack.
    uint32_t site = 0;
    std::map<uintptr_t, Node> children;
  };

  static std::vector<Return> Unwind();
  static std::string Describe(const std::vector<Return>& returns);
  [[gnu::noinline]] uint32_t ReadNative();

  // With the lock held. `frame` is ReadNative's.
  std::optional<uint32_t> FindStack(uintptr_t frame) const;
  void AddStack(uintptr_t frame, const std::vector<Return>& returns, uint32_t site);

  StoreSite store_;
  std::optional<PythonFrames> python_;
  Mutex mutex_;
  std::map<std::vector<uintptr_t>, uint32_t> sites_;  // By their return addresses.
  std::map<uintptr_t, Node> stacks_;  // By the frame of ReadNative. A site may have many.
  size_t stack_count_ = 0;
  uint64_t unloads_ = 0;  // Of libraries, when those two were begun.
};

}  // namespace mycudart::symbols
