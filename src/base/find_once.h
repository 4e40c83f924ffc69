#pragma once

namespace mycudart {

// In a shared library, finding a thread-local is a call, which the compiler would rather repeat
// than keep its result. This has it keep the result.
template <typename T>
[[gnu::always_inline]] inline T& FindOnce(T& thread_local_object) {
  T* address = &thread_local_object;
  asm("" : "+r"(address));
  return *address;
}

}  // namespace mycudart
