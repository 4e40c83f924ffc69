// Running a kernel.
#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "cpu/engine/fault.h"
#include "cpu/engine/routine.h"
#include "cpu/engine/services.h"
#include "cpu/engine/watcher.h"

namespace mycudart::cpu {

// What the device claims to have. It decides how many blocks can wait for each other.
inline constexpr unsigned kMultiprocessors = 8;

class Block;

struct Launch {
  uint64_t BlockCount() const { return uint64_t{grid[0]} * grid[1] * grid[2]; }
  unsigned ThreadsPerBlock() const { return block[0] * block[1] * block[2]; }

  std::shared_ptr<const CompiledKernel> kernel;
  ptx::Extent grid{}, block{};
  uint32_t dynamic_shared_bytes = 0;
  std::string parameters;  // Laid out as the kernel declares them.
  bool is_cooperative = false;
  unsigned most_resident_blocks = 1;
  uint64_t reachable_devices = 0;  // One bit for each.
  std::shared_ptr<Services> services;
  uint64_t stack_limit = UINT64_MAX;  // For the bytes that a GPU would surely need.
  std::function<std::unique_ptr<Watcher>(Block&)> watch;  // Or nothing.
};

// Runs all blocks, on this thread and on helpers, and returns the first fault. Throws
// std::bad_alloc.
std::optional<Fault> Run(const Launch& launch);

}  // namespace mycudart::cpu
