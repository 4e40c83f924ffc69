// Usage: faults PLANT [DUMP]
// Plants a fault or a hang. The tests find a line by the words after "//:". On the dry-run driver,
// the file DUMP stands for the one that the real driver would write.
#include <unistd.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>

// So that the host gets ahead, and a faulty warp is still there for the dump.
__device__ __forceinline__ void Linger(int milliseconds) {
  for (int i = 0; i < milliseconds; ++i) __nanosleep(1'000'000);
}

__global__ void innocent(float* data) { *data = 1; }

template <typename T>
__global__ void scatter(T* data, long index) {
  Linger(100);
  if (blockIdx.x == 2 && threadIdx.x == 5) data[index] = 1;  //: scatter
  Linger(100);
}

__global__ void brief(float* data) { *data = 2; }  //: brief

__global__ void check(int value) { assert(value > 0); }  //: check

__global__ void trap() { __trap(); }  //: trap

__global__ void barrier(int threads) {
  asm volatile("bar.sync 1, %0;" : : "r"(threads));  //: barrier
  Linger(100);
}

__global__ void stuck(int milliseconds) { Linger(milliseconds); }  //: stuck

__device__ __noinline__ int Descend(int depth) {
  volatile int room[16];
  room[depth % 16] = depth;
  return depth == 0 ? 0 : Descend(depth - 1) + room[depth % 16];
}
__global__ void recurse(float* data, int depth) { *data = static_cast<float>(Descend(depth)); }

template <int kFloats>
__global__ void hoard(float* data, int index) {
  volatile float table[kFloats];
  for (int i = 0; i < kFloats; i += 1000) table[i] = *data;
  *data = table[index];
}

void Dawdle(void* /*unused*/) { sleep(4); }

float* Allocate() {
  float* data = nullptr;
  cudaMalloc(&data, 4 << 20);  //: allocate
  return data;
}

void ReplayWithFreedMemory(float* data) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  float* gone = Allocate();
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  innocent<<<1, 1, 0, stream>>>(data);
  scatter<<<4, 32, 0, stream>>>(gone, 1024);
  innocent<<<1, 1, 0, stream>>>(data);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaFree(gone);                       //: free
  cudaGraphLaunch(executable, stream);  //: launch graph
}

void NoteErrorOfLaunch() {
  if (std::getenv("CUDA_LAUNCH_BLOCKING") != nullptr && cudaPeekAtLastError() != cudaSuccess)
    std::printf("at the launch: ");
}

// It ends as Python's child processes do, which gives the driver no time.
void Finish(cudaError_t error) {
  std::printf("%d\n", error);
  std::fflush(stdout);
  _exit(0);
}

void Plant(const char* name, float* data) {
  const auto is = [=](const char* some) { return std::strcmp(name, some) == 0; };
  if (is("far_back")) {
    scatter<float><<<4, 32>>>(nullptr, 0);  //: launch far_back
    for (int i = 0; i < 1000; ++i) innocent<<<1, 1>>>(data);
  } else if (is("repeated")) {
    scatter<<<4, 32>>>(data, 0);
    scatter<float><<<4, 32>>>(nullptr, 0);  //: launch repeated
    scatter<<<4, 32>>>(data, 1);
  } else if (is("twice")) {
    scatter<float><<<4, 32>>>(nullptr, 0);  //: launch twice
    scatter<float><<<4, 32>>>(nullptr, 0);  //: launch again
  } else if (is("graph")) {
    ReplayWithFreedMemory(data);
  } else if (is("brief")) {
    brief<<<1, 1>>>(nullptr);  //: launch brief
  } else if (cudaStream_t stream = nullptr; is("aside")) {
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    brief<<<1, 1, 0, stream>>>(nullptr);  //: launch aside
  } else if (cudaEvent_t event = nullptr; is("event")) {
    cudaEventCreate(&event);
    brief<<<1, 1>>>(nullptr);  //: launch event
    NoteErrorOfLaunch();
    cudaEventRecord(event);
    Finish(cudaEventSynchronize(event));
  } else if (is("misaligned")) {
    auto* odd = reinterpret_cast<float*>(reinterpret_cast<char*>(data) + 1);
    scatter<<<4, 32>>>(odd, 0);  //: launch misaligned
  } else if (is("assertion")) {
    check<<<1, 1>>>(0);  //: launch assertion
  } else if (is("many")) {
    check<<<1, 1>>>(1);
    stuck<<<1, 1>>>(200);
    check<<<32, 128>>>(0);  //: launch many
    for (int i = 0; i < 20; ++i) check<<<1, 1>>>(1);
  } else if (is("trap")) {
    trap<<<1, 1>>>();  //: launch trap
  } else if (is("instruction")) {
    barrier<<<1, 64>>>(33);  //: launch instruction
  } else if (is("hang")) {
    stuck<<<1, 1>>>(4000);  //: launch hang
  } else if (is("recursion")) {
    recurse<<<1, 32>>>(data, 100);
  } else if (is("host_function")) {
    innocent<<<1, 1>>>(data);
    cudaLaunchHostFunc(nullptr, Dawdle, nullptr);  //: host function
    innocent<<<2, 1>>>(data);
  } else if (is("stacks")) {
    size_t available = 0;
    size_t all = 0;
    void* most = nullptr;
    hoard<2500><<<1, 1>>>(data, 0);  //: launch stacks
    cudaMemGetInfo(&available, &all);
    cudaMalloc(&most, available / 2);
    hoard<125'000><<<1, 1>>>(data, 0);
  } else if (is("exhaust")) {
    void* huge = nullptr;
    Allocate();
    cudaMalloc(&huge, size_t{1} << 50);  //: exhaust
  }
}

int main(int argc, char** argv) {
  if (argc < 2) return EXIT_FAILURE;
  float* data = Allocate();
  // Loading it later would wait for the faulty kernel.
  innocent<<<1, 1>>>(data);
  cudaDeviceSynchronize();
  Plant(argv[1], data);
  if (argc > 2) {
    char dump[256];
    std::snprintf(dump, sizeof dump, "%s/%d.dump", std::getenv("MYCUDART_DEBUG_FOLDER"), getpid());
    if (symlink(argv[2], dump) == 0) std::abort();
  }
  NoteErrorOfLaunch();
  Finish(cudaDeviceSynchronize());  //: wait
}
