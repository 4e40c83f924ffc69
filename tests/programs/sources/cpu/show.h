// These programs print what their kernels computed. tests/recordings has what they print on a GPU.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>

inline void Check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::printf("%s\n", cudaGetErrorName(error));
  std::exit(2);
}

// Zeros.
template <typename T>
T* Managed(size_t count) {
  T* memory = nullptr;
  Check(cudaMallocManaged(&memory, count * sizeof(T)));
  Check(cudaMemset(memory, 0, count * sizeof(T)));
  Check(cudaDeviceSynchronize());
  return memory;
}

// Prints the first value and a hash of all, and clears them.
template <typename T>
void Show(const char* name, T* values, size_t count) {
  Check(cudaGetLastError());
  Check(cudaDeviceSynchronize());
  uint64_t hash = 0;
  for (size_t i = 0; i < count * sizeof(T); ++i)
    hash = (hash + reinterpret_cast<const unsigned char*>(values)[i]) * 0x100000001B3;
  std::printf("%s: %.9g, %016lx\n", name, static_cast<double>(values[0]), hash);
  for (size_t i = 0; i < count; ++i) values[i] = 0;
}
