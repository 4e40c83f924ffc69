// What `mycudart bench` has each runtime do. It is plain CUDA, and knows nothing of mycudart.
#include <random>

#include "bench/workload.h"
#include "kernels.cu"  // NOLINT(bugprone-suspicious-include)

namespace mycudart::bench {
namespace {

constexpr int kLoop = 6000;
constexpr int kBlocks = 4;
constexpr int kThreads = 256;

cudaError_t LaunchKernel(cudaStream_t stream, int step) {
  float* pointer = nullptr;
  void* arguments[] = {static_cast<void*>(&pointer), static_cast<void*>(&pointer), &step, &step};
  return cudaLaunchKernel(empty, 1, 32, arguments, 0, stream);
}

double ChevronsOn(const auto& stream_for) {
  const double time = TimeEach(kQueued, [=](int step) {
    empty<<<1, 32, 0, stream_for(step)>>>(nullptr, nullptr, step, step);
    return 0;
  });
  return cudaGetLastError() == cudaSuccess ? time : kFailed;
}

double Chevrons(cudaStream_t stream) {
  return ChevronsOn([=](int) { return stream; });
}

double Copies(void* dst, const void* src, size_t bytes, cudaMemcpyKind kind) {
  return TimeEach(CopiesInTurn(bytes), [=](int) {
    return cudaMemcpy(dst, src, bytes, kind) ?: cudaStreamSynchronize(nullptr);
  });
}

// For a process that has made no copy yet.
double OnlyCopy(size_t bytes, cudaMemcpyKind kind) {
  std::vector<char> host(bytes, 1);
  void* device = nullptr;
  if (cudaMalloc(&device, bytes) != cudaSuccess) return kFailed;
  return kind == cudaMemcpyHostToDevice ? Copies(device, host.data(), bytes, kind)
                                        : Copies(host.data(), device, bytes, kind);
}

unsigned* State() {
  static unsigned* const state = [] {
    unsigned* memory = nullptr;
    cudaMalloc(&memory, sizeof(unsigned) * kBlocks * kThreads);
    return memory;
  }();
  return state;
}

// Another process may have had the GPU and this CPU's caches.
bool WarmUp() {
  for (int i = 0; i < 20; ++i) add<<<kBlocks, kThreads>>>(State(), 0);
  return cudaDeviceSynchronize() == cudaSuccess;
}

// The time for each launch, until all have run.
double Loop(int launches, const auto& launch) {
  if (!WarmUp()) return kFailed;
  const double time = TimeEach(1, [&](int) {
    for (int step = 0; step < launches; ++step) launch(step);
    return cudaGetLastError() ?: cudaDeviceSynchronize();
  });
  return time / launches;
}

void Step(unsigned which, unsigned step, unsigned blocks = kBlocks) {
  if (which == 0) multiply<<<blocks, kThreads>>>(State(), step);
  if (which == 1) add<<<blocks, kThreads>>>(State(), step);
  if (which == 2) scramble<<<blocks, kThreads>>>(State(), step);
}

double FirstResult(const Rig& /*rig*/) {
  unsigned result = 0;
  cudaMemset(State(), 0, sizeof result);
  add<<<1, 1>>>(State(), 42);
  cudaMemcpy(&result, State(), sizeof result, cudaMemcpyDeviceToHost);
  return result == 42 ? 0 : kFailed;
}

constexpr Workload kWorkloads[] = {
    {"chevrons-default", [](const Rig&) { return Chevrons(nullptr); }},
    {"chevrons", [](const Rig& rig) { return Chevrons(rig.stream); }},
    {"chevrons-in-turn",
     [](const Rig& rig) { return ChevronsOn([&](int step) { return rig.InTurn(step); }); }},
    {"launch",
     [](const Rig& rig) {
       return TimeEach(kQueued, [&](int i) { return LaunchKernel(rig.stream, i); });
     }},
    {"threads",
     [](const Rig& rig) {
       return TimeEachOnThreads(rig, [] { return cudaSetDevice(0); }, LaunchKernel);
     }},
    {"last-error",
     [](const Rig&) { return TimeEach(kQuick, [](int) { return cudaGetLastError(); }); }},
    {"get-device",
     [](const Rig&) {
       return TimeEach(kQuick, [](int device) { return cudaGetDevice(&device); });
     }},
    {"set-device",
     [](const Rig&) { return TimeEach(kQuick, [](int) { return cudaSetDevice(0); }); }},
    {"is-capturing",
     [](const Rig& rig) {
       cudaStreamCaptureStatus status{};
       return TimeEach(kQuick, [&](int) { return cudaStreamIsCapturing(rig.stream, &status); });
     }},
    {"set-attribute",
     [](const Rig&) {
       return TimeEach(kQuick, [](int i) {
         return cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, i);
       });
     }},
    {"occupancy",
     [](const Rig&) {
       return TimeEach(kQuick, [](int blocks) {
         return cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, multiply, kThreads, 0);
       });
     }},
    {"event-record",
     [](const Rig& rig) {
       return TimeEach(kQueued, [&](int) { return cudaEventRecord(rig.event, rig.stream); });
     }},
    {"event-query",
     [](const Rig& rig) {
       return TimeEach(kQueued, [&](int) { return cudaEventQuery(rig.event); });
     }},
    {"small-copy",
     [](const Rig& rig) {
       return TimeEach(kQueued, [&](int) {
         return cudaMemcpyAsync(rig.device, rig.pinned, rig.bytes, cudaMemcpyHostToDevice,
                                rig.stream);
       });
     }},
    {"memset",
     [](const Rig& rig) {
       return TimeEach(kQueued,
                       [&](int) { return cudaMemsetAsync(rig.device, 0, rig.bytes, rig.stream); });
     }},
    {"malloc",
     [](const Rig& rig) {
       return TimeEach(kQueued, [&](int) {
         void* memory = nullptr;
         return cudaMalloc(&memory, rig.bytes) ?: cudaFree(memory);
       });
     }},
    {"graph",
     [](const Rig& rig) {
       return TimeEach(kQueued, [&](int) { return cudaGraphLaunch(rig.graph, rig.stream); });
     }},
    {"to-device",
     [](const Rig& rig) {
       return Copies(rig.device, rig.pageable, rig.bytes, cudaMemcpyHostToDevice);
     }},
    {"from-device",
     [](const Rig& rig) {
       return Copies(rig.pageable, rig.device, rig.bytes, cudaMemcpyDeviceToHost);
     }},

