// Separate compilation and dynamic parallelism: a kernel launches kernels, which call a function
// from another file.
#include "../check.h"
#include "triangle.h"

constexpr int kSide = 16;

__global__ void fill_row(int* row, int first) {
  row[threadIdx.x] = triangle(first + static_cast<int>(threadIdx.x));
}

__global__ void fill_table(int* table) {
  const int first = static_cast<int>(threadIdx.x) * kSide;
  // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm, from how clang expands this launch.
  fill_row<<<1, kSide, 0, cudaStreamFireAndForget>>>(table + first, first);
}

int main() {
  int results[kSide * kSide];
  int* table = nullptr;
  CHECK(cudaMalloc(&table, sizeof results));
  CHECK(cudaMemset(table, 0xff, sizeof results));
  fill_table<<<1, kSide>>>(table);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(results, table, sizeof results, cudaMemcpyDeviceToHost));
  CHECK(cudaFree(table));

  int wrong = 0;
  for (int n = 0, sum = 0; n < kSide * kSide; sum += ++n) wrong += results[n] != sum ? 1 : 0;
  return Verdict("nested", wrong, kSide * kSide);
}
