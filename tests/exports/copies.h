// The driver's descriptions of copies, as text that a test can compare.
#pragma once
#include <sstream>

#include "exports/spy.h"

namespace mycudart::test {

// The ends of the tests' copies. Nothing reads or writes them.
inline void* const kOnHost = reinterpret_cast<void*>(0xa000);
inline void* const kOnDevice = reinterpret_cast<void*>(0xd000);
inline auto* const kArray = reinterpret_cast<cudaArray_t>(0xaa00);
inline auto* const kOtherArray = reinterpret_cast<cudaArray_t>(0xbb00);

// Every array has rows of 16 elements of 4 bytes.
inline void DescribeArrays() {
  Stub("cuArray3DGetDescriptor", [](const Arguments& words) {
    *reinterpret_cast<CUDA_ARRAY3D_DESCRIPTOR*>(words[0]) = {16, 16, 16, CU_AD_FORMAT_FLOAT, 1, 0};
  });
}

// Such as "5x6 bytes from host a000+0,0 pitch 40 to array aa00+4,2". A box has a third number in
// each place, and the height of its slices.
template <typename Copy>
Expected IsCopy(const std::string& expected) {
  return PointsTo<Copy>([=](const Copy& c) {
    constexpr bool kBox = requires { c.Depth; };
    std::ostringstream text;
    const auto end = [&](CUmemorytype type, const void* host, CUdeviceptr device, CUarray array,
                         size_t x, size_t y, size_t pitch, size_t z = 0, size_t height = 0) {
      constexpr const char* kTypes[] = {"", "host", "device", "array", "unified"};
      text << kTypes[type] << " " << std::hex
           << (reinterpret_cast<Word>(host) | device | reinterpret_cast<Word>(array)) << std::dec
           << "+" << x << "," << y;
      if (kBox) text << "," << z;
      if (pitch != 0) text << " pitch " << pitch;
      if (height != 0) text << "x" << height;
    };
    text << c.WidthInBytes << "x" << c.Height;
    if constexpr (kBox) {
      text << "x" << c.Depth << " bytes from ";
      end(c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray, c.srcXInBytes, c.srcY, c.srcPitch,
          c.srcZ, c.srcHeight);
      text << " to ";
      end(c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray, c.dstXInBytes, c.dstY, c.dstPitch,
          c.dstZ, c.dstHeight);
    } else {
      text << " bytes from ";
      end(c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray, c.srcXInBytes, c.srcY, c.srcPitch);
      text << " to ";
      end(c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray, c.dstXInBytes, c.dstY, c.dstPitch);
    }
    EXPECT_EQ(text.str(), expected);
  });
}

// A box from the host into an array. Its x and width count elements.
inline cudaMemcpy3DParms BoxCopy() {
  DescribeArrays();
  return {nullptr,   {1, 2, 3}, {kOnHost, 80, 0, 9}, kArray,
          {4, 5, 6}, {},        {7, 8, 2},           cudaMemcpyHostToDevice};
}

inline Expected IsBoxCopy() {
  return IsCopy<CUDA_MEMCPY3D>("28x8x2 bytes from host a000+4,2,3 pitch 80x9 to array aa00+16,5,6");
}

}  // namespace mycudart::test
