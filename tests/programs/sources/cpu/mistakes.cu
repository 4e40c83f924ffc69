// Makes the mistake that its argument names, and prints the error.
#include <cassert>
#include <string>
#include <vector>

#include "show.h"

__global__ void Write(int* values, int index) {
  if (blockIdx.x == 1 && threadIdx.x == 5) values[index] = 1;  // line: write
}

__global__ void ReadShared(int* out, int index) {
  __shared__ int tile[32];
  tile[threadIdx.x] = index;
  __syncthreads();
  out[threadIdx.x] = tile[index + threadIdx.x];  // line: shared
}

__global__ void ReadLocal(int* out, int index) {
  int own[8];
  for (int i = 0; i < 8; ++i) own[i] = out[i];
  out[0] = own[index];  // line: local
}

__global__ void Assert(int index) { assert(threadIdx.x != index); }

__global__ void Trap() { __trap(); }

__global__ void Deadlock() {
  if (threadIdx.x == 0) {
    __syncwarp();
  } else {
    __syncthreads();
  }
}

__device__ __noinline__ int Descend(int depth) {
  return depth < 0 ? 0 : Descend(depth + 1) * depth + 1;
}
__global__ void Recurse(int* out) { *out = Descend(*out); }

__global__ void __cluster_dims__(2) InClusters(int* out) { *out = 1; }

int main(int /*argc*/, char** argv) {
  const std::string mistake = argv[1];
  int* values = nullptr;
  Check(cudaMalloc(&values, 100 * sizeof(int)));
  std::vector<int> host(1);
  if (mistake == "freed") Check(cudaFree(values));
  if (mistake == "freed") Write<<<2, 32>>>(values, 0);
  if (mistake == "past-the-end") Write<<<2, 32>>>(values, 100);
  if (mistake == "null") Write<<<2, 32>>>(nullptr, 3);
  if (mistake == "host") Write<<<2, 32>>>(host.data(), 0);
  if (mistake == "misaligned")
    Write<<<2, 32>>>(reinterpret_cast<int*>(reinterpret_cast<char*>(values) + 2), 0);
  if (mistake == "shared") ReadShared<<<1, 32>>>(values, 1);
  if (mistake == "before-shared") ReadShared<<<1, 32>>>(values, -1);
  if (mistake == "local") ReadLocal<<<1, 1>>>(values, 8);
  if (mistake == "assert") Assert<<<1, 32>>>(7);
  if (mistake == "trap") Trap<<<1, 1>>>();
  if (mistake == "deadlock") Deadlock<<<1, 32>>>();
  if (mistake == "recursion") Recurse<<<1, 1>>>(values);
  if (mistake == "clusters") InClusters<<<2, 1>>>(values);
  const cudaError_t at_launch = cudaGetLastError();
  const cudaError_t after = cudaDeviceSynchronize();
  Write<<<2, 32>>>(values, 0);
  std::printf("%s %s, then %s, host %d\n", cudaGetErrorName(at_launch), cudaGetErrorName(after),
              cudaGetErrorName(cudaDeviceSynchronize()), host[0]);
}
