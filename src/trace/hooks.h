// What the recorder (libmycudart_trace.so) offers the layers. The two may have different copies of
// the C++ library, so only plain data crosses, and no exception.
#pragma once
#include <cudaTypedefs.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "image/kernel_info.h"
#include "trace/record.h"

namespace mycudart::trace {

// The recorder's own record of a kernel. It lasts as long as the process.
struct KnownKernel;

// A launch of a kernel, or else of a graph. Of a graph's `config`, only the stream counts.
struct LaunchReport {
  const CUlaunchConfig& config;
  const KnownKernel* kernel = nullptr;
  void** arguments = nullptr;
  void** extra = nullptr;
  CUgraphExec graph = nullptr;
  int device = -1;  // If it is unknown.
  bool captured = false;
  bool via_driver = false;
};

struct Hooks {
  bool wants_calls;
  bool wants_notes;

  // Once the runtime has started the driver, which should have started CUPTI.
  void (*driver_started)() noexcept;

  // `sizes` has null data if the parameters are unknown. Returns null if memory has run out.
  const KnownKernel* (*define_kernel)(std::string_view name, std::string_view image,
                                      std::span<const uint32_t> sizes) noexcept;

  // Version 1's form of enter_launch and leave_launch.
  uint64_t (*begin_launch)() noexcept;  // Returns the `start` to pass on.
  void (*end_launch)(uint64_t start, const KnownKernel* kernel, const CUlaunchConfig& config,
                     void** arguments, bool captured, int result) noexcept;
  void (*end_graph_launch)(uint64_t start, CUgraphExec graph, CUstream stream, bool captured,
                           int result) noexcept;

  void (*allocated)(const void* address, size_t size, CUcontext context) noexcept;
  void (*freed)(uint64_t start, const void* address) noexcept;
  void (*context_ended)(CUcontext context) noexcept;
  void (*called)(uint64_t start, std::string_view name, std::string_view arguments,
                 int result) noexcept;
  void (*note)(std::string_view kernel, std::string_view text) noexcept;

  // From version 2 on. The same as begin_launch, `call` and end_launch.
  CUresult (*launch)(const CUlaunchConfig* config, CUfunction function, void** arguments,
                     PFN_cuLaunchKernelEx_v11060 call, const KnownKernel* kernel, bool captured);

  // From version 3 on. With offsets, arguments can also be found in a launch's `extra`.
  const KnownKernel* (*define_kernel_with_offsets)(
      std::string_view name, std::string_view image,
      std::span<const image::Parameter> parameters) noexcept;

  // These go around a launch's driver call. Nothing that this thread launches in between is
  // recorded, whoever reports it. `report` is null if there is nothing to record at all.
  uint64_t (*enter_launch)() noexcept;  // Returns the `start` to pass on.
  void (*leave_launch)(uint64_t start, const LaunchReport* report, int result) noexcept;

  // From version 4 on. Either `called` or call_ended follows call_started.
  void (*call_started)(std::string_view name) noexcept;
  void (*call_ended)() noexcept;

  // From version 5 on. The first two take the places of `allocated` and `freed`.
  void (*memory_allocated)(Allocation allocation) noexcept;
  void (*memory_freed)(uint64_t start, Free free) noexcept;
  void (*driver_called)(uint64_t start, DriverCall call) noexcept;
  void (*profiler_switched)(bool on) noexcept;
};

// These cross as they are, so one that grows needs a new version too.
static_assert(sizeof(Allocation) == 40 && sizeof(Free) == 16 && sizeof(DriverCall) == 96);

}  // namespace mycudart::trace

// Starts the recorder, the first time. Null if there is nothing to record to. A program may have an
// older runtime linked in, so Hooks only grows, and each version has a name here.
extern "C" const mycudart::trace::Hooks* mycudartTraceHooks5() noexcept;
