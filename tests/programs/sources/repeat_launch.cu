// Counts the locks and allocations that the runtime makes, by standing in for the C library's.
#include <dlfcn.h>
#include <pthread.h>

#include <cstdio>
#include <cstring>

extern "C" void* __libc_malloc(size_t size);

namespace {

bool counting = false;
int count = 0;

void Count(const void* caller) {
  Dl_info info{};
  if (counting && dladdr(caller, &info) != 0 &&
      std::strstr(info.dli_fname, "libmycudart") != nullptr)
    ++count;
}

}  // namespace

extern "C" void* malloc(size_t size) noexcept {
  Count(__builtin_return_address(0));
  return __libc_malloc(size);
}

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  Count(__builtin_return_address(0));
  while (pthread_mutex_trylock(mutex) != 0) sched_yield();
  return 0;
}

__global__ void in_module(int /*unused*/) {}
__global__ void in_library(int /*unused*/) {}

int main() {
  cudaStream_t stream = nullptr;
  cudaKernel_t handle = nullptr;
  cudaStreamCreate(&stream);
  counting = true;
  for (const char* round : {"first", "repeat"}) {
    int argument = count = 0;
    void* arguments[] = {&argument};
    in_module<<<1, 1, 0, stream>>>(0);
    cudaLaunchKernel(in_module, 1, 1, arguments);
    cudaGetKernel(&handle, in_library);
    in_library<<<1, 1>>>(0);
    cudaLaunchKernel(handle, 1, 1, arguments);
    const int counted = count;
    std::printf("%s: %s\n", round, counted == 0 ? "none" : "some");
  }
  return cudaGetLastError();
}
