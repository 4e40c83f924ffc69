// An array that is allocated by whichever thread needs it first, and read without a lock.
#pragma once
#include <atomic>
#include <memory>

namespace mycudart {

template <typename T>
class LazyArray {
 public:
  constexpr LazyArray() = default;
  LazyArray(const LazyArray&) = delete;
  LazyArray& operator=(const LazyArray&) = delete;

  // Null before the first GetOrCreate.
  T* Get() const { return elements_.load(std::memory_order_acquire); }

  // Every call must give the same size.
  T* GetOrCreate(size_t size) {
    T* existing = Get();
    if (existing != nullptr) return existing;
    auto created = std::make_unique<T[]>(size);
    return elements_.compare_exchange_strong(existing, created.get()) ? created.release()
                                                                      : existing;
  }

  // There is no destructor, so that a global array outlives every other global.
  void Free() { delete[] elements_.exchange(nullptr); }

 private:
  std::atomic<T*> elements_{nullptr};
};

}  // namespace mycudart
