// Four ways to transpose a matrix, of which one is wrong and two are slow. For lab 6.
#include <cstring>
#include <vector>

#include "../check.h"

constexpr int kSize = 128, kTile = 32;

__global__ void naive(const float* in, float* out) {
  const unsigned x = blockIdx.x * kTile + threadIdx.x, y = blockIdx.y * kTile + threadIdx.y;
  out[x * kSize + y] = in[y * kSize + x];
}

template <int kPadding, bool kWaits>
__device__ void ThroughTile(const float* in, float* out) {
  __shared__ float tile[kTile][kTile + kPadding];
  const unsigned left = blockIdx.x * kTile, top = blockIdx.y * kTile;
  tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * kSize + left + threadIdx.x];
  if (kWaits) __syncthreads();
  out[(left + threadIdx.y) * kSize + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void hasty(const float* in, float* out) { ThroughTile<0, false>(in, out); }
__global__ void tiled(const float* in, float* out) { ThroughTile<0, true>(in, out); }
__global__ void padded(const float* in, float* out) { ThroughTile<1, true>(in, out); }

int main(int count, char** words) {
  const char* const name = count > 1 ? words[1] : "naive";
  const auto is = [=](const char* some) { return std::strcmp(name, some) == 0; };
  const auto kernel = is("hasty") ? hasty : is("tiled") ? tiled : is("padded") ? padded : naive;

  std::vector<float> matrix(size_t{kSize} * kSize);
  for (int i = 0; i < kSize * kSize; ++i) matrix[i] = static_cast<float>(i);
  const size_t bytes = matrix.size() * sizeof(float);
  float* in = nullptr;
  float* out = nullptr;
  CHECK(cudaMalloc(&in, bytes));
  CHECK(cudaMalloc(&out, bytes));
  CHECK(cudaMemcpy(in, matrix.data(), bytes, cudaMemcpyHostToDevice));
  kernel<<<dim3(kSize / kTile, kSize / kTile), dim3(kTile, kTile)>>>(in, out);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(matrix.data(), out, bytes, cudaMemcpyDeviceToHost));
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));

  int wrong = 0;
  for (int i = 0; i < kSize * kSize; ++i) {
    const int row = i / kSize, column = i % kSize;
    wrong += matrix[i] != static_cast<float>(column * kSize + row) ? 1 : 0;
  }
  return Verdict(name, wrong, kSize * kSize);
}
