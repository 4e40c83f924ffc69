// Short names for kernels whose templates make theirs unreadable.
#pragma once
#include <map>
#include <span>
#include <string>

namespace mycudart::trace {

// `name` is demangled, and has no parameters. A short one is returned as it is. A long one comes
// down to what the kernel does, and to which type: "mul<float>", "reduce<mean, bf16>".
std::string ReadableName(std::string_view name);

// The same for each of these mangled names. Where two would be equal, words that tell them apart
// are added: "mul<float> [vectorized, AUnary]".
using NamesByMangled = std::map<std::string, std::string>;
NamesByMangled DistinctNames(std::span<const std::string> mangled);

}  // namespace mycudart::trace
