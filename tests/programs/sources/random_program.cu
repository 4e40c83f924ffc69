// Random programs of kernels, copies, events, streams and threads, whose result depends on every
// order that CUDA promises, and on no other.
#include <unistd.h>

#include <array>
#include <random>
#include <thread>

#include "random_program.h"

namespace {

constexpr unsigned kWords = 512;
constexpr size_t kBytes = kWords * sizeof(unsigned);

struct alignas(32) Table {
  unsigned entries[50];
};

__device__ unsigned Index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void Multiply(unsigned* state, char small, double wide) {
  state[Index()] = state[Index()] * 33 + small + static_cast<unsigned>(wide);
}

__global__ void LookUp(short salt, Table table, unsigned* state) {
  state[Index()] =
      (state[Index()] >> 1 | state[Index()] << 31) + table.entries[Index() % 50] + salt;
}

__global__ void Reverse(unsigned* state) {
  extern __shared__ unsigned words[];
  words[threadIdx.x] = state[Index()];
  __syncthreads();
  state[Index()] = words[blockDim.x - 1 - threadIdx.x] * 5 + Index();
}

__global__ void Mix(unsigned* state, const unsigned* other) {
  state[Index()] = state[Index()] * 7 + other[Index()];
}

class Program {
 public:
  // Programs that run at the same time keep off the legacy stream, and capture nothing.
  Program(unsigned seed, bool alone) : random_(seed), alone_(alone) {
    Note(cudaMallocHost(&pinned_, kBytes));
    Note(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
    for (Lane& lane : lanes_) {
      Open(lane);
      Note(cudaMalloc(&lane.state, kBytes));
      Note(cudaMemsetAsync(lane.state, 1, kBytes, lane.stream));
    }
  }

  uint64_t Run(int steps) {
    for (int step = 0; step < steps; ++step) {
      // Held launches must be seen by a thread that comes after theirs.
      if (Below(8) == 0) {
        std::thread([this] { Step(); }).join();
      } else {
        Step();
      }
    }
    for (const Lane& lane : lanes_) Read(lane);
    return digest_;
  }

 private:
  struct Lane {
    cudaStream_t stream = nullptr;
    unsigned* state = nullptr;
  };

  unsigned Below(size_t limit) { return random_() % limit; }
  void Note(uint64_t value) { digest_ = digest_ * 1099511628211 + value; }
  void Open(Lane& lane) {
    Note(cudaStreamCreateWithFlags(&lane.stream,
                                   alone_ ? cudaStreamDefault : cudaStreamNonBlocking));
  }

  void Kernel(unsigned which, const Lane& lane) {
    const unsigned block = which % 2 == 0 ? 32 : 128;
    const unsigned grid = 1 + Below(kWords / block);
    const unsigned value = random_();
    table_.entries[value % 50] = value;  // At once after the last launch that copied it.
    if (which % 3 == 0)
      Multiply<<<grid, block, 0, lane.stream>>>(lane.state, static_cast<char>(value), value / 3.0);
    if (which % 3 == 1)
      LookUp<<<grid, block, 0, lane.stream>>>(static_cast<short>(value), table_, lane.state);
    if (which % 3 == 2) Reverse<<<grid, block, block * sizeof(unsigned), lane.stream>>>(lane.state);
  }

  // One of a few bodies, on one stream or on two in turn.
  void Loop(const Lane& lane, const Lane& other) {
    const unsigned body = Below(4);
    const bool both = Below(3) == 0;
    for (unsigned i = 0, count = Below(2) == 0 ? Below(20) : Below(600); i < count; ++i) {
      Kernel(body + i % (body + 1), lane);
      if (both) Kernel(body, other);
    }
  }

  void Order(const Lane& first, const Lane& second) {
    Note(cudaEventRecord(event_, first.stream));
    Note(cudaStreamWaitEvent(second.stream, event_));
  }

  void Read(const Lane& lane) {
    std::array<unsigned, kWords> words{};
    Note(cudaMemcpyAsync(words.data(), lane.state, kBytes, cudaMemcpyDeviceToHost, lane.stream));
    for (const unsigned word : words) Note(word);
  }

  // The host sees the kernels' writes after each way of waiting.
  void Observe(const Lane& lane) {
    std::fill_n(pinned_, kWords, 0);
    for (int i = 0; i < 6; ++i) Mix<<<4, 128, 0, lane.stream>>>(pinned_, lane.state);
    const unsigned how = Below(3);
    if (how == 0) Note(cudaStreamSynchronize(lane.stream));
    if (how == 1) Note(cudaEventRecord(event_, lane.stream) ?: cudaEventSynchronize(event_));
    while (how == 2 && cudaStreamQuery(lane.stream) == cudaErrorNotReady) std::this_thread::yield();
    for (unsigned i = 0; i < kWords; ++i) Note(pinned_[i]);
  }

  void Capture(const Lane& lane) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    Note(cudaStreamBeginCapture(lane.stream, cudaStreamCaptureModeGlobal));
    for (unsigned i = 0; i < 6; ++i) Kernel(i, lane);
    Note(cudaStreamEndCapture(lane.stream, &graph));
    Note(cudaGraphInstantiate(&executable, graph));
    for (unsigned i = 0; i < 6; ++i) Kernel(i, lane);
    Note(cudaGraphLaunch(executable, lane.stream));
    Note(cudaGraphExecDestroy(executable) ?: cudaGraphDestroy(graph));
  }

