#pragma once
#include <cstdlib>
#include <new>
#include <utility>

namespace mycudart::cli {

// Memory that is freed when an allocation fails. Recovering needs some: for the message, and for
// JSON values, whose destructors allocate and would otherwise end the process.
class MemoryReserve {
 public:
  MemoryReserve() : before_(std::set_new_handler(ReleaseAndThrow)) { block_ = std::malloc(kSize); }
  MemoryReserve(const MemoryReserve&) = delete;
  MemoryReserve& operator=(const MemoryReserve&) = delete;
  ~MemoryReserve() {
    Release();
    std::set_new_handler(before_);
  }

 private:
  static constexpr size_t kSize = 2 << 20;

  static void Release() { std::free(std::exchange(block_, nullptr)); }

  // A destructor that fails first, after some other allocator's failure, gets another try.
  static void ReleaseAndThrow() {
    const bool retry = block_ != nullptr && std::uncaught_exceptions() != 0;
    Release();
    if (!retry) throw std::bad_alloc();
  }

  static inline void* block_ = nullptr;
  std::new_handler before_;
};

}  // namespace mycudart::cli