    // The rest is for a process of its own, whose rig has only a size.
    {"first-result", FirstResult},
    {"only-to-device", [](const Rig& rig) { return OnlyCopy(rig.bytes, cudaMemcpyHostToDevice); }},
    {"only-from-device",
     [](const Rig& rig) { return OnlyCopy(rig.bytes, cudaMemcpyDeviceToHost); }},
    {"warm-chevrons",
     [](const Rig&) {
       const double time = WarmUp() ? Chevrons(nullptr) : kFailed;
       return cudaDeviceSynchronize() == cudaSuccess ? time : kFailed;
     }},
    {"empty-loop",
     [](const Rig&) {
       return Loop(kLoop, [](int step) { empty<<<1, 32>>>(nullptr, nullptr, step, step); });
     }},
    {"dependent-loop",
     [](const Rig&) { return Loop(kLoop, [](unsigned step) { Step(step % 3, step); }); }},
    {"random-loop",
     [](const Rig&) {
       static std::minstd_rand random;
       return Loop(kLoop, [](unsigned step) { Step(random() % 3, step, 1 + random() % kBlocks); });
     }},
    {"synchronised-loop",
     [](const Rig&) {
       return Loop(kLoop / 4, [](unsigned step) {
         Step(step % 3, step);
         cudaStreamSynchronize(nullptr);
       });
     }},
};

}  // namespace
}  // namespace mycudart::bench

const mycudart::bench::Workload* FindWorkload(const char* name) {
  return FindIn(mycudart::bench::kWorkloads, name);
}
