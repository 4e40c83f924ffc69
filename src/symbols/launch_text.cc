#include "symbols/launch_text.h"

#include <charconv>

#include "base/text.h"

namespace mycudart::symbols {
namespace {

constexpr size_t kShortBytes = 16;

// The shortest text that reads back as the same number.
std::string Exactly(auto number) {
  char text[32];
  return {text, std::to_chars(text, std::end(text), number).ptr};
}

std::string Dimensions(const auto& d) { return DescribeShape(d[0], d[1], d[2]); }

std::string DescribeBytes(std::string_view bytes, bool full) {
  const bool cut = !full && bytes.size() > kShortBytes;
  std::string text = "{";
  for (const char byte : bytes.substr(0, cut ? kShortBytes : bytes.size())) {
    text += Concat(text.size() > 1 ? " " : "", Hex(byte));
  }
  return text + (cut ? Concat(" ... ", bytes.size(), " bytes}") : "}");
}

}  // namespace

std::string DescribeStream(uint64_t id) {
  if (id == kUnknownStream) return "some stream";
  if (id == kPerThreadStream) return "per-thread stream";
  if (id >= kDriversStream) return Concat("the driver's stream ", id - kDriversStream);
  return Concat("stream ", id == kLegacyStream ? 0 : id - kPerThreadStream);
}

std::string DescribePointer(uint64_t allocation, uint64_t offset, bool is_freed) {
  return Concat("#", allocation, offset != 0 ? Concat("+", offset) : "",
                is_freed ? " (freed)" : "");
}

std::string DescribeValue(Type type, std::string_view bytes, bool full) {
  if (type == Type::kText) return Concat("\"", bytes, "\"");
  if (type == Type::kName) return std::string(bytes);
  if (type == Type::kDim3) return Dimensions(FromBytes<std::array<uint32_t, 3>>(bytes));
  if (bytes.empty() || bytes.size() > sizeof(uint64_t)) return DescribeBytes(bytes, full);
  const auto bits = FromBytes<uint64_t>(bytes);
  const size_t unused_bits = 64 - 8 * bytes.size();
  switch (type) {
    case Type::kSigned:
      return Concat(static_cast<int64_t>(bits << unused_bits) >> unused_bits);
    case Type::kUnsigned:
      return Concat(bits);
    case Type::kFloat:
      return bytes.size() == sizeof(float) ? Exactly(FromBytes<float>(bytes))
                                           : Exactly(FromBytes<double>(bytes));
    case Type::kBool:
      return bits != 0 ? "true" : "false";
    default:
      return DescribeBytes(bytes, full);
  }
}

std::string DescribeLaunch(std::string_view kernel, const LaunchShape& shape,
                           std::string_view stream) {
  return Concat(kernel, "<<<", Dimensions(shape.grid), ", ", Dimensions(shape.block), ", ",
                shape.shared_bytes, stream.empty() ? "" : ", ", stream, ">>>");
}

std::string DescribeArguments(const Signature& signature,
                              absl::FunctionRef<std::string(size_t)> describe, size_t width) {
  std::string text = "(";
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    if (i != 0) text += ", ";
    const std::string& type = signature.parameters[i].type_name;
    const std::string value = describe(i);
    const std::string argument = type.empty() ? value : Concat(type, " ", value);
    if (value.empty() || text.size() + argument.size() > width) return text + "...)";
    text += argument;
  }
  return text + ")";
}

}  // namespace mycudart::symbols
