// A kernel's name and parameter types, as far as its mangled name tells them.
#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/value.h"

namespace mycudart::trace {

struct Signature {
  struct Parameter {
    std::string type_name;  // Empty if it is in doubt.
    Type type = Type::kBytes;
    size_t size = 0;
  };
  std::string name;  // Demangled, without the return type and the parameters.
  std::vector<Parameter> parameters;
};

// `sizes` comes from the image, and is trusted. A type is used only if it agrees with it.
Signature ReadSignature(const std::string& mangled, std::span<const uint32_t> sizes);

// Of the identifier or number at the start of `text`.
size_t WordLength(std::string_view text);

// Up to and with the bracket that closes the first one.
size_t GroupLength(std::string_view text);

// "at::native::(anonymous namespace)::f<c10::Half>" becomes "f<Half>".
std::string WithoutNamespaces(std::string_view name);

// A long name with its template arguments left out, the innermost first.
std::string Shorten(std::string_view name);

// A name without its namespaces. If that is still long, only the words that tell it from its
// siblings are kept of its template arguments: "elementwise_kernel<MulFunctor, float>".
std::string Abbreviate(std::string_view name);

inline std::string ShortName(const std::string& mangled) {
  return Abbreviate(ReadSignature(mangled, {}).name);
}

// How many parameters it has. Nothing, if the name does not tell.
std::optional<size_t> CountParameters(const std::string& mangled);

}  // namespace mycudart::trace
