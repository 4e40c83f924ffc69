// Thrust's and CUB's sort, scan and reduce.
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "show.h"

struct ByLastDigits {
  __device__ bool operator()(unsigned a, unsigned b) const { return a % 1000 < b % 1000; }
};

int main() try {
  constexpr int kCount = 200'003;
  unsigned* in = Managed<unsigned>(kCount);
  unsigned* out = Managed<unsigned>(kCount);
  for (int i = 0; i < kCount; ++i) in[i] = i * 2654435761U;
  size_t room = 8 << 20;
  char* scratch = nullptr;
  Check(cudaMalloc(&scratch, room));

  Check(cub::DeviceRadixSort::SortKeys(scratch, room, in, out, kCount));
  Show("CUB sort", out, kCount);
  Check(cub::DeviceScan::InclusiveSum(scratch, room, in, out, kCount));
  Show("CUB scan", out, kCount);
  Check(cub::DeviceReduce::Sum(scratch, room, in, out, kCount));
  Show("CUB reduce", out, 1);

  out[0] = thrust::reduce(thrust::device, in, in + kCount);
  Show("Thrust reduce", out, 1);
  thrust::exclusive_scan(thrust::device, in, in + kCount, out);
  Show("Thrust scan", out, kCount);
  thrust::stable_sort(thrust::device, in, in + kCount, ByLastDigits());
  Show("Thrust sort", in, kCount);
} catch (const std::exception& failure) {
  std::puts(failure.what());
}
