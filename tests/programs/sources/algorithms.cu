// Sorts, scans and reduces with Thrust and with CUB.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cstdio>
#include <cub/cub.cuh>
#include <numeric>
#include <random>
#include <vector>

namespace {

using Values = thrust::device_vector<unsigned>;

const char* Verdict(const Values& actual, const std::vector<unsigned>& expected) {
  return actual == Values(expected) ? "right" : "wrong";
}

// CUB's functions are called once to learn how much scratch memory they need, and once to work.
template <typename Algorithm>
void WithScratch(const Algorithm& algorithm) {
  size_t size = 0;
  algorithm(nullptr, size);
  thrust::device_vector<char> scratch(size);
  algorithm(scratch.data().get(), size);
}

}  // namespace

int main() try {
  constexpr int kCount = 1 << 20;
  std::vector<unsigned> input(kCount);
  std::generate(input.begin(), input.end(), std::mt19937(1));
  std::vector<unsigned> sorted = input;
  std::vector<unsigned> sums(kCount);
  std::sort(sorted.begin(), sorted.end());
  std::partial_sum(input.begin(), input.end(), sums.begin());

  const Values in(input);
  Values out = in;
  thrust::sort(out.begin(), out.end());
  std::printf("thrust %s", Verdict(out, sorted));
  thrust::inclusive_scan(in.begin(), in.end(), out.begin());
  std::printf(" %s %s\n", Verdict(out, sums),
              thrust::reduce(in.begin(), in.end()) == sums.back() ? "right" : "wrong");

  const unsigned* from = in.data().get();
  unsigned* to = out.data().get();
  WithScratch(
      [=](void* p, size_t& size) { cub::DeviceRadixSort::SortKeys(p, size, from, to, kCount); });
  std::printf("cub %s", Verdict(out, sorted));
  WithScratch(
      [=](void* p, size_t& size) { cub::DeviceScan::InclusiveSum(p, size, from, to, kCount); });
  std::printf(" %s", Verdict(out, sums));
  WithScratch([=](void* p, size_t& size) { cub::DeviceReduce::Sum(p, size, from, to, kCount); });
  std::printf(" %s\n", out[0] == sums.back() ? "right" : "wrong");
  return cudaDeviceSynchronize();
} catch (const std::exception& exception) {
  std::puts(exception.what());
  return 1;
}
