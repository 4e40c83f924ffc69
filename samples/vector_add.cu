// Adds two vectors in managed memory.
#include "check.h"

__global__ void vector_add(const float* a, const float* b, float* sum, int count) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) sum[i] = a[i] + b[i];
}

int main() {
  constexpr int kCount = 1024;
  float* a = nullptr;
  float* b = nullptr;
  float* sum = nullptr;
  CHECK(cudaMallocManaged(&a, kCount * sizeof(float)));
  CHECK(cudaMallocManaged(&b, kCount * sizeof(float)));
  CHECK(cudaMallocManaged(&sum, kCount * sizeof(float)));
  for (int i = 0; i < kCount; ++i) {
    a[i] = static_cast<float>(i);
    b[i] = 0.5F;
    sum[i] = 0;
  }

  vector_add<<<kCount / 256, 256>>>(a, b, sum, kCount);
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());

  int wrong = 0;
  for (int i = 0; i < kCount; ++i) wrong += sum[i] != static_cast<float>(i) + 0.5F ? 1 : 0;
  CHECK(cudaFree(a));
  CHECK(cudaFree(b));
  CHECK(cudaFree(sum));
  return Verdict("vector_add", wrong, kCount);
}
