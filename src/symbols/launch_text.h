// How every report writes a launch: "scale<<<4, 32, 0, stream 1>>>(float* #3+512, long 1024)". The
// text is raw, and whatever prints it escapes it.
#pragma once
#include <absl/functional/function_ref.h>

#include <array>

#include "symbols/signature.h"

namespace mycudart::symbols {

// The tracker's ids of streams, as the journal and recordings hold them.
inline constexpr uint64_t kLegacyStream = 0;
inline constexpr uint64_t kUnknownStream = 1;
inline constexpr uint64_t kPerThreadStream = 2;
constexpr uint64_t IdOfStream(uint64_t number) { return number + kPerThreadStream; }

// This is added to CUPTI's id of a stream that no call has named, such as one that runs a graph.
inline constexpr uint64_t kDriversStream = uint64_t{1} << 62;

std::string DescribeStream(uint64_t id);

// "#3+512", or "#2 (freed)".
std::string DescribePointer(uint64_t allocation, uint64_t offset, bool is_freed);

// Pointers and streams, which only a process's history can name, come out as bytes.
std::string DescribeValue(Type type, std::string_view bytes, bool full);

struct LaunchShape {
  std::array<uint64_t, 3> grid{};
  std::array<uint64_t, 3> block{};
  uint64_t shared_bytes = 0;
};

// All that comes before the arguments. `stream` may be empty.
std::string DescribeLaunch(std::string_view kernel, const LaunchShape& shape,
                           std::string_view stream = {});

// The rest. `describe` is asked for each argument in turn, and returns nothing if it is not known.
// From there on, and past `width`, they are left out.
std::string DescribeArguments(const Signature& signature,
                              absl::FunctionRef<std::string(size_t index)> describe,
                              size_t width = SIZE_MAX);

}  // namespace mycudart::symbols
