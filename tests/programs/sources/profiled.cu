// Usage: profiled SCENARIO
// Each scenario plants one cause for an idle GPU, on a line with a mark that the tests know.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <string>
#include <thread>
#include <vector>

__device__ unsigned long long Now() {
  unsigned long long now = 0;  // NOLINT(misc-const-correctness): the asm sets it.
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void spin(unsigned long long nanoseconds) {
  for (const unsigned long long start = Now(); Now() - start < nanoseconds;) {
  }
}
__global__ void brief(int /*index*/) {}
__global__ void halve(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] /= 2; }
__global__ void crash(int* pointer) { *pointer = 1; }

// Its successor may start at once.
__global__ void early(long long cycles) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

namespace {

constexpr unsigned long long kMillisecond = 1'000'000;
constexpr size_t kLarge = 32 << 20;

void* DeviceMemory(size_t size) {
  void* memory = nullptr;
  cudaMalloc(&memory, size);  //: device memory
  return memory;
}

// It copies and waits in every step, but in ways that cost nothing.
void Clean() {
  void* pinned = nullptr;
  cudaStream_t side = nullptr;
  cudaMallocHost(&pinned, kLarge);
  void* device = DeviceMemory(kLarge);
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  for (int step = 0; step < 20; ++step) {
    for (int i = 0; i < 20; ++i) spin<<<1, 1>>>(kMillisecond);
    cudaMemcpyAsync(device, pinned, kLarge, cudaMemcpyHostToDevice, side);
    cudaDeviceSynchronize();
  }
}

void Synchronising() {
  for (int i = 0; i < 2000; ++i) {
    spin<<<1, 1>>>(20'000);
    cudaStreamSynchronize(nullptr);  //: synchronising
  }
}

void Pageable() {
  const std::vector<char> host(kLarge, 1);
  void* device = DeviceMemory(kLarge);
  for (int i = 0; i < 30; ++i) {
    cudaMemcpy(device, host.data(), kLarge, cudaMemcpyHostToDevice);  //: pageable
    spin<<<1, 1>>>(kMillisecond);
  }
}

void Allocating() {
  for (int i = 0; i < 100; ++i) {
    void* memory = DeviceMemory(kLarge);
    spin<<<1, 1>>>(100'000);
    cudaFree(memory);  //: allocating
  }
}

void Stalling() {
  for (int i = 0; i < 30; ++i) {
    spin<<<1, 1>>>(5 * kMillisecond);  //: after the stall
    cudaDeviceSynchronize();           //: before the stall
    if (i == 20) usleep(20'000);
  }
}

void LaunchBound() {
  for (int i = 0; i < 20'000; ++i) brief<<<1, 1>>>(i);  //: launch-bound
}

void Compiling() {
  spin<<<1, 1>>>(kMillisecond);  //: compiling
}

void Leaking() {
  void* large = nullptr;
  cudaMalloc(&large, kLarge);  //: peak
  for (int i = 0; i < 100; ++i) {
    void* memory = DeviceMemory(3 << 20);
    if (i == 0) cudaFree(large);
    if (i != 36) cudaFree(memory);
  }
  cudaDeviceReset();
}

// Each kind of record.
void Everything() {
  std::vector<char> pageable(1024);
  void* pinned = nullptr;
  cudaStream_t stream = nullptr;
  void* device = DeviceMemory(4096);
  cudaMallocHost(&pinned, 2048);
  cudaStreamCreate(&stream);
  nvtxRangePushA("outer");
  cudaMemcpy(device, pageable.data(), 1024, cudaMemcpyHostToDevice);
  cudaMemsetAsync(device, 0, 4096, stream);
  const nvtxRangeId_t loose = nvtxRangeStartW(L"\u00e9t\u00e9");
  cudaMemcpyAsync(pinned, device, 2048, cudaMemcpyDeviceToHost, stream);
  nvtxRangePop();

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < 2; ++i) brief<<<1, 1, 0, stream>>>(i);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&exec, graph);
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = sizeof event;
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "replay");
  nvtxDomainRangePushEx(domain, &event);
  cudaGraphLaunch(exec, stream);
  nvtxDomainRangePop(domain);
  std::thread(nvtxRangeEnd, loose).join();
  for (int i = 0, current = 0; i < 10; ++i) cudaGetDevice(&current), cudaPeekAtLastError();
  cudaStreamSynchronize(stream);
}

// The host is far ahead, so that the GPU runs none of the chosen kernels between the two calls.
void Marked() {
  brief<<<1, 1>>>(0);
  spin<<<1, 1>>>(30 * kMillisecond);
  for (int i = 1; i < 12; ++i) {
    if (i == 3 || i == 8) cudaProfilerStart();
    if (i == 6 || i == 10) cudaProfilerStop();
    brief<<<1, 1>>>(i);
  }
}

// It takes three seconds, after however long CUDA takes to start.
void Ticking() {
  for (int i = 0; i < 300; ++i) {
    brief<<<1, 1>>>(i);
    usleep(10'000);
  }
}

void Overlapping() {
  cudaLaunchAttribute dependent{cudaLaunchAttributeProgrammaticStreamSerialization, {}, {}};
  dependent.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, 1, 0, nullptr, &dependent, 1};
  for (int i = 0; i < 200; ++i) cudaLaunchKernelEx(&config, early, 100'000);
}

// The host and a kernel take turns on 16 MiB.
template <bool prefetches>
void Managed() {
  constexpr int kCount = 4 << 20;
  float* values = nullptr;
  cudaMallocManaged(&values, kCount * sizeof(float));  //: managed
  for (int step = 0; step < 20; ++step) {
    if (prefetches)
      cudaMemPrefetchAsync(values, kCount * sizeof(float), {cudaMemLocationTypeHost, 0}, 0);
    cudaDeviceSynchronize();
    for (int i = 0; i < kCount; i += 1024) values[i] += 1;
    if (prefetches)
      cudaMemPrefetchAsync(values, kCount * sizeof(float), {cudaMemLocationTypeDevice, 0}, 0);
    halve<<<kCount / 256, 256>>>(values);
  }
}

// A hundred kernels end a second before the trouble, in a stream that is never idle.
template <bool is_killed>
void Ending() {
  for (int i = 0; i < 100; ++i) brief<<<1, 1>>>(i);
  spin<<<1, 1>>>((is_killed ? 2000 : 1000) * kMillisecond);
  if (is_killed) {
    for (int i = 0; i < 3; ++i) brief<<<1, 1>>>(i);
    sleep(1);
    std::raise(SIGKILL);
  }
  crash<<<1, 1>>>(nullptr);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::map<std::string, void (*)()> scenarios = {{"clean", Clean},
                                                       {"synchronising", Synchronising},
                                                       {"pageable", Pageable},
                                                       {"allocating", Allocating},
                                                       {"stalling", Stalling},
                                                       {"launch-bound", LaunchBound},
                                                       {"compiling", Compiling},
                                                       {"leaking", Leaking},
                                                       {"everything", Everything},
                                                       {"marked", Marked},
                                                       {"ticking", Ticking},
                                                       {"overlapping", Overlapping},
                                                       {"killed", Ending<true>},
                                                       {"faulting", Ending<false>},
                                                       {"managed", Managed<false>},
                                                       {"prefetched", Managed<true>}};
  scenarios.at(argv[1])();
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 3;
}
