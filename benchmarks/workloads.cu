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

double FirstResult(const Fixture& /*fixture*/) {
  unsigned result = 0;
  cudaMemset(State(), 0, sizeof result);
  add<<<1, 1>>>(State(), 42);
  cudaMemcpy(&result, State(), sizeof result, cudaMemcpyDeviceToHost);
  return result == 42 ? 0 : kFailed;
}

constexpr Workload kWorkloads[] = {
    {"chevrons-default", [](const Fixture&) { return Chevrons(nullptr); }},
    {"chevrons", [](const Fixture& fixture) { return Chevrons(fixture.stream); }},
    {"chevrons-in-turn",
     [](const Fixture& fixture) {
       return ChevronsOn([&](int step) { return fixture.InTurn(step); });
     }},
    {"launch",
     [](const Fixture& fixture) {
       return TimeEach(kQueued, [&](int i) { return LaunchKernel(fixture.stream, i); });
     }},
    {"threads",
     [](const Fixture& fixture) {
       return TimeEachOnThreads(fixture, [] { return cudaSetDevice(0); }, LaunchKernel);
     }},
    {"last-error",
     [](const Fixture&) { return TimeEach(kQuick, [](int) { return cudaGetLastError(); }); }},
    {"get-device",
     [](const Fixture&) {
       return TimeEach(kQuick, [](int device) { return cudaGetDevice(&device); });
     }},
    {"set-device",
     [](const Fixture&) { return TimeEach(kQuick, [](int) { return cudaSetDevice(0); }); }},
    {"is-capturing",
     [](const Fixture& fixture) {
       cudaStreamCaptureStatus status{};
       return TimeEach(kQuick, [&](int) { return cudaStreamIsCapturing(fixture.stream, &status); });
     }},
    {"set-attribute",
     [](const Fixture&) {
       return TimeEach(kQuick, [](int i) {
         return cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, i);
       });
     }},
    {"occupancy",
     [](const Fixture&) {
       return TimeEach(kQuick, [](int blocks) {
         return cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, multiply, kThreads, 0);
       });
     }},
    {"event-record",
     [](const Fixture& fixture) {
       return TimeEach(kQueued,
                       [&](int) { return cudaEventRecord(fixture.event, fixture.stream); });
     }},
    {"event-query",
     [](const Fixture& fixture) {
       return TimeEach(kQueued, [&](int) { return cudaEventQuery(fixture.event); });
     }},
    {"small-copy",
     [](const Fixture& fixture) {
       return TimeEach(kQueued, [&](int) {
         return cudaMemcpyAsync(fixture.device, fixture.pinned, fixture.bytes,
                                cudaMemcpyHostToDevice, fixture.stream);
       });
     }},
    {"memset",
     [](const Fixture& fixture) {
       return TimeEach(kQueued, [&](int) {
         return cudaMemsetAsync(fixture.device, 0, fixture.bytes, fixture.stream);
       });
     }},
    {"malloc",
     [](const Fixture& fixture) {
       return TimeEach(kQueued, [&](int) {
         void* memory = nullptr;
         return cudaMalloc(&memory, fixture.bytes) ?: cudaFree(memory);
       });
     }},
    {"graph",
     [](const Fixture& fixture) {
       return TimeEach(kQueued,
                       [&](int) { return cudaGraphLaunch(fixture.graph, fixture.stream); });
     }},
    {"to-device",
     [](const Fixture& fixture) {
       return Copies(fixture.device, fixture.pageable, fixture.bytes, cudaMemcpyHostToDevice);
     }},
    {"from-device",
     [](const Fixture& fixture) {
       return Copies(fixture.pageable, fixture.device, fixture.bytes, cudaMemcpyDeviceToHost);
     }},

    // The rest is for a process of its own, whose fixture has only a size.
    {"first-result", FirstResult},
    {"only-to-device",
     [](const Fixture& fixture) { return OnlyCopy(fixture.bytes, cudaMemcpyHostToDevice); }},
    {"only-from-device",
     [](const Fixture& fixture) { return OnlyCopy(fixture.bytes, cudaMemcpyDeviceToHost); }},
    {"warm-chevrons",
     [](const Fixture&) {
       const double time = WarmUp() ? Chevrons(nullptr) : kFailed;
       return cudaDeviceSynchronize() == cudaSuccess ? time : kFailed;
     }},
    {"empty-loop",
     [](const Fixture&) {
       return Loop(kLoop, [](int step) { empty<<<1, 32>>>(nullptr, nullptr, step, step); });
     }},
    {"dependent-loop",
     [](const Fixture&) { return Loop(kLoop, [](unsigned step) { Step(step % 3, step); }); }},
    {"random-loop",
     [](const Fixture&) {
       static std::minstd_rand random;
       return Loop(kLoop, [](unsigned step) { Step(random() % 3, step, 1 + random() % kBlocks); });
     }},
    {"synchronised-loop",
     [](const Fixture&) {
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
