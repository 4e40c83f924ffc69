// The calling thread's native frames.
#pragma once
#include <link.h>

#include <map>
#include <optional>

#include "base/mutex.h"
#include "symbols/site.h"

namespace mycudart::symbols {

class NativeFrames {
 public:
  // A stack ends where it enters the file that holds `boundary`, if that is not null.
  explicit NativeFrames(const void* boundary);

  // The same for the same frames. It is quick for a stack that has come before.
  [[gnu::noinline]] uint64_t Fingerprint();

  // From the first that is outside the driver and the runtime.
  std::vector<Frame> Read() const;

 private:
  struct Return {
    const uintptr_t* slot;  // On the stack.
    uintptr_t address;
  };

  // The stacks that were seen form a tree. What is in a node's slot chooses the next node.
  struct Node {
    const uintptr_t* slot = nullptr;  // Null at the end of a stack.
    uint64_t fingerprint = 0;
    std::map<uintptr_t, Node> children;
  };

  std::vector<Return> Unwind() const;

  // With the lock held. `frame` is Fingerprint's.
  std::optional<uint64_t> FindStack(uintptr_t frame) const;
  void AddStack(uintptr_t frame, const std::vector<Return>& returns, uint64_t fingerprint);

  std::optional<dl_phdr_info> boundary_;
  Mutex mutex_;
  std::map<uintptr_t, Node> stacks_;  // By the frame of Fingerprint.
  size_t stack_count_ = 0;
  uint64_t unloads_ = 0;  // Of libraries, when that tree was begun.
};

// The file is empty if none has that address.
Frame FrameAt(const void* address);

// Whether the code that has called the runtime or the driver on this thread is in somebody else's
// library. It unwinds the stack each time.
bool IsCalledByOthersLibrary();

}  // namespace mycudart::symbols
