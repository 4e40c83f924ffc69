#include "contender.h"

namespace {

__global__ void empty(const float* /*in*/, float* /*out*/, int /*count*/, int /*step*/) {}

void Chevrons(cudaStream_t stream, int count) {
  for (int i = 0; i < count; ++i) empty<<<1, 32, 0, stream>>>(nullptr, nullptr, count, i);
}

void LaunchKernel(cudaStream_t stream, int count) {
  float* pointer = nullptr;
  for (int i = 0; i < count; ++i) {
    void* arguments[] = {static_cast<void*>(&pointer), static_cast<void*>(&pointer), &count, &i};
    cudaLaunchKernel(empty, 1, 32, arguments, 0, stream);
  }
}

cudaFunction_t Function() {
  cudaFunction_t function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(empty));
  return function;
}

}  // namespace

const Contender* GetContender() {
  static constexpr Contender kContender{Chevrons, LaunchKernel, Function, cudaGetLastError};
  return &kContender;
}
