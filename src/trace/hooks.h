// What the recorder (libmycudart_trace.so) offers the tracker. The two may have different copies of
// the C++ library, so only plain data crosses, and no exception.
#pragma once
#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "image/kernel_info.h"
#include "trace/format/record.h"

namespace mycudart::trace {

// The recorder's own record of a kernel. It lasts as long as the process.
struct KnownKernel;

struct Stream {
  uint64_t id = 0;
  CUstream handle = nullptr;  // This is only for asking CUPTI about it.
};

// A launch of a kernel, or else of a graph.
struct LaunchReport {
  Stream stream;
  int device = -1;  // If it is unknown.
  bool captured = false;
  bool via_driver = false;
  uint64_t graph = 0;  // Its number.
  const KnownKernel* kernel = nullptr;
  const CUlaunchConfig* config = nullptr;
  void** arguments = nullptr;
  void** extra = nullptr;
};

// Each `start` is from trace::Now, just before the call.
struct Hooks {
  bool wants_calls;
  bool wants_notes;
  bool wants_gpu_times;

  // Called once the driver has started, which should have started CUPTI if that is wanted.
  void (*driver_started)() noexcept;

  // `parameters` is null if they are unknown. Returns null if memory has run out.
  const KnownKernel* (*define_kernel)(std::string_view name, std::string_view image,
                                      const std::span<const image::Parameter>* parameters) noexcept;
  void (*launched)(uint64_t start, const LaunchReport& report, int result) noexcept;

  // Either `called` or call_ended follows call_started.
  void (*call_started)(std::string_view name) noexcept;
  void (*call_ended)() noexcept;
  void (*called)(uint64_t start, std::string_view name, std::string_view arguments,
                 int result) noexcept;
  void (*driver_called)(uint64_t start, DriverCall call, CUstream stream) noexcept;

  void (*memory_allocated)(Allocation allocation) noexcept;
  void (*memory_freed)(uint64_t start, Free free) noexcept;
  void (*tensor_changed)(uint64_t address, uint64_t size) noexcept;  // See Tensor.
  void (*context_ended)(CUcontext context) noexcept;
  void (*profiler_switched)(bool on) noexcept;
  void (*note)(std::string_view kernel, std::string_view text) noexcept;
};

// These cross as they are, so one that grows needs a new name for the function below.
static_assert(sizeof(Allocation) == 48 && sizeof(Free) == 16 && sizeof(DriverCall) == 104);

}  // namespace mycudart::trace

// Starts the recorder, the first time. Returns null if there is nothing to record to. A program may
// have another release's runtime linked in, so any change to Hooks needs a new number here.
extern "C" const mycudart::trace::Hooks* mycudartTraceHooks7() noexcept;
