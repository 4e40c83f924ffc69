// What `mycudart bench` has each runtime do. It is plain CUDA, and knows nothing of mycudart.
#include <dlfcn.h>
#include <sys/mman.h>

#include <random>
#include <string>

#include "bench/workload.h"
#include "kernels.cu"  // NOLINT(bugprone-suspicious-include)

namespace mycudart::bench {
namespace {

constexpr int kLoop = 6000;
constexpr int kBlocks = 4;
constexpr int kThreads = 256;
constexpr size_t kStateBytes = sizeof(unsigned) * kBlocks * kThreads;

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
    cudaMalloc(&memory, kStateBytes);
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

// What each launch takes of its own thread's time.
double Bursts(const Fixture& /*fixture*/) {
  constexpr int kBursts = 100;
  if (!WarmUp()) return kFailed;
  double time = 0;
  for (int burst = 0; burst < kBursts; ++burst) {
    time += TimeEach(32, [](int step) {
      Step(step % 3, step);
      return 0;
    });
    if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return kFailed;
  }
  return time / kBursts;
}

// Each thread has a stream, and a part of the state.
double ThreadsLoop(const Fixture& /*fixture*/) {
  static const auto streams = [] {
    std::array<cudaStream_t, 8> made{};
    for (cudaStream_t& stream : made) cudaStreamCreate(&stream);
    return made;
  }();
  constexpr int kEach = 2000;
  constexpr unsigned kPart = kStateBytes / sizeof(unsigned) / streams.size();
  const double time = Loop(1, [](int) {
    std::vector<std::jthread> threads(streams.size());
    for (size_t i = 0; i < threads.size(); ++i) {
      threads[i] = std::jthread([i] {
        for (int step = 0; step < kEach; ++step)
          add<<<1, kPart, 0, streams[i]>>>(State() + i * kPart, step);
      });
    }
  });
  return time / kEach / streams.size();
}

__global__ void squash(float* values, int step) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] = __sinf(values[i] + static_cast<float>(i + step));
}

// It is opened by name, so that the benchmark builds and runs without it.
void* FindInCublas(const char* function) {
  static void* const library =
      dlopen(("libcublas.so." + std::to_string(CUDART_VERSION / 1000)).c_str(), RTLD_NOW);
  return library != nullptr ? dlsym(library, function) : nullptr;
}

// Every other launch is cuBLAS's: a product of small matrices, or a sum of vectors.
double CublasLoop(const Fixture& /*fixture*/) {
  using Floats = const float*;
  static const auto create = reinterpret_cast<int (*)(void**)>(FindInCublas("cublasCreate_v2"));
  static const auto gemm =
      reinterpret_cast<int (*)(void*, int, int, int, int, int, Floats, Floats, int, Floats, int,
                               Floats, float*, int)>(FindInCublas("cublasSgemm_v2"));
  static const auto axpy = reinterpret_cast<int (*)(void*, int, Floats, Floats, int, float*, int)>(
      FindInCublas("cublasSaxpy_v2"));
  static void* handle = nullptr;
  if (handle == nullptr && (create == nullptr || create(&handle) != 0)) return kFailed;
  constexpr int kSide = 16;
  constexpr int kArea = kSide * kSide;
  const float half = 0.5;
  auto* const x = reinterpret_cast<float*>(State());
  float* const y = x + kArea;
  int errors = cudaMemset(x, 0, kStateBytes);
  const double time = Loop(kLoop, [&](int step) {
    if (step % 2 == 0) squash<<<2, kArea>>>(x, step);
    if (step % 4 == 1)
      errors |= gemm(handle, 0, 0, kSide, kSide, kSide, &half, x, kSide, x, kSide, &half, y, kSide);
    if (step % 4 == 3) errors |= axpy(handle, kArea, &half, y, 1, x, 1);
  });
  return errors == 0 ? time : kFailed;
}

// Each step allocates and frees its temporaries, as an algorithm of Thrust's does.
double Temporaries(const Fixture& /*fixture*/) {
  return Loop(200, [](unsigned step) {
    std::array<void*, 2> temporaries{};
    cudaMalloc(temporaries.data(), 4 << 20);
    cudaMalloc(&temporaries[1], 3 << 20);
    for (unsigned which = 0; which < 3; ++which) Step(which, step);
    cudaStreamSynchronize(nullptr);
    for (void* temporary : temporaries) cudaFree(temporary);
  });
}

double RoundTrips(const Fixture& /*fixture*/) {
  constexpr size_t kBytes = 4 << 20;
  static std::vector<char> host(kBytes, 1);
  static void* device = nullptr;
  if (device == nullptr && cudaMalloc(&device, kBytes) != cudaSuccess) return kFailed;
  return TimeEach(20, [](int) {
    return cudaMemcpy(device, host.data(), kBytes, cudaMemcpyHostToDevice)
               ?: cudaMemcpy(host.data(), device, kBytes, cudaMemcpyDeviceToHost);
  });
}

// For a process that has made no copy yet.
double FreshDownload(const Fixture& fixture) {
  void* device = nullptr;
  void* host =
      mmap(nullptr, fixture.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (host == MAP_FAILED || cudaMalloc(&device, fixture.bytes) != cudaSuccess) return kFailed;
  return Copies(host, device, fixture.bytes, cudaMemcpyDeviceToHost);
}

double Pinning(const Fixture& /*fixture*/) {
  return TimeEach(1, [](int) {
    void* pinned = nullptr;
    return cudaMallocHost(&pinned, size_t{1} << 30) ?: cudaFreeHost(pinned);
  });
}

// Of the state, to show that the contenders have done the same work.
double Digest(const Fixture& /*fixture*/) {
  std::string state(kStateBytes, 0);
  if (cudaMemcpy(state.data(), State(), kStateBytes, cudaMemcpyDeviceToHost) != cudaSuccess)
    return kFailed;
  return static_cast<uint32_t>(std::hash<std::string>{}(state));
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
    {"clear",
     [](const Fixture&) {
       return cudaMemset(State(), 0, kStateBytes) == cudaSuccess ? 0 : kFailed;
     }},
    {"digest", Digest},
    {"bursts", Bursts},
    {"threads-loop", ThreadsLoop},
    {"cublas-loop", CublasLoop},
    {"temporaries", Temporaries},
    {"round-trips", RoundTrips},
    {"fresh-download", FreshDownload},
    {"pinning", Pinning},
    {"has:cublas",
     [](const Fixture&) { return FindInCublas("cublasCreate_v2") != nullptr ? 1.0 : 0.0; }},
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
