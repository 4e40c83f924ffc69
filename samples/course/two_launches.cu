// Launches one kernel twice, and says which compiler pass has made its code. For labs 1 to 3.
#include "../check.h"

__host__ __device__ int Architecture() {
#ifdef __CUDA_ARCH__
  return __CUDA_ARCH__;
#else
  return 0;
#endif
}

__global__ void greet(int round) {
  printf("round %d, thread %d: __CUDA_ARCH__ is %d\n", round, threadIdx.x, Architecture());
}

int main() {
  std::printf("on the host it is %d\n", Architecture());
  for (int round = 1; round <= 2; ++round) {
    greet<<<1, 2>>>(round);
    CHECK(cudaGetLastError());
  }
  CHECK(cudaDeviceSynchronize());
}
