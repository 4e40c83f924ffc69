// The benchmark's kernels. workloads.cu includes them, and they are also a fat binary of their own,
// for the bare driver and for a program that registers a thousand.
extern "C" {

__global__ void empty(const float* /*in*/, float* /*out*/, int /*count*/, int /*step*/) {}

__global__ void multiply(unsigned* state, unsigned step) {
  state[blockIdx.x * blockDim.x + threadIdx.x] *= 2 * step + 1;
}

__global__ void add(unsigned* state, unsigned step) {
  state[blockIdx.x * blockDim.x + threadIdx.x] += step;
}

__global__ void scramble(unsigned* state, unsigned step) {
  unsigned& value = state[blockIdx.x * blockDim.x + threadIdx.x];
  value ^= value >> (step % 16 + 1);
}
}
