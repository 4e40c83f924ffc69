// How a kernel fails.
#pragma once
#include <cuda.h>

#include <optional>
#include <stdexcept>
#include <string>

namespace mycudart::cpu {

struct Op;
struct Routine;

// An instruction throws this. On its way out, its message gains the thread, the kernel and the
// line.
struct Fault : std::exception {
  // Where `result` alone does not tell.
  enum class Cause : uint8_t { kOther, kStack, kDeadlock, kNullPointer, kOverrun };

  struct Spot {
    uint64_t block = 0;  // Its number in the grid.
    unsigned thread = 0;
    const Routine* routine = nullptr;
    const Op* op = nullptr;
  };

  Fault(CUresult code, std::string text, std::optional<unsigned> faulting_lane = std::nullopt)
      : result(code), message(std::move(text)), lane(faulting_lane) {}
  Fault As(Cause reason) && {
    cause = reason;
    return std::move(*this);
  }
  const char* what() const noexcept override { return message.c_str(); }

  CUresult result;      // What a GPU gives.
  std::string message;  // A clause, such as "a read of 4 bytes follows a null pointer".
  std::optional<unsigned> lane;
  Cause cause = Cause::kOther;
  std::string access;               // For a bad one, such as "a read of 4 bytes".
  std::optional<uint64_t> address;  // Of global memory that could not be reached.
  std::optional<Spot> spot;
};

}  // namespace mycudart::cpu
