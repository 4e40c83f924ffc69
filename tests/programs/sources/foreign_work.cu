// What a library does beside the program: cuBLAS, a static runtime of its own, and the driver. The
// random programs call it if it is preloaded.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdlib>
#include <mutex>

#include "random_program.h"

namespace {

#define DRIVER(name) Find<decltype(name)>("libcuda.so.1", TEXT(name))
#define TEXT(name) #name

template <typename Function>
Function* Find(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW);
  return handle != nullptr ? reinterpret_cast<Function*>(dlsym(handle, name)) : nullptr;
}

__global__ void Raise(unsigned* words, size_t count, unsigned amount) {
  cudaGridDependencySynchronize();
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += size_t{gridDim.x} * blockDim.x)
    words[i] += amount;
}

// The result tells the size of its clusters.
__global__ void RaiseByClusters(unsigned* words, size_t count, unsigned amount) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += size_t{gridDim.x} * blockDim.x)
    words[i] += amount * __clusterSizeInBlocks();
}

int LaunchThroughDriver(unsigned* words, size_t count, cudaStream_t stream, unsigned choice) {
  static auto* const launch = DRIVER(cuLaunchKernelEx);
  const bool in_clusters = choice % 2 == 0;
  cudaKernel_t kernel = nullptr;
  if (const int error = cudaGetKernel(&kernel, in_clusters ? RaiseByClusters : Raise)) return error;
  CUlaunchAttribute attribute{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {}, {}};
  attribute.value.programmaticStreamSerializationAllowed = 1;
  if (in_clusters) {
    attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attribute.value.clusterDim = {choice % 4 + 2, 1, 1};
  }
  // One grid in 16 does not suit its clusters.
  const unsigned grid = choice / 4 % 16 == 0 ? 33 : 32 + choice / 64 % 2 * 32;
  const CUlaunchConfig config{grid, 1, 1, 256, 1, 1, 0, stream, &attribute, 1};
  struct {
    unsigned* words;
    size_t count;
    unsigned amount;
  } buffer{words, count, choice};
  size_t size = offsetof(decltype(buffer), amount) + sizeof choice;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  return launch(&config, reinterpret_cast<CUfunction>(kernel), nullptr, extra);
}

int SwapHalves(unsigned* words, size_t count, cudaStream_t stream) {
  constexpr const char* kCublas = "libcublas.so.13";
  static auto* const create = Find<int(void**)>(kCublas, "cublasCreate_v2");
  static auto* const set_stream = Find<int(void*, cudaStream_t)>(kCublas, "cublasSetStream_v2");
  static auto* const swap =
      Find<int(void*, int, void*, int, void*, int)>(kCublas, "cublasSswap_v2");
  static void* handle = nullptr;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (create == nullptr || (handle == nullptr && create(&handle) != 0)) std::exit(3);
  const int half = static_cast<int>(count / 2);
  return set_stream(handle, stream) ?: swap(handle, half, words, 1, words + half, 1);
}

}  // namespace

[[gnu::visibility("default")]] int DoForeignWork(unsigned* words, size_t count, cudaStream_t stream,
                                                 unsigned choice) {
  int errors = cudaSetDevice(0);
  for (unsigned i = 0; i < 12; ++i) {
    errors += LaunchThroughDriver(words, count, stream, choice / 4 * 4 + i % 4);
    if (i % 6 == 0) errors += SwapHalves(words, count, stream);
  }
  Raise<<<32, 256, 0, stream>>>(words, count, choice);
  return errors;
}
