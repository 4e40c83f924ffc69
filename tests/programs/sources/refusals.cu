// Makes the mistakes that its arguments name, and prints the error of each.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

__global__ void hungry(volatile double* data) {
  double values[64];
#pragma unroll
  for (int i = 0; i < 64; ++i) values[i] = data[i];
#pragma unroll
  for (int i = 0; i < 64; ++i) data[i] = values[63 - i] * values[i];
}

__global__ void small() {}
__global__ void __launch_bounds__(64) bounded() {}

// It gives up after two seconds.
__global__ void wait_for(const volatile double* flag) {
  for (int i = 0; i < 2000 && *flag == 0; ++i) __nanosleep(1'000'000);
}
__global__ void release(double* flag) { *flag = 1; }

#ifdef SLOW_TO_COMPILE
__global__ void long_chain(float* data) {
  float x = data[0];
#pragma unroll
  for (int i = 0; i < 300; ++i) x = sinf(x + i) / (data[i & 15] + x);
  data[0] = x;
}
#endif

void Err(const char* name, double* data) {
  const auto is = [=](const char* some) { return std::strcmp(name, some) == 0; };
  cudaStream_t streams[2] = {};
  cudaEvent_t event = nullptr;
  cudaGraph_t graph = nullptr;
  char host[8192] = {};
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  if (is("registers")) hungry<<<1, 1024>>>(data);
  if (is("bounds")) bounded<<<1, 128>>>();
  if (is("shared")) small<<<1, 32, 65536>>>();
  if (is("grid")) small<<<dim3(1, 70000), 32>>>();
  if (is("cooperative"))
    cudaLaunchCooperativeKernel(reinterpret_cast<void*>(small), 100000, 1024, nullptr);
  if (is("copy")) cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
  if (is("memset")) cudaMemset(data, 0, 8192);
  if (is("free")) cudaFree(data + 1);
  if (float time = 0; is("event") && cudaEventCreate(&event) == cudaSuccess)
    cudaEventElapsedTime(&time, event, event);
  if (is("capture") &&
      cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal) == cudaSuccess) {
    cudaStreamSynchronize(streams[0]);
    cudaStreamEndCapture(streams[0], &graph);
  }
  if (is("fork") && fork() == 0) _exit(cudaMalloc(&data, 8));
  wait(nullptr);
  if (is("lazy")) {
    wait_for<<<1, 1, 0, streams[0]>>>(data);
    release<<<1, 1, 0, streams[1]>>>(data);
    cudaDeviceSynchronize();
  }
#ifdef SLOW_TO_COMPILE
  long_chain<<<1, 1>>>(reinterpret_cast<float*>(data));
#endif
  std::printf("%s %d\n", name, cudaGetLastError());
}

int main(int argc, char** argv) {
  double* data = nullptr;
  cudaMalloc(&data, 4096);
  cudaMemset(data, 0, 4096);
  cudaDeviceSynchronize();
  for (int i = 1; i < argc; ++i) Err(argv[i], data);
}
