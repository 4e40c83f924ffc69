// How a kernel fails.
#pragma once
#include <cuda.h>

#include <optional>
#include <stdexcept>
#include <string>

namespace mycudart::cpu {

// An instruction throws this. On its way out, its message gains the thread, the kernel and the
// line.
struct Fault : std::exception {
  Fault(CUresult code, std::string text, std::optional<unsigned> faulting_lane = std::nullopt)
      : result(code), message(std::move(text)), lane(faulting_lane) {}
  const char* what() const noexcept override { return message.c_str(); }

  CUresult result;      // What a GPU gives.
  std::string message;  // A clause, such as "a read of 4 bytes follows a null pointer".
  std::optional<unsigned> lane;
};

}  // namespace mycudart::cpu
