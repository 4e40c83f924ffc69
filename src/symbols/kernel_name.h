// Short names for kernels whose templates make theirs unreadable.
#pragma once
#include <map>
#include <span>
#include <string>

#include "symbols/signature.h"

namespace mycudart::symbols {

// Each `name` is demangled, and has no parameters.

// A long name with its template arguments left out, the innermost first.
std::string Shorten(std::string_view name);

// For a type, or a function on the host. The name also loses its namespaces.
std::string SourceName(std::string_view name);

// For a kernel, in every report. A short name is returned as it is. A long one comes down to what
// the kernel does, and to which type: "mul<float>", "reduce<mean, bf16>".
std::string ReadableName(std::string_view name);
inline std::string ShortName(const std::string& mangled) {
  return ReadableName(DemangledName(mangled));
}

// With the kernel's short name, and those of its parameters' types.
Signature Shortened(Signature signature);

// The short name of each of these kernels. Where two would be equal, words that tell them apart
// are added: "mul<float> [vectorized, AUnary]".
using NamesByMangled = std::map<std::string, std::string>;
NamesByMangled DistinctNames(std::span<const std::string> mangled);

}  // namespace mycudart::symbols
