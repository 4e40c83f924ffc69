#pragma once
#include <atomic>
#include <memory>

namespace mycudart {

// For an object that threads may each make, since no lock can be held meanwhile. The first stays
// for good, and all get that one.
template <typename T>
T* SetOnce(std::atomic<T*>& shared, std::unique_ptr<T> own) {
  T* first = nullptr;
  return shared.compare_exchange_strong(first, own.get()) ? own.release() : first;
}

}  // namespace mycudart
