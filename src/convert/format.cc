#include "convert/format.h"

#include <algorithm>
#include <array>

namespace mycudart {
namespace {

struct Row {
  cudaChannelFormatKind kind;
  CUarray_format format;
  int bits;
  unsigned channels;       // 0 if the format takes 1, 2 or 4.
  size_t block_bytes = 0;  // If it is compressed.
};

constexpr Row kRows[] = {
    {cudaChannelFormatKindUnsigned, CU_AD_FORMAT_UNSIGNED_INT8, 8, 0},
    {cudaChannelFormatKindUnsigned, CU_AD_FORMAT_UNSIGNED_INT16, 16, 0},
    {cudaChannelFormatKindUnsigned, CU_AD_FORMAT_UNSIGNED_INT32, 32, 0},
    {cudaChannelFormatKindSigned, CU_AD_FORMAT_SIGNED_INT8, 8, 0},
    {cudaChannelFormatKindSigned, CU_AD_FORMAT_SIGNED_INT16, 16, 0},
    {cudaChannelFormatKindSigned, CU_AD_FORMAT_SIGNED_INT32, 32, 0},
    {cudaChannelFormatKindFloat, CU_AD_FORMAT_HALF, 16, 0},
    {cudaChannelFormatKindFloat, CU_AD_FORMAT_FLOAT, 32, 0},
    {cudaChannelFormatKindNV12, CU_AD_FORMAT_NV12, 8, 3},
    {cudaChannelFormatKindUnsignedNormalized8X1, CU_AD_FORMAT_UNORM_INT8X1, 8, 1},
    {cudaChannelFormatKindUnsignedNormalized8X2, CU_AD_FORMAT_UNORM_INT8X2, 8, 2},
    {cudaChannelFormatKindUnsignedNormalized8X4, CU_AD_FORMAT_UNORM_INT8X4, 8, 4},
    {cudaChannelFormatKindUnsignedNormalized16X1, CU_AD_FORMAT_UNORM_INT16X1, 16, 1},
    {cudaChannelFormatKindUnsignedNormalized16X2, CU_AD_FORMAT_UNORM_INT16X2, 16, 2},
    {cudaChannelFormatKindUnsignedNormalized16X4, CU_AD_FORMAT_UNORM_INT16X4, 16, 4},
    {cudaChannelFormatKindSignedNormalized8X1, CU_AD_FORMAT_SNORM_INT8X1, 8, 1},
    {cudaChannelFormatKindSignedNormalized8X2, CU_AD_FORMAT_SNORM_INT8X2, 8, 2},
    {cudaChannelFormatKindSignedNormalized8X4, CU_AD_FORMAT_SNORM_INT8X4, 8, 4},
    {cudaChannelFormatKindSignedNormalized16X1, CU_AD_FORMAT_SNORM_INT16X1, 16, 1},
    {cudaChannelFormatKindSignedNormalized16X2, CU_AD_FORMAT_SNORM_INT16X2, 16, 2},
    {cudaChannelFormatKindSignedNormalized16X4, CU_AD_FORMAT_SNORM_INT16X4, 16, 4},
    {cudaChannelFormatKindUnsignedBlockCompressed1, CU_AD_FORMAT_BC1_UNORM, 8, 4, 8},
    {cudaChannelFormatKindUnsignedBlockCompressed1SRGB, CU_AD_FORMAT_BC1_UNORM_SRGB, 8, 4, 8},
    {cudaChannelFormatKindUnsignedBlockCompressed2, CU_AD_FORMAT_BC2_UNORM, 8, 4, 16},
    {cudaChannelFormatKindUnsignedBlockCompressed2SRGB, CU_AD_FORMAT_BC2_UNORM_SRGB, 8, 4, 16},
    {cudaChannelFormatKindUnsignedBlockCompressed3, CU_AD_FORMAT_BC3_UNORM, 8, 4, 16},
    {cudaChannelFormatKindUnsignedBlockCompressed3SRGB, CU_AD_FORMAT_BC3_UNORM_SRGB, 8, 4, 16},
    {cudaChannelFormatKindUnsignedBlockCompressed4, CU_AD_FORMAT_BC4_UNORM, 8, 1, 8},
    {cudaChannelFormatKindSignedBlockCompressed4, CU_AD_FORMAT_BC4_SNORM, 8, 1, 8},
    {cudaChannelFormatKindUnsignedBlockCompressed5, CU_AD_FORMAT_BC5_UNORM, 8, 2, 16},
    {cudaChannelFormatKindSignedBlockCompressed5, CU_AD_FORMAT_BC5_SNORM, 8, 2, 16},
    {cudaChannelFormatKindUnsignedBlockCompressed6H, CU_AD_FORMAT_BC6H_UF16, 16, 3, 16},
    {cudaChannelFormatKindSignedBlockCompressed6H, CU_AD_FORMAT_BC6H_SF16, 16, 3, 16},
    {cudaChannelFormatKindUnsignedBlockCompressed7, CU_AD_FORMAT_BC7_UNORM, 8, 4, 16},
    {cudaChannelFormatKindUnsignedBlockCompressed7SRGB, CU_AD_FORMAT_BC7_UNORM_SRGB, 8, 4, 16},
    {cudaChannelFormatKindUnsignedNormalized1010102, CU_AD_FORMAT_UNORM_INT_101010_2, 10, 4},
#if CUDA_VERSION >= 13030
    {cudaChannelFormatKindUnsigned8Packed422, CU_AD_FORMAT_UINT8_PACKED_422, 8, 4},
    {cudaChannelFormatKindUnsigned8Packed444, CU_AD_FORMAT_UINT8_PACKED_444, 8, 4},
    {cudaChannelFormatKindUnsigned8SemiPlanar420, CU_AD_FORMAT_UINT8_SEMIPLANAR_420, 8, 3},
    {cudaChannelFormatKindUnsigned16SemiPlanar420, CU_AD_FORMAT_UINT16_SEMIPLANAR_420, 16, 3},
    {cudaChannelFormatKindUnsigned8SemiPlanar422, CU_AD_FORMAT_UINT8_SEMIPLANAR_422, 8, 3},
    {cudaChannelFormatKindUnsigned16SemiPlanar422, CU_AD_FORMAT_UINT16_SEMIPLANAR_422, 16, 3},
    {cudaChannelFormatKindUnsigned8SemiPlanar444, CU_AD_FORMAT_UINT8_SEMIPLANAR_444, 8, 3},
    {cudaChannelFormatKindUnsigned16SemiPlanar444, CU_AD_FORMAT_UINT16_SEMIPLANAR_444, 16, 3},
    {cudaChannelFormatKindUnsigned8Planar420, CU_AD_FORMAT_UINT8_PLANAR_420, 8, 3},
    {cudaChannelFormatKindUnsigned16Planar420, CU_AD_FORMAT_UINT16_PLANAR_420, 16, 3},
    {cudaChannelFormatKindUnsigned8Planar422, CU_AD_FORMAT_UINT8_PLANAR_422, 8, 3},
    {cudaChannelFormatKindUnsigned16Planar422, CU_AD_FORMAT_UINT16_PLANAR_422, 16, 3},
    {cudaChannelFormatKindUnsigned8Planar444, CU_AD_FORMAT_UINT8_PLANAR_444, 8, 3},
    {cudaChannelFormatKindUnsigned16Planar444, CU_AD_FORMAT_UINT16_PLANAR_444, 16, 3},
#endif
};

const Row* RowOf(CUarray_format format) {
  const Row* row = std::ranges::find(kRows, format, &Row::format);
  return row != std::end(kRows) ? row : nullptr;
}

std::array<int, 4> Layout(const Row& row, unsigned channels) {
  if (row.format == CU_AD_FORMAT_UNORM_INT_101010_2) return {10, 10, 10, 2};
  std::array<int, 4> bits{};
  std::fill_n(bits.begin(), std::min(channels, 4U), row.bits);
  return bits;
}

bool Takes(const Row& row, unsigned channels) {
  return row.channels != 0 ? channels == row.channels
                           : channels == 1 || channels == 2 || channels == 4;
}

}  // namespace

Status ToDriver(const cudaChannelFormatDesc& description, Format* format) {
  const std::array bits = {description.x, description.y, description.z, description.w};
  const auto channels = static_cast<unsigned>(bits.size() - std::ranges::count(bits, 0));
  for (const Row& row : kRows) {
    if (row.kind == description.f && Takes(row, channels) && bits == Layout(row, channels)) {
      *format = {row.format, channels};
      return cudaSuccess;
    }
  }
  return cudaErrorInvalidChannelDescriptor;
}

Status FromDriver(Format format, cudaChannelFormatDesc* description) {
  const Row* row = RowOf(format.format);
  if (row == nullptr) return cudaErrorInvalidChannelDescriptor;
  const auto [x, y, z, w] = Layout(*row, format.channels);
  *description = {x, y, z, w, row->kind};
  return cudaSuccess;
}

Values ValuesOf(CUarray_format format) {
  const Row* row = RowOf(format);
  if (format == CU_AD_FORMAT_BC6H_UF16 || format == CU_AD_FORMAT_BC6H_SF16 ||
      format == CU_AD_FORMAT_UNORM_INT_101010_2)
    return Values::kFloats;
  if (row == nullptr || row->channels != 0) return Values::kNormalised;
  if (row->kind == cudaChannelFormatKindFloat) return Values::kFloats;
  return row->bits == 32 ? Values::kLargeIntegers : Values::kSmallIntegers;
}

Status GetTexel(Format format, Texel* texel) {
  const Row* row = RowOf(format.format);
  if (row == nullptr) return cudaErrorInvalidChannelDescriptor;
  const auto [x, y, z, w] = Layout(*row, format.channels);
  *texel = row->block_bytes != 0 ? Texel{row->block_bytes, 4}
                                 : Texel{static_cast<size_t>(x + y + z + w) / 8, 1};
  return texel->bytes != 0 ? cudaSuccess : cudaErrorInvalidChannelDescriptor;
}

}  // namespace mycudart
