#include "kernels.h"

namespace mycudart::test {
namespace {

__device__ int counter = 40;
__constant__ int table[4] = {1, 2, 3, 4};
__managed__ int managed = 7;

}  // namespace

__global__ void Increment(int* out) { *out = ++counter; }

__global__ void CountCalls(int* out) {
  static int calls;
  *out = ++calls;
}

__global__ void SumTable(int* out) { *out = table[0] + table[1] + table[2] + table[3]; }

__global__ void DoubleManaged() { managed *= 2; }

const void* Counter() { return &counter; }
const void* Table() { return table; }
int& Managed() { return managed; }

}  // namespace mycudart::test
