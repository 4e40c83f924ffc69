// Compiled code. It never changes, and any number of threads run it at once.
#pragma once
#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "cpu/engine/lanes.h"
#include "ptx/link.h"

namespace mycudart::cpu {

class Warp;

// One step of a whole warp: a handler, and the closure that it calls. It returns the next step.
struct Op {
  const Op* (*run)(Warp& warp, const Op* self);
  alignas(8) std::byte closure[40];
};

// Where a branch goes. It is filled in when the routine is complete.
using Target = const Op* const*;

// A part of a frame's stack, which is each thread's local memory.
struct StackArea {
  uint32_t offset = 0;
  uint32_t size = 0;
};

// One compiled function.
struct Routine {
  std::string_view name;
  const ptx::Module* module = nullptr;
  std::vector<Op> ops;
  std::vector<ptx::Position> positions;  // Of each op.
  std::vector<Lanes<uint32_t>> constants;
  uint32_t register_bytes = 0;
  uint32_t stack_bytes = 0;
  uint32_t stack_alignment = 16;
  uint32_t least_stack_bytes = 4;              // On a GPU: its arrays, and where it returns to.
  std::vector<StackArea> results, parameters;  // Not of a kernel.
  std::deque<const Op*> targets;
  std::vector<std::shared_ptr<const void>> large_closures;
};

// The first KiB of shared memory is the system's, as on a GPU.
inline constexpr uint32_t kReservedSharedBytes = 1024;

struct SharedArray {
  std::string_view name;
  uint32_t start = 0;
  uint32_t size = 0;
};

// A kernel, with all that it can call.
struct CompiledKernel {
  const Routine& entry() const { return routines.front(); }

  std::shared_ptr<const ptx::Linked> source;
  std::deque<Routine> routines;
  std::unordered_map<uint64_t, const Routine*> by_address;  // For calls through pointers.
  bool uses_reserved_shared = false;  // As cooperative groups do. Others may not touch it.
  uint32_t static_shared_bytes = 0;
  uint32_t dynamic_shared_start = 0;
  std::vector<SharedArray> shared_arrays;  // The static ones, by their starts.
  std::shared_ptr<void> probe_data;
};

}  // namespace mycudart::cpu
