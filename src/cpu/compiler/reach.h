// All that a kernel can reach: the functions that it may call, and their shared memory.
#pragma once
#include <deque>
#include <unordered_map>

#include "cpu/engine/routine.h"
#include "ptx/link.h"

namespace mycudart::cpu {

struct Reach {
  struct Function {
    const ptx::Symbol* symbol;
    ptx::Body body;
    bool is_called_by_name;  // Otherwise it is only one of those that a pointer might lead to.
  };

  std::deque<Function> functions;  // The kernel is the first.
  std::unordered_map<const ptx::Variable*, uint32_t> shared_offsets;
  bool uses_reserved_shared = false;
  uint32_t static_shared_bytes = 0;
  uint32_t dynamic_shared_start = 0;
  std::vector<SharedArray> shared_arrays;
};

// With `leaves_gaps`, each shared array is followed by as much unused space. Throws ptx::Malformed.
Reach FindReach(const ptx::Linked& linked, const ptx::Symbol& kernel, bool leaves_gaps = false);

}  // namespace mycudart::cpu
