// The driver's compiler and linker, for PTX and for -rdc code.
#pragma once
#include <array>
#include <span>
#include <string>

#include "driver/status.h"
#include "image/container.h"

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

// Links relocatable images into a cubin for architecture `gpu`.
Status Link(std::span<const image::Entry> objects, int gpu, std::string* cubin, std::string* log);

}  // namespace mycudart
