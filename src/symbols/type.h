#pragma once
#include <cstdint>

namespace mycudart::symbols {

// How the bytes of an argument are to be shown. Recordings hold these numbers.
enum class Type : uint8_t {
  kBytes,
  kSigned,
  kUnsigned,
  kFloat,
  kBool,
  kPointer,
  kStream,
  kDim3,
  kText,
  kName,  // Of an enum's value.
};

}  // namespace mycudart::symbols
