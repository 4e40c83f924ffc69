// The arguments of a runtime call, as a Call record holds them: for each, a byte for its type, a
// byte for its size, and its bytes.
#pragma once
#include <driver_types.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

#include "symbols/type.h"

namespace mycudart::trace {

#include "enum_names.inc"  // From cmake/EnumNames.cmake.

using symbols::Type;

// Added to a type: the argument pointed to this value when the call returned.
constexpr uint8_t kOutput = 0x80;

template <typename T>
constexpr Type TypeOf() {
  if constexpr (std::is_same_v<T, cudaStream_t>) return Type::kStream;
  if constexpr (std::is_same_v<T, dim3>) return Type::kDim3;
  if constexpr (std::is_pointer_v<T>) return Type::kPointer;
  if constexpr (std::is_floating_point_v<T>) return Type::kFloat;
  if constexpr (std::is_unsigned_v<T>) return Type::kUnsigned;
  return std::is_signed_v<T> || std::is_enum_v<T> ? Type::kSigned : Type::kBytes;
}

template <typename T, typename... Those>
constexpr bool kIsOneOf = (std::is_same_v<T, Those> || ...);

[[gnu::cold, gnu::noinline]] inline void AppendBytes(std::string& values, uint8_t type,
                                                     const void* bytes, size_t size) {
  size = std::min<size_t>(size, 255);
  values += {static_cast<char>(type), static_cast<char>(size)};
  values.append(static_cast<const char*>(bytes), size);
}

// Calls visit(type, bytes) for each value. The type may have kOutput added.
void ForEachValue(std::string_view values, const auto& visit) {
  while (values.size() >= 2) {
    const std::string_view bytes = values.substr(2, static_cast<uint8_t>(values[1]));
    visit(static_cast<uint8_t>(values[0]), bytes);
    values.remove_prefix(2 + bytes.size());
  }
}

// False if the value has no name.
bool AppendName(std::string& values, [[maybe_unused]] auto value, uint8_t flags) {
  const char* name = nullptr;
  if constexpr (requires { NameOf(value); }) name = NameOf(value);
  if (name != nullptr)
    AppendBytes(values, static_cast<uint8_t>(Type::kName) | flags, name, std::strlen(name));
  return name != nullptr;
}

// Pointers are followed only after a call that succeeded, and so has followed them itself.
template <typename T>
[[gnu::cold, gnu::noinline]] void AppendValue(std::string& values, const T& value, bool succeeded) {
  if constexpr (std::is_same_v<T, const char*>) {
    if (succeeded && value != nullptr) {
      return AppendBytes(values, static_cast<uint8_t>(Type::kText), value, strnlen(value, 255));
    }
  } else if constexpr (std::is_enum_v<T>) {
    if (AppendName(values, value, 0)) return;
  } else if constexpr (std::is_enum_v<std::remove_pointer_t<T>>) {
    if (succeeded && value != nullptr && AppendName(values, *value, kOutput)) return;
  } else if constexpr (kIsOneOf<T, int*, unsigned*, size_t*, unsigned long long*, float*,
                                cudaStream_t*, cudaEvent_t*, cudaGraph_t*, cudaGraphExec_t*>) {
    using Output = std::remove_pointer_t<T>;
    if (succeeded && value != nullptr) {
      return AppendBytes(values, static_cast<uint8_t>(TypeOf<Output>()) | kOutput,
                         static_cast<const void*>(value),
                         sizeof(Output));  // NOLINT(bugprone-sizeof-expression)
    }
  }
  AppendBytes(values, static_cast<uint8_t>(TypeOf<T>()), static_cast<const void*>(&value),
              sizeof(T));  // NOLINT(bugprone-sizeof-expression)
}

}  // namespace mycudart::trace
