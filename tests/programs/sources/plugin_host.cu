// Usage: plugin_host FIRST SECOND
// Loads, uses and unloads two plug-ins a thousand times.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "../../support/heap.h"

namespace {

long long DeviceMemoryInUse() {
  size_t free = 0;
  size_t total = 0;
  if (cudaMemGetInfo(&free, &total) != cudaSuccess) cudaGetLastError();  // A dry run has none.
  return static_cast<long long>(total - free);
}

}  // namespace

int main(int argc, char** argv) {
  int* out = nullptr;
  if (argc != 3 || cudaMalloc(&out, sizeof *out) != cudaSuccess) return 1;
  int right = 0;
  int first_to_go = 0;
  const auto round = [&] {
    void* plugins[] = {dlopen(argv[1], RTLD_NOW), dlopen(argv[2], RTLD_NOW)};
    for (const int i : {0, 1}) {
      if (plugins[i] == nullptr) std::exit(2);
      const auto compute = reinterpret_cast<int (*)(int*)>(dlsym(plugins[i], "Compute"));
      right += compute(out) == 100 * (i + 1) + 1 ? 1 : 0;
    }
    dlclose(plugins[first_to_go]);
    first_to_go = 1 - first_to_go;
    dlclose(plugins[first_to_go]);
    if (cudaGetLastError() != cudaSuccess || dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) != nullptr)
      std::exit(3);
  };
  for (int i = 0; i < 100; ++i) round();
  const long long device_before = DeviceMemoryInUse();
  const long long host_growth = mycudart::test::HeapGrowth(900, round);
  std::printf("%d %lld %lld\n", right, host_growth, DeviceMemoryInUse() - device_before);
  return 0;
}
