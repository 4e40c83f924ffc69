// Accesses whose sectors, bank conflicts and active lanes are known from the textbooks.
#include <string>

constexpr int kThreads = 256;

template <typename T>
__global__ void Strided(const T* in, T* out, int stride, int offset) {
  out[threadIdx.x] = in[threadIdx.x * stride + offset];
}

template <typename T>
__global__ void SharedStrided(T* out, int stride) {
  __shared__ T row[32 * 33];
  row[threadIdx.x * stride] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = row[(threadIdx.x ^ 1) * stride];
}

// The first three reductions of NVIDIA's well-known talk.
template <int kVersion>
__global__ void Reduce(float* values) {
  __shared__ float sums[kThreads];
  const unsigned i = threadIdx.x;
  sums[i] = values[i];
  __syncthreads();
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    const unsigned half = blockDim.x / 2 / step, spread = 2 * step * i;
    if (kVersion == 1 && i % (2 * step) == 0) sums[i] += sums[i + step];
    if (kVersion == 2 && spread < blockDim.x) sums[spread] += sums[spread + step];
    if (kVersion == 3 && i < half) sums[i] += sums[i + half];
    __syncthreads();
  }
  if (i == 0) values[0] = sums[0];
}

int main(int /*count*/, char** words) {
  const int stride = std::stoi(words[1]), offset = std::stoi(words[2]);
  float *in = nullptr, *out = nullptr;
  cudaMalloc(&in, 1 << 20);
  cudaMalloc(&out, 1 << 20);
  for (int i = 0; i < 2; ++i) Strided<<<1, 64>>>(in, out, stride, offset);
  Strided<<<1, 64>>>(reinterpret_cast<float4*>(in), reinterpret_cast<float4*>(out), stride, offset);
  SharedStrided<<<1, 32>>>(out, stride);
  SharedStrided<<<1, 32>>>(reinterpret_cast<double*>(out), stride);
  Reduce<1><<<1, kThreads>>>(out);
  Reduce<2><<<1, kThreads>>>(out);
  Reduce<3><<<1, kThreads>>>(out);
  return cudaDeviceSynchronize();
}