  void Step() {
    const unsigned index = Below(lanes_.size());
    Lane& lane = lanes_[index];
    const Lane& other = lanes_[(index + 1 + Below(lanes_.size() - 1)) % lanes_.size()];
    const Lane legacy{alone_ ? nullptr : lane.stream, lane.state};
    const unsigned offset = Below(kWords - 50);
    switch (Below(20)) {
      case 0:
        Order(other, lane);
        Mix<<<4, 128, 0, lane.stream>>>(lane.state, other.state);
        Note(cudaMemcpyAsync(lane.state + offset, other.state, 40, cudaMemcpyDeviceToDevice,
                             lane.stream));
        Order(lane, other);
        break;
      case 1:
        Note(cudaMemsetAsync(lane.state + offset, 3, 20, lane.stream));
        break;
      case 2:
        Note(cudaMemcpyAsync(lane.state + offset, &table_, 100, cudaMemcpyHostToDevice,
                             legacy.stream));
        break;
      case 3:
        Read(legacy);
        break;
      case 4:
        Observe(lane);
        break;
      case 5:
        Multiply<<<Below(2), 2048 * Below(2), 0, lane.stream>>>(lane.state, 0, 0);
        break;
      case 6:
        if (!alone_) break;
        Note(cudaFuncSetAttribute(Reverse, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  Below(4) == 0 ? 128 : 1024));
        break;
      case 7:
        if (alone_) Capture(lane);
        break;
      case 8:
        Note(cudaStreamSynchronize(lane.stream) ?: cudaStreamDestroy(lane.stream));
        Open(lane);
        break;
      case 9:
        usleep(Below(1000));
        break;
      case 13:
      case 14:
        for (unsigned i = 0, count = Below(20); DoForeignWork != nullptr && i < count; ++i)
          Note(DoForeignWork(lane.state, kWords, Below(2) == 0 ? lane.stream : legacy.stream,
                             random_()));
        break;
      case 10:
      case 11:
      case 12:
        Loop(legacy, other);
        break;
      default:
        Loop(lane, other);
    }
    Note(cudaGetLastError());
  }

  std::mt19937 random_;
  bool alone_;
  std::array<Lane, 3> lanes_;
  unsigned* pinned_ = nullptr;
  cudaEvent_t event_ = nullptr;
  Table table_{};
  uint64_t digest_ = 0;
};

}  // namespace

uint64_t RunRandomProgram(unsigned seed) {
  uint64_t digest = Program(seed, /*alone=*/true).Run(300);
  cudaFuncSetAttribute(Reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024);
  std::array<uint64_t, 4> digests{};
  std::array<std::thread, digests.size()> threads;
  for (unsigned i = 0; i < digests.size(); ++i)
    threads[i] =
        std::thread([&, i] { digests[i] = Program(seed * 10 + i, /*alone=*/false).Run(50); });
  for (unsigned i = 0; i < digests.size(); ++i) {
    threads[i].join();
    digest = digest * 31 + digests[i];
  }
  return digest;
}
