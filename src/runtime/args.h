// An entry point's name and arguments. Only a trace of calls reads them.
#pragma once
#include <string>
#include <utility>

#include "trace/format/value.h"

namespace mycudart {

// A lambda holds values as well as a tuple does, and is much quicker to compile.
template <typename... Values>
auto EncoderOf(Values... values) {
  return [values...]([[maybe_unused]] bool succeeded) __attribute__((cold, noinline)) {
    std::string encoded;
    (trace::AppendValue(encoded, values, succeeded), ...);
    return encoded;
  };
}

template <typename... Values>
struct Args {
  using Encode = decltype(EncoderOf(std::declval<Values>()...));

  explicit Args(Values... values, const char* function = __builtin_FUNCTION())
      : encode(EncoderOf(values...)), name(function) {}

  Encode encode;
  const char* name;
};
template <typename... Values>
Args(Values...) -> Args<Values...>;

}  // namespace mycudart
