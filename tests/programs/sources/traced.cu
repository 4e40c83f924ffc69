// Usage: traced [SCENARIO [LAUNCHES [SHELL COMMAND]]]
// Launches kernels with arguments that the tests of tracing know.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

template <int kSize>
struct Blob {
  unsigned char bytes[kSize];
};

__global__ void mixed(const float* /*a*/, char /*b*/, Blob<320> /*c*/, double /*d*/, bool /*e*/,
                      long long /*f*/) {}
__global__ void huge(Blob<5000> /*a*/, unsigned short /*b*/) {}
extern "C" __global__ void plain(int /*a*/) {}
__global__ void step(int /*thread*/, int /*index*/) {}
__global__ void crash(int* pointer) { *pointer = 1; }

namespace {

template <int kSize>
Blob<kSize> Counting() {
  Blob<kSize> blob{};
  for (int i = 0; i < kSize; ++i) blob.bytes[i] = static_cast<unsigned char>(i);
  return blob;
}

void Arguments() {
  float* kept = nullptr;
  float* freed = nullptr;
  cudaStream_t stream = nullptr;
  cudaMalloc(&kept, 4096);
  cudaMalloc(&freed, 4096);
  cudaFree(freed);
  cudaStreamCreate(&stream);
  mixed<<<4, 256>>>(kept + 128, -7, Counting<320>(), 0.1, true, -5000000000);
  mixed<<<dim3(2, 3), 1, 64, stream>>>(freed, 0, {}, 0, false, 0);
  huge<<<1, 1>>>(Counting<5000>(), 65535);
  plain<<<1, 1>>>(258);
  plain<<<1, 0>>>(0);
  cudaGetLastError();

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  step<<<1, 1, 0, stream>>>(1, 2);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&exec, graph);
  cudaGraphLaunch(exec, stream);
}

void Steps(int thread, int count) {
  for (int i = 0; i < count; ++i) step<<<1, 1>>>(thread, i);
}

// 5 x 2000 launches in each of two processes.
void Family() {
  const pid_t child = fork();
  std::vector<std::thread> threads;
  for (int i = 1; i < 5; ++i) threads.emplace_back(Steps, i, 2000);
  Steps(0, 2000);
  for (std::thread& thread : threads) thread.join();
  if (child != 0) waitpid(child, nullptr, 0);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string scenario = argc > 1 ? argv[1] : "arguments";
  if (scenario == "arguments") Arguments();
  if (scenario == "family") Family();
  const int count = argc > 2 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 0;
  Steps(0, count);  // Which is all of the scenario "steps".
  // NOLINTNEXTLINE(bugprone-command-processor, cert-env33-c): the test's own command.
  if (scenario == "interrupted" && std::system(argv[3]) == 0) Steps(0, count);
  if (scenario == "killed") std::raise(SIGKILL);
  if (scenario == "fault") {
    plain<<<1, 1>>>(0);
    cudaDeviceSynchronize();
    Steps(0, 1);
    crash<<<2, 32>>>(nullptr);
    Steps(0, 1);
  }
  std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
  return 0;
}
