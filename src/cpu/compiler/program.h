// Linked PTX, loaded onto one device: its variables have their addresses and their first values.
#pragma once
#include <absl/functional/function_ref.h>

#include <memory>
#include <stdexcept>
#include <unordered_map>

#include "cpu/engine/memory.h"
#include "cpu/engine/routine.h"

namespace mycudart::cpu {

// The PTX may be right, but needs what this device lacks. The text completes "the kernel needs".
struct Unsupported : std::runtime_error {
  using runtime_error::runtime_error;
};

// Where a kernel's parameters lie in the one buffer of its arguments.
std::vector<StackArea> LayOutParameters(const ptx::Function& kernel);

class Program {
 public:
  // Gives a variable its memory. That may be shared with another device, and so have its values.
  struct Home {
    Region region;
    bool is_new = true;
  };
  using Allocator = absl::FunctionRef<Home(const ptx::Variable&)>;

  // Throws ptx::Malformed.
  Program(std::shared_ptr<const ptx::Linked> linked, Allocator allocate);

  // Of a function, or of a variable in global or constant memory.
  uint64_t AddressOf(const ptx::Symbol& symbol) const;
  const Region* RegionOf(const ptx::Symbol& symbol) const;

  const std::shared_ptr<const ptx::Linked>& linked() const { return linked_; }

 private:
  void Initialise(const ptx::Symbol& symbol, const Region& region) const;

  std::shared_ptr<const ptx::Linked> linked_;
  std::unordered_map<const ptx::Symbol*, Region> regions_;
};

}  // namespace mycudart::cpu
