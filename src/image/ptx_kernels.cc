// Reads the parameter lists of PTX's .entry directives.
#include <algorithm>

#include "image/kernel_info.h"
#include "image/ptx_tokens.h"

namespace mycudart::image {
namespace {

// Far above what any GPU takes (32,764 bytes), and low enough that no product overflows.
constexpr uint64_t kMaxParameterBytes = 1 << 24;

uint64_t Bounded(uint64_t bytes) {
  if (bytes > kMaxParameterBytes) throw Malformed("a kernel's parameters are too large");
  return bytes;
}

std::string_view NextInKernel(Tokens& tokens) {
  const std::string_view token = tokens.Next();
  if (token.empty()) throw Malformed("the PTX is cut off inside a kernel");
  return token;
}

// PTX writes integers as C does.
uint64_t Integer(std::string_view token) {
  const bool hexadecimal = token.starts_with("0x") || token.starts_with("0X");
  const int base = hexadecimal ? 16 : token.starts_with('0') ? 8 : 10;
  uint64_t number = 0;
  if (std::from_chars(token.begin() + (hexadecimal ? 2 : 0), token.end(), number, base).ec !=
      std::errc()) {
    throw Malformed("a kernel's parameter has a size or alignment that is no number");
  }
  return Bounded(number);
}

// ".param .align 8 .b8 name[320]" or ".param .u64 .ptr .global .align 4 name".
class Declaration {
 public:
  void Take(std::string_view token, Tokens& tokens) {
    if (token == "[") {
      count_ = Bounded(count_ * Integer(NextInKernel(tokens)));
    } else if (token.starts_with(".ptr")) {
      pointer_ = true;
    } else if (pointer_ || !token.starts_with('.')) {
      return;  // What follows .ptr is about the memory that is pointed to.
    } else if (token == ".align") {
      alignment_ = Integer(NextInKernel(tokens));
    } else if (token.starts_with(".v")) {
      lanes_ = Bounded(NumberIn(token));
    } else if (const uint64_t bits = Bounded(NumberIn(token)); bits != 0) {
      scalar_ = bits / 8 * (token.ends_with("x2") ? 2 : 1);
      pointer_ = token.find(".ptr") != std::string_view::npos;  // The spaces are optional.
    }
  }

  Parameter PlaceAfter(const Parameter& previous) const {
    const uint64_t element = Bounded(scalar_ * lanes_);
    const uint64_t alignment = std::max({alignment_, element, uint64_t{1}});
    const uint64_t end = uint64_t{previous.offset} + previous.size;
    return {static_cast<uint32_t>(Bounded((end + alignment - 1) / alignment * alignment)),
            static_cast<uint32_t>(Bounded(element * count_))};
  }

 private:
  uint64_t scalar_ = 8;  // Handles, such as .texref, have no width in their name.
  uint64_t lanes_ = 1;
  uint64_t count_ = 1;
  uint64_t alignment_ = 1;
  bool pointer_ = false;
};

// Reads from after "(" up to and including ")".
std::vector<Parameter> ReadParameters(Tokens& tokens) {
  std::vector<Parameter> parameters;
  for (auto token = NextInKernel(tokens); token != ")";) {
    Declaration declaration;
    for (; token != "," && token != ")"; token = NextInKernel(tokens)) {
      declaration.Take(token, tokens);
    }
    parameters.push_back(
        declaration.PlaceAfter(parameters.empty() ? Parameter{} : parameters.back()));
    if (token == ",") token = NextInKernel(tokens);
  }
  return parameters;
}

// Skips what follows the parameters, from `token` on. Returns the end of the body, or null if the
// kernel was only declared, as one is that another launches.
const char* SkipBody(std::string_view token, Tokens& tokens) {
  for (std::string_view previous; token != "{"; previous = token, token = NextInKernel(tokens)) {
    if (token == ";" && previous != ".pragma") return nullptr;
  }
  for (size_t depth = 1; depth != 0;) {
    token = NextInKernel(tokens);
    if (token == "{") ++depth;
    if (token == "}") --depth;
  }
  return token.data() + token.size();
}

}  // namespace

std::vector<KernelInfo> ReadPtxKernels(Bytes ptx) {
  std::vector<KernelInfo> kernels;
  Tokens tokens(AsText(ptx).substr(0, AsText(ptx).find('\0')));
  for (auto token = tokens.Next(); !token.empty(); token = tokens.Next()) {
    if (token != ".entry") continue;
    const char* start = token.data();
    KernelInfo kernel;
    kernel.name = NextInKernel(tokens);
    token = NextInKernel(tokens);
    if (token == "(") {
      kernel.parameters = ReadParameters(tokens);
      token = NextInKernel(tokens);
    }
    if (const char* end = SkipBody(token, tokens)) {
      kernel.code_size = end - start;
      kernels.push_back(std::move(kernel));
    }
  }
  return kernels;
}

}  // namespace mycudart::image
