// Reads the GPU core dump that the driver writes. cuda-gdb's public cudacoredump.h has the format.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "dump/tables.h"
#include "image/bytes.h"

namespace mycudart::dump {

// Where a warp stood. If it had exited by the time of the dump, only its instruction is known.
struct Stop {
  std::string function;  // Mangled: the kernel, as a rule. Empty if no image has the address.
  std::vector<std::string> lines;  // "scatter.cu:41", and then where each was inlined.

  struct Grid {
    Index blocks{};
    Index threads{};
    std::optional<std::string> arguments;  // Laid out as on the device.
  };
  std::optional<Grid> grid;

  // The hardware blames a whole warp for an address, so there may be up to 32 threads.
  struct Threads {
    Index block{};
    Index first{};
    Index last{};
  };
  std::optional<Threads> threads;

  // How deep its stack was, if it was in a called function and has left its local memory. Or 0.
  uint64_t stack_bytes = 0;
};

struct CoreDump {
  std::string exception;    // "illegal address". Empty if the dump was asked for.
  std::vector<Stop> stops;  // Where that was. Or else for each grid, where most of its warps were.
};

// For a code of CUDBGException_t, in cuda-gdb's public cudadebugger.h.
std::string NameException(uint32_t code);

// Throws image::Malformed.
CoreDump ReadCoreDump(image::Bytes bytes);

}  // namespace mycudart::dump
