// What the samples share: stopping at a CUDA error, and giving a verdict.
#pragma once
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call) Check((call), #call)

inline void Check(cudaError_t error, const char* call) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s failed: %s (%d)\n", call, cudaGetErrorString(error), error);
  std::exit(2);
}

// The exit status for a sample that found `wrong` of its `count` results wrong.
inline int Verdict(const char* sample, int wrong, int count) {
  std::printf("%s: %d of %d results are right\n", sample, count - wrong, count);
  return wrong == 0 ? 0 : 1;
}
