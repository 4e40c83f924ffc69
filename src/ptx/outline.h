// What a text of PTX declares, for the runtime and `mycudart inspect`. Unlike the parser, this
// takes any version of PTX and skips what it does not know, since judging that is the JIT
// compiler's job.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mycudart::ptx {

struct Declaration {
  std::string_view name;
  uint64_t size = 0;  // It is UINT64_MAX if it would be more.
  uint64_t alignment = 1;
  bool is_managed = false;
};

// Every name points into the text.
struct Outline {
  struct Kernel {
    std::string_view name;
    std::vector<Declaration> parameters;
    size_t text_size = 0;  // From .entry to the closing brace.
  };

  std::string_view version;            // "9.0".
  std::string_view target;             // "sm_90a".
  std::vector<Kernel> kernels;         // Those that are defined.
  std::vector<Declaration> variables;  // Those that are defined, in global or constant memory.
  std::string problem;                 // Why the reading ended early, if it did.
};

Outline ReadOutline(std::string_view text);

// If there is none, this is the empty end of the text.
std::string_view FirstToken(std::string_view text);

// The first number in a word: 90 for "sm_90a", and 32 for ".u32". It is 0 if there is none.
uint64_t NumberIn(std::string_view word);

}  // namespace mycudart::ptx
