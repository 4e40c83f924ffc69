// Each block of a cluster of two loads a tile with the tensor memory accelerator, and writes out
// the other block's tile, which it reads through distributed shared memory.
#include <cooperative_groups.h>
#include <cudaTypedefs.h>

#include <cstdio>
#include <cuda/ptx>

constexpr int kSide = 16;
constexpr int kTile = kSide * kSide;

__global__ void swap_tiles([[maybe_unused]] const __grid_constant__ CUtensorMap map,
                           [[maybe_unused]] int* out) {
#if __CUDA_ARCH__ >= 900
  namespace ptx = cuda::ptx;
  __shared__ alignas(128) int tile[kTile];
  __shared__ uint64_t barrier;
  const auto cluster = cooperative_groups::this_cluster();
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&barrier, 1);
    ptx::fence_proxy_async();
    const int corner[] = {0, static_cast<int>(blockIdx.x) * kSide};
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &barrier,
                                   sizeof tile);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &map, corner, &barrier);
    for (int i = 0; i < 1000000 && !ptx::mbarrier_try_wait_parity(&barrier, 0);) ++i;
  }
  cluster.sync();
  out[blockIdx.x * kTile + threadIdx.x] =
      cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[threadIdx.x];
  cluster.sync();
#endif
}

int main() {
  constexpr int kBlocks = 4;
  constexpr int kCount = kBlocks * kTile;
  int* in = nullptr;
  int* out = nullptr;
  void* encode = nullptr;
  if (cudaMallocManaged(&in, kCount * sizeof(int)) != cudaSuccess ||
      cudaMallocManaged(&out, kCount * sizeof(int)) != cudaSuccess ||
      cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, 0) !=
          cudaSuccess) {
    return 1;
  }
  for (int i = 0; i < kCount; ++i) in[i] = i;

  CUtensorMap map{};
  const cuuint64_t size[] = {kSide, kCount / kSide};
  const cuuint64_t stride[] = {kSide * sizeof(int)};
  const cuuint32_t box[] = {kSide, kSide};
  const cuuint32_t steps[] = {1, 1};
  reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, in, size, stride, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);

  cudaLaunchAttribute pairs{};
  pairs.id = cudaLaunchAttributeClusterDimension;
  pairs.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{kBlocks, kTile, 0, nullptr, &pairs, 1};
  if (cudaLaunchKernelEx(&config, swap_tiles, map, out) != cudaSuccess) return 2;
  const cudaError_t error = cudaDeviceSynchronize();
  int right = 0;
  for (int i = 0; error == cudaSuccess && i < kCount; ++i) right += out[i] == (i ^ kTile) ? 1 : 0;
  std::printf("%d of %d\n", right, kCount);
  return error;
}
