#pragma once
#include <cuda.h>

#include <array>
#include <cstdint>
#include <string>

#include "image/target.h"

namespace mycudart {

// JIT options that collect the error log. The driver keeps pointers into this object for as long as
// the link or library that was given them lives.
class JitOptions {
 public:
  JitOptions();
  JitOptions(const JitOptions&) = delete;
  JitOptions& operator=(const JitOptions&) = delete;

  // Compiles for that architecture, in place of the current context's.
  void SetTarget(int architecture, image::Variant variant);

  unsigned count() const { return count_; }
  CUjit_option* names() { return names_.data(); }
  void** values() { return values_.data(); }
  std::string log() const { return log_.data(); }

 private:
  void Add(CUjit_option name, uintptr_t value);

  unsigned count_ = 0;
  std::array<CUjit_option, 3> names_{};
  std::array<void*, 3> values_{};
  std::array<char, 8192> log_{};
};

}  // namespace mycudart
