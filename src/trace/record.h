// What a trace consists of. docs/trace-format.md is the specification of how it is stored.
#pragma once
#include <time.h>

#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <variant>

namespace mycudart::trace {

// A record only views its strings. Fields() lists its members in the order in which they are
// stored, so new ones go at the end. Times and durations are in nanoseconds; a time counts from the
// start of the trace.

// Comes before all else from a process, and again after an exec.
struct Process {
  std::string_view name;
  auto Fields() { return std::tie(name); }
};

// Comes before the first launch that refers to its id.
struct KernelDefinition {
  uint64_t id = 0;
  std::string_view name;   // Mangled.
  std::string_view image;  // Such as "cubin sm_90".
  uint64_t has_layout = 0;
  std::string_view sizes;  // A u32 for each parameter.
  auto Fields() { return std::tie(id, name, image, has_layout, sizes); }
};

// The part that the two kinds of launch share.
struct Submission {
  static constexpr uint64_t kCaptured = 1;   // It went into a graph, and did not run.
  static constexpr uint64_t kViaDriver = 2;  // It did not pass through our runtime.
  static constexpr uint64_t kTimedAtEnd =
      4;  // Because its kernel was defined only during the call.
  static constexpr uint64_t kCooperative = 8;
  static constexpr uint64_t kDependent =
      16;  // It may start before the kernel ahead of it has ended.

  uint64_t duration = 0;  // Of the call, on the host.
  uint64_t stream = 0;    // The handle; 0 for the legacy stream and 2 for the per-thread one.
  uint64_t flags = 0;
  uint64_t result = 0;
  uint64_t device_plus_one = 0;  // 0 if the device is unknown.
};

struct Launch : Submission {
  uint64_t kernel = 0;
  std::array<uint64_t, 3> grid{};
  std::array<uint64_t, 3> block{};
  uint64_t shared_bytes = 0;
  std::string_view arguments;         // One after another, without padding.
  std::array<uint64_t, 3> cluster{};  // Zeros unless the launch asks for clusters.

  // With `bytes` in the place of `arguments`.
  auto FieldsWith(auto& bytes) {
    return std::tie(duration, stream, flags, result, kernel, grid[0], grid[1], grid[2], block[0],
                    block[1], block[2], shared_bytes, bytes, device_plus_one, cluster[0],
                    cluster[1], cluster[2]);
  }
  auto Fields() { return FieldsWith(arguments); }
  static constexpr size_t kFieldsInVersion1 = 13;
};

struct GraphLaunch : Submission {
  uint64_t graph = 0;
  auto Fields() { return std::tie(duration, stream, flags, result, graph, device_plus_one); }
  static constexpr size_t kFieldsInVersion1 = 5;
};

struct Allocation {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t context = 0;  // With which it goes; 0 if none.
  auto Fields() { return std::tie(address, size, context); }
};

struct Free {
  uint64_t address = 0;
  auto Fields() { return std::tie(address); }
};

struct ContextEnd {
  uint64_t context = 0;
  auto Fields() { return std::tie(context); }
};

// A call of the runtime API. Its time is that of its end.
struct Call {
  uint64_t duration = 0;
  uint64_t result = 0;
  std::string_view name;
  std::string_view arguments;  // See value.h.
  auto Fields() { return std::tie(duration, result, name, arguments); }
};

// A step of --explain.
struct Note {
  std::string_view kernel;  // Mangled; empty if the step belongs to none.
  std::string_view text;
  auto Fields() { return std::tie(kernel, text); }
};

// A kernel's time on the GPU. It is recorded some time after the kernel has ended.
struct GpuSpan {
  uint64_t kernel = 0;
  uint64_t start = 0;
  uint64_t duration = 0;
  uint64_t device = 0;
  uint64_t stream = 0;
  auto Fields() { return std::tie(kernel, start, duration, device, stream); }
};

// These tell which calls never returned. A CallEnd, or a Call of the same name, ends the thread's
// latest CallStart.
struct CallStart {
  std::string_view name;
  auto Fields() { return std::tie(name); }
};

struct CallEnd {
  auto Fields() { return std::tie(); }
};

// A record's type is stored as its index here, so new ones go at the end.
using Record = std::variant<Process, KernelDefinition, Launch, GraphLaunch, Allocation, Free,
                            ContextEnd, Call, Note, GpuSpan, CallStart, CallEnd>;

struct Event {
  uint32_t process = 0;
  uint32_t thread = 0;
  uint64_t time = 0;
  Record record;
};

// When what the record tells of began.
inline uint64_t StartOf(const Event& event) {
  if (const auto* span = std::get_if<GpuSpan>(&event.record)) return span->start;
  if (const auto* call = std::get_if<Call>(&event.record)) return event.time - call->duration;
  const auto* launch = std::get_if<Launch>(&event.record);
  const bool timed_at_end = launch != nullptr && (launch->flags & Launch::kTimedAtEnd) != 0;
  return timed_at_end ? event.time - launch->duration : event.time;
}

constexpr uint64_t kPerThreadStream = 2;

// The clock of every process in a trace.
inline uint64_t Now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

}  // namespace mycudart::trace
