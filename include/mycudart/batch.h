// Batching of one stream's launches, in a program that is not under `mycudart run --fast`.
//
//   {
//     const mycudart::BatchScope batch(stream);
//     for (int step = 0; step < steps; ++step) advance<<<grid, block, 0, stream>>>(state, step);
//   }
//   cublasSgemm(...);
//
// Within the scope, launches on that stream may be queued, and replayed as graphs. Unless the
// program is under `mycudart run`, you promise that until it ends, nothing that bypasses the
// runtime (cuBLAS, a driver call, a static cudart) uses the stream, depends on its work, or changes
// the context or its kernels. Calls of the runtime itself are always safe.
#pragma once
#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

// Scopes may nest. Ending one submits what is held; ending one that was not begun gives
// cudaErrorIllegalState. On NVIDIA's runtime, these two functions are null.
__attribute__((weak)) cudaError_t mycudartBatchBegin(cudaStream_t stream);
__attribute__((weak)) cudaError_t mycudartBatchEnd(cudaStream_t stream);

#ifdef __cplusplus
}

namespace mycudart {

// Does nothing on NVIDIA's runtime. An error is left for cudaGetLastError, as a launch's is.
class BatchScope {
 public:
  explicit BatchScope(cudaStream_t stream)
      : stream_(stream),
        begun_(mycudartBatchBegin != nullptr && mycudartBatchBegin(stream) == cudaSuccess) {}
  BatchScope(const BatchScope&) = delete;
  BatchScope& operator=(const BatchScope&) = delete;
  ~BatchScope() {
    if (begun_) mycudartBatchEnd(stream_);
  }

 private:
  cudaStream_t stream_;
  bool begun_;
};

}  // namespace mycudart
#endif
