// Launches before main, and at each stage of exit, and prints what came of it.
#include <cstdio>
#include <cstdlib>
#include <thread>

__global__ void increment(int* value) { ++*value; }
__managed__ int total = 0;

namespace {

void Use(const char* when) {
  int* value = nullptr;
  cudaError_t error = cudaMallocManaged(&value, sizeof *value);
  increment<<<1, 1>>>(value);
  const cudaError_t launch = cudaGetLastError();
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  int devices = 0;
  cudaGetDeviceCount(&devices);
  std::printf("%s: %s %s %d %s\n", when, cudaGetErrorName(error), cudaGetErrorName(launch),
              error == cudaSuccess ? *value : 0, devices > 0 ? "GPU" : "none");
}

bool OnlyAtExit() { return std::getenv("ONLY_AT_EXIT") != nullptr; }

struct UsedAtTheEnd {
  ~UsedAtTheEnd() {
    if (std::getenv("ONLY_LATE") == nullptr) Use(when);
  }
  const char* when;
};

const UsedAtTheEnd global{"global's destructor"};

// Both of these run after the kernel has been unregistered.
void LaunchLate(const char* when) {
  increment<<<1, 1>>>(nullptr);
  const cudaError_t by_stub = cudaGetLastError();
  std::printf("%s: %s %s\n", when, cudaGetErrorName(by_stub),
              cudaGetErrorName(cudaLaunchKernel(increment, 1, 1, nullptr)));
}

[[gnu::destructor]] void Destructor() { LaunchLate("destructor function"); }

[[gnu::constructor(101)]] void AddOldHandler() {
  std::atexit([] { LaunchLate("older exit handler"); });
}

struct UsedAtTheStart {
  UsedAtTheStart() {
    if (OnlyAtExit()) return;
    total += 5;
    Use("constructor");
  }
} const at_the_start;

}  // namespace

int main() {
  if (OnlyAtExit()) return 0;
  std::printf("managed: %d\n", total);
  std::thread([] { thread_local const UsedAtTheEnd local{"thread's destructor"}; }).join();
  return std::atexit([] { Use("exit handler"); });
}
