// Textures, surfaces, matrix fragments and the mathematical library.
#include <cuda_fp16.h>
#include <mma.h>

#include "show.h"

namespace wmma = nvcuda::wmma;

template <int kM, int kN, typename In, typename Out, typename LayoutOfB>
__global__ void Multiply(float* out) {
  __shared__ __align__(32) In a[32 * 32], b[32 * 32];
  __shared__ __align__(32) Out c[32 * 32];
  for (unsigned i = threadIdx.x; i < 32 * 32; i += 32) {
    a[i] = static_cast<In>(static_cast<int>(i * 7 % 5) - 2);
    b[i] = static_cast<In>(static_cast<int>(i * i % 7) - 3);
    c[i] = static_cast<Out>(static_cast<int>(i % 11));
  }
  __syncwarp();
  wmma::fragment<wmma::matrix_a, kM, kN, 16, In, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, kM, kN, 16, In, LayoutOfB> right;
  wmma::fragment<wmma::accumulator, kM, kN, 16, Out> sum;
  wmma::load_matrix_sync(left, a, 32);
  wmma::load_matrix_sync(right, b, 32);
  wmma::load_matrix_sync(sum, c, 32, wmma::mem_col_major);
  wmma::mma_sync(sum, left, right, sum);
  __syncwarp();
  wmma::store_matrix_sync(c, sum, 32, wmma::mem_row_major);
  __syncwarp();
  for (unsigned i = threadIdx.x; i < 32 * 32; i += 32) out[i] = static_cast<float>(c[i]);
}

// Those whose every step is exact, and so the same to the bit.
__global__ void Mathematics(double* out) {
  const float x = static_cast<float>(threadIdx.x) * 37.7F - 900;
  double* mine = out + 8 * threadIdx.x;
  mine[0] = sinf(x);
  mine[1] = cosf(x * 1e6F);
  mine[2] = logf(fabsf(x));
  mine[3] = sin(double{x} * 1e9);
  mine[4] = exp(x / 50.0);
  mine[5] = fmodf(x, 3.3F);
  mine[6] = x * 0.1F - x / 3;
  mine[7] = __half2float(__hfma(__float2half(x), __float2half(0.3F), __float2half(1)));
}

__global__ void Paint(cudaSurfaceObject_t surface) {
  const int x = static_cast<int>(threadIdx.x), y = static_cast<int>(threadIdx.y);
  surf2Dwrite(static_cast<float>(x * x + 64 * y), surface, 4 * x, y, cudaBoundaryModeZero);
}

__global__ void ReadSurface(cudaSurfaceObject_t surface, float* out) {
  const int x = static_cast<int>(threadIdx.x) - 4;
  out[threadIdx.x] = surf2Dread<float>(surface, 4 * x, x / 2, cudaBoundaryModeClamp) +
                     surf2Dread<float>(surface, 4 * x, 1, cudaBoundaryModeZero);
}

__global__ void Sample(cudaTextureObject_t texture, float scale, float* out) {
  const float x = (static_cast<float>(threadIdx.x) - 20) / 4 * scale;
  const float y = (static_cast<float>(blockIdx.x) - 3) * 1.25F * scale;
  out[blockIdx.x * 64 + threadIdx.x] = tex2D<float>(texture, x, y);
}

__global__ void Gather(cudaTextureObject_t texture, float* out) {
  reinterpret_cast<float4*>(out)[threadIdx.x] =
      tex2Dgather<float4>(texture, static_cast<float>(threadIdx.x) / 4, 2.75F);
}

void ShowTextures(float* out) {
  cudaResourceDesc resource{};
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
  Check(cudaMallocArray(&resource.res.array.array, &channels, 8, 8, cudaArraySurfaceLoadStore));
  cudaSurfaceObject_t surface = 0;
  Check(cudaCreateSurfaceObject(&surface, &resource));
  Paint<<<1, dim3(10, 10)>>>(surface);
  ReadSurface<<<1, 32>>>(surface, out);
  Show("surface", out, 32);
  for (int modes = 0; modes < 16; ++modes) {
    cudaTextureDesc sampler{};
    sampler.addressMode[0] = sampler.addressMode[1] = static_cast<cudaTextureAddressMode>(modes % 4);
    sampler.filterMode = static_cast<cudaTextureFilterMode>(modes / 4 % 2);
    sampler.normalizedCoords = modes / 8;
    sampler.borderColor[0] = -16;
    cudaTextureObject_t texture = 0;
    Check(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    Sample<<<16, 64>>>(texture, sampler.normalizedCoords != 0 ? 0.125F : 1, out);
    std::printf("modes %d, ", modes);
    Show("texture", out, 1024);
    if (modes != 1) continue;
    Gather<<<1, 32>>>(texture, out);
    Show("gather", out, 128);
  }
}

int main() {
  float* out = Managed<float>(1024);
  Multiply<16, 16, half, float, wmma::col_major><<<1, 32>>>(out);
  Show("wmma 16x16 f16 f32", out, 1024);
  Multiply<32, 8, half, half, wmma::row_major><<<1, 32>>>(out);
  Show("wmma 32x8 f16 f16", out, 1024);
  Multiply<8, 32, signed char, int, wmma::col_major><<<1, 32>>>(out);
  Show("wmma 8x32 s8 s32", out, 1024);
  double* wide = Managed<double>(512);
  Mathematics<<<1, 64>>>(wide);
  Show("mathematics", wide, 512);
  ShowTextures(out);
}
