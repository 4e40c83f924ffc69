// Usage: plugin_host FIRST SECOND
// Loads, uses and unloads two plug-ins a thousand times.
#include <dlfcn.h>
#include <malloc.h>

#include <cstdio>

namespace {

struct Usage {
  long long host;
  long long device;
};

Usage Measure() {
  size_t free = 0;
  size_t total = 0;
  if (cudaMemGetInfo(&free, &total) != cudaSuccess) cudaGetLastError();  // A dry run has none.
  const struct mallinfo2 heap = mallinfo2();
  return {static_cast<long long>(heap.uordblks + heap.hblkhd),
          static_cast<long long>(total - free)};
}

}  // namespace

int main(int argc, char** argv) {
  int* out = nullptr;
  if (argc != 3 || cudaMalloc(&out, sizeof *out) != cudaSuccess) return 1;
  int right = 0;
  Usage early{};
  for (int round = 0; round < 1000; ++round) {
    if (round == 100) early = Measure();
    void* plugins[] = {dlopen(argv[1], RTLD_NOW), dlopen(argv[2], RTLD_NOW)};
    for (const int i : {0, 1}) {
      if (plugins[i] == nullptr) return 2;
      const auto compute = reinterpret_cast<int (*)(int*)>(dlsym(plugins[i], "Compute"));
      right += compute(out) == 100 * (i + 1) + 1 ? 1 : 0;
    }
    dlclose(plugins[round % 2]);
    dlclose(plugins[1 - round % 2]);
    if (cudaGetLastError() != cudaSuccess || dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) != nullptr)
      return 3;
  }
  const Usage late = Measure();
  std::printf("%d %lld %lld\n", right, late.host - early.host, late.device - early.device);
  return 0;
}
