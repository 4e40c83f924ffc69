// Copies in, computes and copies out on three streams, which events keep in order.
#include "check.h"

__global__ void square(int* values) {
  int& value = values[blockIdx.x * blockDim.x + threadIdx.x];
  value *= value;
}

int main() {
  constexpr int kChunk = 4096;
  constexpr int kCount = 8 * kChunk;
  int* host = nullptr;
  int* device = nullptr;
  CHECK(cudaMallocHost(&host, kCount * sizeof(int)));
  CHECK(cudaMalloc(&device, kCount * sizeof(int)));
  for (int i = 0; i < kCount; ++i) host[i] = i;

  cudaStream_t upload = nullptr;
  cudaStream_t download = nullptr;
  cudaEvent_t ready = nullptr;
  CHECK(cudaStreamCreateWithFlags(&upload, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&download, cudaStreamNonBlocking));
  CHECK(cudaEventCreateWithFlags(&ready, cudaEventDisableTiming));
  for (int i = 0; i < kCount; i += kChunk) {
    constexpr size_t kBytes = kChunk * sizeof(int);
    CHECK(cudaMemcpyAsync(device + i, host + i, kBytes, cudaMemcpyHostToDevice, upload));
    CHECK(cudaEventRecord(ready, upload));
    CHECK(cudaStreamWaitEvent(nullptr, ready));  // The default stream computes.
    square<<<kChunk / 256, 256>>>(device + i);
    CHECK(cudaEventRecord(ready));
    CHECK(cudaStreamWaitEvent(download, ready));
    CHECK(cudaMemcpyAsync(host + i, device + i, kBytes, cudaMemcpyDeviceToHost, download));
  }
  CHECK(cudaGetLastError());
  CHECK(cudaStreamSynchronize(download));

  int wrong = 0;
  for (int i = 0; i < kCount; ++i) wrong += host[i] != i * i ? 1 : 0;
  CHECK(cudaEventDestroy(ready));
  CHECK(cudaStreamDestroy(upload));
  CHECK(cudaStreamDestroy(download));
  CHECK(cudaFree(device));
  CHECK(cudaFreeHost(host));
  return Verdict("streams", wrong, kCount);
}
