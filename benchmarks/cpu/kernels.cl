// Six kernels, written once for CUDA and for OpenCL. Each takes two inputs, an output and a size.
#ifdef __CUDACC__
#define KERNEL extern "C" __global__
#define GLOBAL
#define SHARED __shared__
#define THREAD(axis) (int)((axis) == 0 ? threadIdx.x : threadIdx.y)
#define BLOCK(axis) (int)((axis) == 0 ? blockIdx.x : blockIdx.y)
#define SYNC() __syncthreads()
#define ADD atomicAdd
#define RSQRT rsqrtf
#else
#define KERNEL __kernel
#define GLOBAL __global
#define SHARED __local
#define THREAD(axis) (int)get_local_id(axis)
#define BLOCK(axis) (int)get_group_id(axis)
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#define ADD atomic_add
#define RSQRT rsqrt
#endif

#define PARAMETERS GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *out, int n

KERNEL void vector_add(PARAMETERS) {
  const int i = BLOCK(0) * 256 + THREAD(0);
  if (i < n) out[i] = a[i] + b[i];
}

KERNEL void tiled_product(PARAMETERS) {
  SHARED float left[16][16], right[16][16];
  const int x = THREAD(0), y = THREAD(1), column = BLOCK(0) * 16 + x, row = BLOCK(1) * 16 + y;
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    SYNC();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    SYNC();
  }
  out[row * n + column] = sum;
}

KERNEL void stencil(PARAMETERS) {
  const int x = BLOCK(0) * 32 + THREAD(0), y = BLOCK(1) * 8 + THREAD(1), i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = 0.5F * a[i] + 0.125F * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

KERNEL void n_body(PARAMETERS) {
  const int i = BLOCK(0) * 64 + THREAD(0);
  const float x = a[3 * i], y = a[3 * i + 1], z = a[3 * i + 2];
  float fx = 0, fy = 0, fz = 0;
  for (int j = 0; j < n; ++j) {
    const float dx = a[3 * j] - x, dy = a[3 * j + 1] - y, dz = a[3 * j + 2] - z;
    const float inverse = RSQRT(dx * dx + dy * dy + dz * dz + 0.01F);
    const float pull = b[j] * inverse * inverse * inverse;
    fx += dx * pull, fy += dy * pull, fz += dz * pull;
  }
  out[i] = fx * fx + fy * fy + fz * fz;
}

KERNEL void reduction(PARAMETERS) {
  SHARED float sums[256];
  const int t = THREAD(0), i = BLOCK(0) * 512 + t;
  sums[t] = a[i] + a[i + 256];
  for (int step = 128; step > 0; step /= 2) {
    SYNC();
    if (t < step) sums[t] += sums[t + step];
  }
  if (t == 0) out[BLOCK(0)] = sums[0];
}

KERNEL void histogram(PARAMETERS) {
  SHARED int bins[256];
  const int t = THREAD(0);
  bins[t] = 0;
  SYNC();
  for (int i = t; i < 16384; i += 256) ADD(&bins[(int)(a[BLOCK(0) * 16384 + i] * 256)], 1);
  SYNC();
  out[BLOCK(0) * 256 + t] = (float)bins[t];
}
