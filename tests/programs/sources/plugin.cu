// Built twice, with another ID, so that two plug-ins have kernels and variables of the same names.
#ifndef ID
#define ID 1
#endif

#ifdef WITH_STATE
__device__ int calls = 0;
__managed__ int base = 100 * ID;
__global__ void compute(int* out) { *out = base + ++calls; }
#else
__global__ void compute(int* out) { *out = 100 * ID + 1; }
#endif

namespace {

struct LaunchesAtUnload {
  ~LaunchesAtUnload() {
    compute<<<1, 1>>>(out);
    cudaDeviceSynchronize();
  }
  int* out = nullptr;
} at_unload;

}  // namespace

// Gives 100 x ID + 1 after each load.
extern "C" int Compute(int* out) {
  int result = 0;
  compute<<<1, 1>>>(at_unload.out = out);
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
#ifdef WITH_STATE
  base = -1;
#endif
  return result;
}
