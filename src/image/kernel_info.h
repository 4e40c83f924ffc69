// What an image says about each of its kernels: its parameters, and what it needs to run.
#pragma once
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "image/bytes.h"
#include "image/target.h"

namespace mycudart::image {

// Where an argument lies in the buffer of all of them. For PTX this is the natural layout. ptxas
// may put a parameter that is aligned to more than 16 bytes elsewhere; the size always holds.
struct Parameter {
  uint32_t offset = 0;
  uint32_t size = 0;
};

// Memory is in bytes.
struct Resources {
  uint32_t registers = 0;         // For each thread.
  uint64_t shared = 0;            // Static, for each block.
  uint64_t local = 0;             // For each thread, beside the stack.
  std::optional<uint32_t> stack;  // For each thread. Unknown if calls are recursive or unlinked.
  uint64_t constant = 0;          // Bank 0: the driver's own data, then the arguments.
};

struct KernelInfo {
  std::string_view name;               // Mangled. It points into the image.
  std::vector<Parameter> parameters;   // In the order of the declaration.
  std::optional<Resources> resources;  // Not for PTX: the JIT compiler decides them.
  uint64_t code_size = 0;  // Its .text section, or its PTX from .entry to the closing brace.
};

// These throw Malformed. PTX ends at its first NUL, if it has one.
std::vector<KernelInfo> ReadCubinKernels(Bytes cubin);
std::vector<KernelInfo> ReadPtxKernels(Bytes ptx);
std::vector<KernelInfo> ReadKernels(Kind kind, Bytes image);

}  // namespace mycudart::image
