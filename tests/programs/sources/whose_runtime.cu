// Launches a kernel, and says which runtime answered and whether NVIDIA's is in the process.
#include <dlfcn.h>

#include <cstdio>
#include <fstream>
#include <string>

__global__ void store(int* out) { *out = 42; }

int main() {
  int* value = nullptr;
  if (cudaMallocManaged(&value, sizeof *value) != cudaSuccess) return 1;
  store<<<1, 1>>>(value);
  if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return 1;

  Dl_info answered{};
  dladdr(reinterpret_cast<void*>(cudaDeviceSynchronize), &answered);
  std::printf("value %d from %s\n", *value, answered.dli_fname);
  dlopen("libcudart.so.13", RTLD_NOW);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/libcudart") != std::string::npos &&
        line.find("/mycudart/libcudart") == std::string::npos) {
      std::puts("NVIDIA's runtime is mapped");
      break;
    }
  }
  return 0;
}
