#include <cstdio>

__device__ int twice(int value);

__global__ void child(int* value) { *value = twice(*value); }

// NOLINTNEXTLINE(modernize-use-nullptr): a false alarm, from how clang expands this launch.
__global__ void parent(int* value) { child<<<1, 1>>>(value); }

int main() {
  int value = 21;
  int version = 0;
  int* on_device = nullptr;
  cudaRuntimeGetVersion(&version);
  cudaMalloc(&on_device, sizeof value);
  cudaMemcpy(on_device, &value, sizeof value, cudaMemcpyHostToDevice);
  parent<<<1, 1>>>(on_device);
  cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost);
  std::printf("CUDA %d: %s, %d\n", version / 1000, cudaGetErrorName(cudaGetLastError()), value);
}
