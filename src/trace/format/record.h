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
  static constexpr uint64_t kSomeKernels = 1;  // Others were left out by their names.
  static constexpr uint64_t kHasIds = 2;  // Without it, streams and graphs go by their handles.

  std::string_view name;
  uint64_t flags = 0;
  auto Fields() { return std::tie(name, flags); }
  static constexpr size_t kFieldsInVersion1 = 1;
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

// The part that launches and the driver's other calls share.
struct Submission {
  static constexpr uint64_t kCaptured = 1;    // It went into a graph, and did not run.
  static constexpr uint64_t kViaDriver = 2;   // It did not pass through our runtime.
  static constexpr uint64_t kTimedAtEnd = 4;  // Only in older recordings.
  static constexpr uint64_t kCooperative = 8;
  static constexpr uint64_t kDependent = 16;  // It may start before the kernel ahead of it ends.
  static constexpr uint64_t kNoStream = 32;
  static constexpr uint64_t kCompiledPtx = 64;  // Which CUPTI has not seen.

  bool HasReachedGpu() const { return result == 0 && (flags & kCaptured) == 0; }

  uint64_t duration = 0;  // Of the call, on the host.
  uint64_t stream = 0;    // Its id. See symbols/launch_text.h.
  uint64_t flags = 0;
  uint64_t result = 0;
  uint64_t device_plus_one = 0;  // 0 if the device is unknown.
  uint64_t site = 0;             // The id of a Site, or 0.
  uint64_t correlation = 0;      // The same as that of its work on the GPU, or 0.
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
                    cluster[1], cluster[2], site, correlation);
  }
  auto Fields() { return FieldsWith(arguments); }
  static constexpr size_t kFieldsInVersion1 = 13;
};

struct GraphLaunch : Submission {
  uint64_t graph = 0;
  auto Fields() {
    return std::tie(duration, stream, flags, result, graph, device_plus_one, site, correlation);
  }
  static constexpr size_t kFieldsInVersion1 = 5;
};

struct Allocation {
  static constexpr uint64_t kOnHost = 1;
  static constexpr uint64_t kMapped = 2;  // By cuMemMap.
  static constexpr uint64_t kManaged = 4;
  static constexpr uint64_t kStacks = 8;  // The driver's reserve for them, at a made-up address.

  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t context = 0;  // The context whose destruction frees it, or 0.
  uint64_t flags = 0;
  uint64_t site = 0;
  uint64_t number = 0;  // 0 for one that is mapped, and for stacks.
  auto Fields() { return std::tie(address, size, context, flags, site, number); }
  static constexpr size_t kFieldsInVersion1 = 3;
};

struct Free {
  uint64_t address = 0;
  uint64_t size = 0;  // Only for cuMemUnmap, which may end several mappings.
  auto Fields() { return std::tie(address, size); }
  static constexpr size_t kFieldsInVersion1 = 1;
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

// What the GPU has done. It is recorded some time after its end, and not in order.
struct GpuWork {
  uint64_t start = 0;
  uint64_t duration = 0;
  uint64_t device = 0;
  uint64_t stream = 0;
  uint64_t correlation = 0;
  uint64_t in_graph = 0;
};

struct GpuSpan : GpuWork {
  uint64_t kernel = 0;
  auto Fields() { return std::tie(kernel, start, duration, device, stream, correlation, in_graph); }
  static constexpr size_t kFieldsInVersion1 = 5;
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

// Comes before the records that refer to its id, unless they are another thread's. See site.h.
struct Site {
  uint64_t id = 0;
  std::string_view text;
  uint64_t unix_time = 0;     // A file that is newer no longer has the frames' code.
  std::string_view frames{};  // What follows a Python line in the site's text.
  auto Fields() { return std::tie(id, text, unix_time, frames); }
};

// A copy, or a memset.
struct Transfer {
  enum Place : uint8_t { kUnknown, kPageable, kPinned, kDevice, kArray, kManaged, kValue };

  bool IsMemset() const { return from == kValue; }
  bool IsPageable() const { return from == kPageable || to == kPageable; }
  bool IsFromHost() const { return from == kPageable || from == kPinned; }
  bool IsToHost() const { return to == kPageable || to == kPinned; }

