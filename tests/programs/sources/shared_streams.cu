// Random programs whose threads share streams and large buffers. Their operations commute, and each
// leaves all of a buffer's words equal. So whatever the order, the result is the same, unless an
// operation lands in the middle of another.
#include <algorithm>
#include <array>
#include <random>
#include <thread>
#include <vector>

#include "random_program.h"

namespace {

constexpr size_t kWords = 6 << 20;
constexpr size_t kBytes = kWords * sizeof(unsigned);

__global__ void AddToAll(unsigned* words, unsigned amount) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < kWords;
       i += size_t{gridDim.x} * blockDim.x)
    words[i] += amount;
}

__global__ void CountIfTorn(const unsigned* words, unsigned* torn) {
  if (words[0] != words[kWords - 1]) atomicAdd(torn, 1);
}

// All work on these buffers goes into this stream.
struct Shared {
  cudaStream_t stream = nullptr;
  unsigned* sum = nullptr;       // Kernels add to it, and the host takes snapshots.
  unsigned* uploaded = nullptr;  // The host overwrites it, and kernels look at it.
  unsigned* torn = nullptr;
};

class Thread {
 public:
  Thread(unsigned seed, const std::array<Shared, 2>& shared) : random_(seed), shared_(shared) {}

  uint64_t Run(int steps) {
    Note(cudaStreamCreateWithFlags(&own_, cudaStreamNonBlocking));
    for (int step = 0; step < steps; ++step) Step(shared_[random_() % shared_.size()]);
    return digest_;
  }

 private:
  void Note(uint64_t value) { digest_ = digest_ * 1099511628211 + value; }

  // Spread out, so as to meet other threads' copies.
  void Kernels(const Shared& shared, cudaStream_t stream) {
    for (unsigned i = 0, count = 1 + random_() % 20; i < count; ++i) {
      AddToAll<<<128, 256, 0, stream>>>(shared.sum, random_());
      CountIfTorn<<<1, 1, 0, stream>>>(shared.uploaded, shared.torn);
      if (random_() % 4 == 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }

  void Capture(const Shared& shared) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    Note(cudaStreamBeginCapture(own_, cudaStreamCaptureModeThreadLocal));
    Kernels(shared, own_);
    Note(cudaStreamEndCapture(own_, &graph));
    Note(cudaGraphInstantiate(&executable, graph));
    Note(cudaGraphLaunch(executable, shared.stream));
    Note(cudaGraphExecDestroy(executable) ?: cudaGraphDestroy(graph));
  }

  void Step(const Shared& shared) {
    switch (random_() % 5) {
      case 0:
        Note(cudaMemcpyAsync(host_.data(), shared.sum, kBytes, cudaMemcpyDefault, shared.stream));
        Note(std::ranges::count(host_, host_.front()));
        break;
      case 1:
        std::ranges::fill(host_, random_());
        Note(cudaMemcpyAsync(shared.uploaded, host_.data(), kBytes, cudaMemcpyDefault,
                             shared.stream));
        break;
      case 2:
        Capture(shared);
        break;
      default:
        Kernels(shared, shared.stream);
        if (DoForeignWork != nullptr)
          Note(DoForeignWork(shared.sum, kWords, shared.stream, random_()));
    }
    Note(cudaGetLastError());
  }

  std::mt19937 random_;
  const std::array<Shared, 2>& shared_;
  cudaStream_t own_ = nullptr;
  std::vector<unsigned> host_ = std::vector<unsigned>(kWords);
  uint64_t digest_ = 0;
};

unsigned* Zeros(size_t bytes) {
  unsigned* words = nullptr;
  cudaMalloc(&words, bytes);
  cudaMemset(words, 0, bytes);
  return words;
}

unsigned Read(const unsigned* word) {
  unsigned value = 0;
  cudaMemcpy(&value, word, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

}  // namespace

uint64_t RunOnSharedStreams(unsigned seed) {
  std::array<Shared, 2> shared;
  for (Shared& one : shared) one = {nullptr, Zeros(kBytes), Zeros(kBytes), Zeros(sizeof(unsigned))};
  cudaStreamCreateWithFlags(&shared[1].stream, cudaStreamNonBlocking);
  cudaDeviceSynchronize();

  std::array<uint64_t, 4> digests{};
  std::array<std::thread, digests.size()> threads;
  for (unsigned i = 0; i < digests.size(); ++i)
    threads[i] = std::thread([&, i] { digests[i] = Thread(seed * 10 + i, shared).Run(60); });
  uint64_t digest = 0;
  for (unsigned i = 0; i < digests.size(); ++i) {
    threads[i].join();
    digest = digest * 31 + digests[i];
  }
  digest = digest * 31 + cudaDeviceSynchronize();
  for (const Shared& one : shared) digest = (digest * 31 + Read(one.sum)) * 31 + Read(one.torn);
  return digest;
}
