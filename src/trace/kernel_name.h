// Short names for kernels whose templates make theirs unreadable.
#pragma once
#include <map>
#include <span>
#include <string>

#include "trace/signature.h"

namespace mycudart::trace {

// Each `name` is demangled, and has no parameters.

// A long name with its template arguments left out, the innermost first.
std::string Shorten(std::string_view name);

// For a message about one function or type, which its reader will look for in the source. The name
// loses its namespaces. If it is still long, only the words that tell it from its siblings are kept
// of its template arguments: "elementwise_kernel<MulFunctor, float>".
std::string Abbreviate(std::string_view name);

inline std::string ShortName(const std::string& mangled) {
  return Abbreviate(DemangledName(mangled));
}

// For lists of many kernels. A short name is returned as it is. A long one comes down to what the
// kernel does, and to which type: "mul<float>", "reduce<mean, bf16>".
std::string ReadableName(std::string_view name);

// The same for each of these mangled names. Where two would be equal, words that tell them apart
// are added: "mul<float> [vectorized, AUnary]".
using NamesByMangled = std::map<std::string, std::string>;
NamesByMangled DistinctNames(std::span<const std::string> mangled);

}  // namespace mycudart::trace
