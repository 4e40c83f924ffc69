// Evaluates a polynomial with __constant__, __device__ and __managed__ variables.
#include "check.h"

constexpr int kCount = 64;

__constant__ int coefficients[3];
__device__ int values[kCount];
__managed__ int evaluations = 1000;

__global__ void evaluate() {
  const int x = static_cast<int>(threadIdx.x);
  values[x] = (coefficients[2] * x + coefficients[1]) * x + coefficients[0];
  atomicAdd(&evaluations, 1);
}

int main() {
  const int polynomial[] = {7, -3, 2};
  CHECK(cudaMemcpyToSymbol(coefficients, polynomial, sizeof polynomial));
  evaluate<<<1, kCount>>>();
  CHECK(cudaGetLastError());

  int results[kCount];
  CHECK(cudaMemcpyFromSymbol(results, values, sizeof results));
  int wrong = evaluations != 1000 + kCount ? 1 : 0;
  for (int x = 0; x < kCount; ++x) wrong += results[x] != 2 * x * x - 3 * x + 7 ? 1 : 0;
  return Verdict("variables", wrong, kCount + 1);
}