  uint64_t bytes = 0;
  uint64_t from = kUnknown;
  uint64_t to = kUnknown;
};

// A call of the driver's, other than a launch, that may wait or has been slow. It is timed at its
// end.
struct DriverCall : Submission {
  std::string_view name;
  Transfer transfer;
  uint64_t host_function = 0;  // The number of the one that it has put into its stream.
  auto Fields() {
    return std::tie(duration, stream, flags, result, name, site, correlation, transfer.bytes,
                    transfer.from, transfer.to, host_function);
  }
};

struct GpuTransfer : GpuWork {
  Transfer transfer;
  auto Fields() {
    return std::tie(start, duration, device, stream, correlation, in_graph, transfer.bytes,
                    transfer.from, transfer.to);
  }
};

// An NVTX range. Another thread may end it.
struct RangeBegin {
  uint64_t id = 0;
  std::string_view name;
  auto Fields() { return std::tie(id, name); }
};

struct RangeEnd {
  uint64_t id = 0;
  auto Fields() { return std::tie(id); }
};

// cudaProfilerStart, or cudaProfilerStop.
struct ProfilerSwitch {
  uint64_t on = 0;
  auto Fields() { return std::tie(on); }
};

// What came just before was outside the chosen part of the run, and is left out.
struct WindowOpens {
  auto Fields() { return std::tie(); }
};

// The driver has compiled PTX. It is recorded as late as the GPU's work.
struct Compilation {
  uint64_t start = 0;
  uint64_t duration = 0;
  auto Fields() { return std::tie(start, duration); }
};

// The line that a Python thread has come to, some time after its last launch or DriverCall.
struct HostSample {
  uint64_t site = 0;
  uint64_t thread = 0;
  auto Fields() { return std::tie(site, thread); }
};

// So many of the GPU's records had no room, or no times.
struct Dropped {
  uint64_t count = 0;
  auto Fields() { return std::tie(count); }
};

// PyTorch has made a tensor in its cache, or has freed it.
struct Tensor {
  uint64_t address = 0;
  uint64_t size = 0;  // 0 if it is freed.
  uint64_t site = 0;
  auto Fields() { return std::tie(address, size, site); }
};

// In managed memory. It is recorded as late as the GPU's work.
struct PageFault {
  uint64_t start = 0;
  uint64_t duration = 0;  // The host's are not timed.
  uint64_t address = 0;
  uint64_t is_hosts = 0;
  auto Fields() { return std::tie(start, duration, address, is_hosts); }
};

// A record's type is stored as its index here, so new ones go at the end.
using Record = std::variant<Process, KernelDefinition, Launch, GraphLaunch, Allocation, Free,
                            ContextEnd, Call, Note, GpuSpan, CallStart, CallEnd, Site, DriverCall,
                            GpuTransfer, RangeBegin, RangeEnd, ProfilerSwitch, WindowOpens,
                            Compilation, HostSample, Dropped, Tensor, PageFault>;

struct Event {
  uint32_t process = 0;
  uint32_t thread = 0;
  uint64_t time = 0;
  Record record;

  // Null unless the record is a T, or is derived from one.
  template <typename T>
  const T* As() const {
    const auto convert = []<typename Held>(const Held& held) -> const T* {
      if constexpr (std::is_base_of_v<T, Held>) return &held;
      return nullptr;
    };
    if constexpr (std::is_same_v<T, Submission> || std::is_same_v<T, GpuWork>) {
      return std::visit(convert, record);
    } else {
      return std::get_if<T>(&record);
    }
  }
};

// When what the record tells of began.
inline uint64_t StartOf(const Event& event) {
  if (const auto* work = event.As<GpuWork>()) return work->start;
  if (const auto* compilation = event.As<Compilation>()) return compilation->start;
  if (const auto* fault = event.As<PageFault>()) return fault->start;
  if (const auto* call = event.As<Call>()) return event.time - call->duration;
  if (const auto* call = event.As<DriverCall>()) return event.time - call->duration;
  const auto* launch = event.As<Launch>();
  const bool timed_at_end = launch != nullptr && (launch->flags & Launch::kTimedAtEnd) != 0;
  return timed_at_end ? event.time - launch->duration : event.time;
}

// The clock of every process in a trace.
inline uint64_t Now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

}  // namespace mycudart::trace
