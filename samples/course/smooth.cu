// A kernel with static and dynamic shared memory, and no host code. For labs 4 and 5.

// Each value becomes the mean of itself and its two neighbours. One block does them all.
extern "C" __global__ void smooth(float* values) {
  __shared__ float weights[3];
  extern __shared__ float row[];
  const unsigned i = threadIdx.x, count = blockDim.x;
  if (i < 3) weights[i] = 1.0F / 3;
  row[i] = values[i];
  __syncthreads();
  values[i] = weights[0] * row[(i + count - 1) % count] + weights[1] * row[i] +
              weights[2] * row[(i + 1) % count];
}
