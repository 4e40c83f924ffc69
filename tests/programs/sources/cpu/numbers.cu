// Matrix fragments, the mathematical library and fused expressions.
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
  double* mine = &out[size_t{8} * threadIdx.x];
  mine[0] = sinf(x);
  mine[1] = cosf(x * 1e6F);
  mine[2] = logf(fabsf(x));
  mine[3] = sin(double{x} * 1e9);
  mine[4] = exp(x / 50.0);
  mine[5] = fmodf(x, 3.3F);
  mine[6] = x * 0.1F - x / 3;
  mine[7] = __half2float(__hfma(__float2half(x), __float2half(0.3F), __float2half(1)));
}

// What ptxas fuses in code as people write it. Each kernel's operands are near 1, and inexact.
template <typename Expression>
__global__ void Evaluate(const float* in, float* out, Expression expression) {
  const float* x = in + threadIdx.x;
  out[threadIdx.x] = expression(x[0], x[1], x[2], x[3]);
}

#define SHOW_EXPRESSION(...)                                                        \
  Evaluate<<<1, 256>>>(in, out, [] __device__(float a, float b, float c, float d) { \
    static_cast<void>(d);                                                           \
    return __VA_ARGS__;                                                             \
  });                                                                               \
  Show(#__VA_ARGS__, out, 256)

void ShowExpressions(float* out) {
  float* in = Managed<float>(260);
  for (unsigned i = 0; i < 260; ++i) in[i] = 1 + static_cast<float>(i * 2654435761U >> 9) / 0x1p23F;
  SHOW_EXPRESSION(a * b - c);
  SHOW_EXPRESSION(c - a * b);
  SHOW_EXPRESSION(-(a * b) - c);
  SHOW_EXPRESSION(a * b - c * d);
  SHOW_EXPRESSION(a * b + c * d - a * d);
  SHOW_EXPRESSION((a * b - c) * (a * b - d));
  SHOW_EXPRESSION((a * b - c) / (a * b));
  SHOW_EXPRESSION(a * (1 - c) + b * c);
  SHOW_EXPRESSION(a * b * c - d);
  SHOW_EXPRESSION(a * a - b * b - c * c);
  SHOW_EXPRESSION(fabsf(a * b) - c);
  SHOW_EXPRESSION(fabsf(a * b - c));
  SHOW_EXPRESSION(a > b ? a * b - c : d);
  SHOW_EXPRESSION(a * b - (a > b ? c : d));
  SHOW_EXPRESSION(a * 3 - c / b);
  SHOW_EXPRESSION(a * 2 - b * c);
  SHOW_EXPRESSION(a * 0.5F - b * c);
  SHOW_EXPRESSION(sqrtf(a * b - c * 0.3F) - d * d);
  SHOW_EXPRESSION(static_cast<float>((double{a} * 1.1 * b - c * 0.7) * 0x1p40 -
                                     floor((double{a} * 1.1 * b - c * 0.7) * 0x1p40)));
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
  ShowExpressions(out);
}
