// The calling thread's native frames.
#pragma once
#include <link.h>

#include <optional>

#include "base/mutex.h"
#include "symbols/known_stacks.h"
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

  std::vector<Return> Unwind() const;

  std::optional<dl_phdr_info> boundary_;
  Mutex mutex_;
  KnownStacks stacks_;
  uint64_t unloads_ = 0;  // Of libraries, when those were last cleared.
};

// The file is empty if none has that address.
Frame FrameAt(const void* address);

// Whether the code that has called the runtime or the driver on this thread is in somebody else's
// library. It unwinds the stack each time.
bool IsCalledByOthersLibrary();

}  // namespace mycudart::symbols
