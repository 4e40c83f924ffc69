// Reading bytes that nobody vouches for.
#pragma once
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string_view>

#include "base/text.h"

namespace mycudart::image {

using Bytes = std::span<const char>;

// What this layer throws at truncated or inconsistent input. The text completes the sentence
// "the fat binary is damaged: ...".
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The `size` bytes at `offset`, which hold `what`.
inline Bytes Slice(Bytes bytes, uint64_t offset, uint64_t size, std::string_view what) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw Malformed(Concat(what, " is cut off (", size, " bytes at offset ", offset, ", of ",
                           bytes.size(), ")"));
  }
  return bytes.subspan(offset, size);
}

template <typename T>
T Read(Bytes bytes, uint64_t offset, std::string_view what) {
  T value;
  std::memcpy(&value, Slice(bytes, offset, sizeof value, what).data(), sizeof value);
  return value;
}

template <typename T>
Bytes BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline std::string_view AsText(Bytes bytes) { return {bytes.data(), bytes.size()}; }

}  // namespace mycudart::image
