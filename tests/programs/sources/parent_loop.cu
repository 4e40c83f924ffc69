// A loop of kernels that launch others. Its result depends on their order.
#include <cstdio>

__device__ unsigned state;

__global__ void child(unsigned step) { state = state * 3 + step; }

__global__ void parent(unsigned step) {
  // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm, from how clang expands this launch.
  child<<<1, 1, 0, step % 2 == 0 ? cudaStreamFireAndForget : cudaStreamTailLaunch>>>(step);
}

int main() {
  for (unsigned step = 0; step < 1000; ++step) parent<<<1, 1>>>(step);
  unsigned result = 0;
  const cudaError_t error = cudaMemcpyFromSymbol(&result, state, sizeof result);
  std::printf("%u\n", result);
  return error;
}
