#include <cooperative_groups.h>

#include "kernels.h"

namespace mycudart::test {

__global__ void Store(int* out, int value) { *out = value; }

__global__ void Add(int* value, int amount) { atomicAdd(value, amount); }

__global__ void Fault() { *reinterpret_cast<volatile int*>(8) = 1; }

__global__ void ReportShape(unsigned* out) {
  unsigned shared = 0;  // NOLINT(misc-const-correctness): the asm writes it.
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared));
  const unsigned shape[] = {gridDim.x,  gridDim.y,  gridDim.z, blockDim.x,
                            blockDim.y, blockDim.z, shared};
  for (int i = 0; i < 7; ++i) out[i] = shape[i];
}

__global__ void ReportCluster([[maybe_unused]] unsigned* out) {
#if __CUDA_ARCH__ >= 900
  *out = cooperative_groups::this_cluster().num_blocks();
#endif
}

__global__ void MarkSm(int* marks) {
  unsigned sm = 0;  // NOLINT(misc-const-correctness): the asm writes it.
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  marks[sm] = 1;
}

__global__ void __launch_bounds__(64) Bounded() {}

__global__ void CountAcrossGrid(int* counter) {
  atomicAdd(counter, 1);
  cooperative_groups::this_grid().sync();
  if (blockIdx.x + threadIdx.x == 0) counter[1] = counter[0];
}

__global__ void AwaitRelease(volatile int* flag) {
  for (int i = 0; i < 50000 && *flag == 0; ++i) __nanosleep(100000);
}

__global__ void Configured(int* out) { *out = 1; }

__global__ void SumArguments(int* out, char small, Large large, double wide) {
  *out = small + large.bytes[0] + large.bytes[4999] + static_cast<int>(wide);
}

__global__ void Fetch(float* out, cudaTextureObject_t texture, float x, float y, float level) {
  *out = tex2DLod<float>(texture, x, y, level);
}

__global__ void FetchLinear(int* out, cudaTextureObject_t texture, int index) {
  *out = tex1Dfetch<int>(texture, index);
}

__global__ void WriteSurface(cudaSurfaceObject_t surface, int x, int y, float value) {
  surf2Dwrite(value, surface, x * static_cast<int>(sizeof value), y);
}

__global__ void CountDown(int* left, cudaGraphConditionalHandle more) {
  cudaGraphSetConditional(more, --*left > 0 ? 1 : 0);
}

void LaunchStore(int* out, int value, cudaStream_t stream) {
  Store<<<1, 1, 0, stream>>>(out, value);
}

namespace {

__global__ void StoreBlockSize(int* out) { *out = static_cast<int>(blockDim.x); }

// The inner launches happen while the outer one's configuration is pushed.
int* Nest(int* out, int depth) {
  if (depth > 0) StoreBlockSize<<<1, depth>>>(Nest(out, depth - 1));
  return out + depth;
}

}  // namespace

void LaunchNested(int* out, int depth) { Nest(out, depth); }

}  // namespace mycudart::test
