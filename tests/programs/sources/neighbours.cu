// Our kernels, cuBLAS and NCCL take turns on one stream. Each of those has a runtime of its own.
#include <cublas_v2.h>
#include <nccl.h>

#include <cstdio>

__global__ void add_slowly(float* value) {
  const float before = *value;
  __nanosleep(500000);  // Whatever overtook this would be overwritten.
  *value = before + 1;
}

int main() {
  float* values = nullptr;
  cudaStream_t stream = nullptr;
  cublasHandle_t blas = nullptr;
  ncclComm_t communicator = nullptr;
  const int device = 0;
  if (cudaMalloc(&values, 2 * sizeof(float)) != cudaSuccess ||
      cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) != cudaSuccess ||
      cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS ||
      ncclCommInitAll(&communicator, 1, &device) != ncclSuccess) {
    return 1;
  }
  cublasSetStream(blas, stream);
  cudaMemsetAsync(values, 0, 2 * sizeof(float), stream);
  const auto step = [&](int from) {  // x -> 2 (x + 1)
    const float two = 2;
    add_slowly<<<1, 1, 0, stream>>>(values + from);
    cublasSscal(blas, 1, &two, values + from, 1);
    ncclAllReduce(values + from, values + 1 - from, 1, ncclFloat, ncclSum, communicator, stream);
  };
  step(0);
  step(1);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  step(0);
  step(1);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&exec, graph);
  cudaGraphLaunch(exec, stream);

  float result = 0;
  cudaMemcpyAsync(&result, values, sizeof result, cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  std::printf("%g\n", result);
  cudaGraphExecDestroy(exec);
  cudaGraphDestroy(graph);
  ncclCommDestroy(communicator);
  cublasDestroy(blas);
  return cudaGetLastError();
}
