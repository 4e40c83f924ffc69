// Casts between the runtime's types and the driver's, where one mirrors the other.
#pragma once
#include <cuda.h>

#include <cstddef>
#include <cstring>
#include <type_traits>

namespace mycudart {

inline CUdeviceptr Address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
inline void* Pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

// Lets the driver read or write a runtime value in place. A null pointer stays null, and is the
// driver's to refuse.
template <typename Driver, typename Runtime>
auto* Mirror(Runtime* value) {
  static_assert(sizeof(Driver) == sizeof(Runtime) && alignof(Driver) == alignof(Runtime));
  using Result = std::conditional_t<std::is_const_v<Runtime>, const Driver, Driver>;
  return reinterpret_cast<Result*>(value);
}

// A copy whose reserved words, which the driver wants to be zero, need not have been, or been
// there.
template <typename Driver, typename Runtime>
Driver WithoutReserved(const Runtime& value) {
  if constexpr (requires { value.reserved; }) {
    static_assert(offsetof(Driver, reserved) == offsetof(Runtime, reserved));
  } else {
    static_assert(sizeof(Runtime) - offsetof(Driver, reserved) < alignof(Runtime));
  }
  Driver copy{};
  std::memcpy(&copy, &value, offsetof(Driver, reserved));
  return copy;
}

// For the static_assert beside a cast between enums.
template <typename Runtime, typename Driver>
constexpr bool Same(Runtime runtime, Driver driver) {
  return static_cast<long long>(runtime) == static_cast<long long>(driver);
}

}  // namespace mycudart
