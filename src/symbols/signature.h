// A kernel's name and parameter types, as far as its mangled name tells them.
#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "symbols/type.h"

namespace mycudart::symbols {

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

inline std::string DemangledName(const std::string& mangled) {
  return ReadSignature(mangled, {}).name;
}

// Up to and with the bracket that closes the first one.
size_t GroupLength(std::string_view text);

// How many parameters it has. Nothing, if the name does not tell.
std::optional<size_t> CountParameters(const std::string& mangled);

}  // namespace mycudart::symbols
