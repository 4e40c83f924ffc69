// Copies and memsets.
#include "exports/copies.h"

namespace mycudart::test {
namespace {

constexpr auto kUp = cudaMemcpyHostToDevice;
constexpr auto kDown = cudaMemcpyDeviceToHost;
constexpr auto kAcross = cudaMemcpyDeviceToDevice;
constexpr size_t kCount = 24;

Expected IsPlane(const std::string& text) { return IsCopy<CUDA_MEMCPY2D>(text); }

TEST(Exports, CopiesOfBytesGoByTheirKind) {
  CALLS(cudaMemcpy, (kOnDevice, kOnHost, kCount, kUp), cuMemcpyHtoD, kOnDevice, kOnHost, kCount);
  CALLS(cudaMemcpy, (kOnHost, kOnDevice, kCount, kDown), cuMemcpyDtoH, kOnHost, kOnDevice, kCount);
  CALLS(cudaMemcpy, (kOnHost, kOnDevice, kCount, kAcross), cuMemcpyDtoD, kOnHost, kOnDevice,
        kCount);
  CALLS(cudaMemcpy, (kOnHost, kOnDevice, kCount, cudaMemcpyDefault), cuMemcpy, kOnHost, kOnDevice,
        kCount);
  CALLS(cudaMemcpyAsync, (kOnDevice, kOnHost, kCount, kUp, stream), cuMemcpyHtoDAsync, kOnDevice,
        kOnHost, kCount, kStream);
  CALLS(cudaMemcpyAsync, (kOnHost, kOnDevice, kCount, kDown, stream), cuMemcpyDtoHAsync, kOnHost,
        kOnDevice, kCount, kStream);
  CALLS(cudaMemcpyAsync, (kOnHost, kOnDevice, kCount, kAcross, stream), cuMemcpyDtoDAsync, kOnHost,
        kOnDevice, kCount, kStream);
  CALLS(cudaMemcpyAsync, (kOnHost, kOnDevice, kCount, cudaMemcpyDefault, stream), cuMemcpyAsync,
        kOnHost, kOnDevice, kCount, kStream);
  const Expected on_host =
      IsPlane("24x1 bytes from host a000+0,0 pitch 24 to host d000+0,0 pitch 24");
  CALLS(cudaMemcpy, (kOnDevice, kOnHost, kCount, cudaMemcpyHostToHost), cuMemcpy2DUnaligned,
        on_host);
  CALLS(cudaMemcpyAsync, (kOnDevice, kOnHost, kCount, cudaMemcpyHostToHost, stream),
        cuMemcpy2DAsync, on_host, kStream);
}

TEST(Exports, Symbols) {
  const void* symbol = TheMachine().binary["counter"];
  const char* inside = TheMachine().counter + 1;
  constexpr size_t kTwo = 2;
  CALLS(cudaMemcpyToSymbol, (symbol, kOnHost, 2, 1, kUp), cuMemcpyHtoD, inside, kOnHost, kTwo);
  CALLS(cudaMemcpyFromSymbol, (kOnHost, symbol, 2, 1, kDown), cuMemcpyDtoH, kOnHost, inside, kTwo);
  CALLS(cudaMemcpyToSymbolAsync, (symbol, kOnHost, 2, 1, kUp, stream), cuMemcpyHtoDAsync, inside,
        kOnHost, kTwo, kStream);
  CALLS(cudaMemcpyFromSymbolAsync, (kOnHost, symbol, 2, 1, kDown, stream), cuMemcpyDtoHAsync,
        kOnHost, inside, kTwo, kStream);
  void* address = nullptr;
  size_t size = 0;
  CALLS(cudaGetSymbolAddress, (&address, symbol), cuLibraryGetGlobal, Returns(kOnDevice),
        Returns(kCount));
  CALLS(cudaGetSymbolSize, (&size, symbol), cuLibraryGetGlobal, Returns(kOnDevice),
        Returns(kCount));
  EXPECT_EQ(std::pair(address, size), std::pair(kOnDevice, kCount));
}

TEST(Exports, CopiesOfRows) {
  const Expected pitched =
      IsPlane("5x6 bytes from host a000+0,0 pitch 40 to device d000+0,0 pitch 30");
  CALLS(cudaMemcpy2D, (kOnDevice, 30, kOnHost, 40, 5, 6, kUp), cuMemcpy2DUnaligned, pitched);
  CALLS(cudaMemcpy2DAsync, (kOnDevice, 30, kOnHost, 40, 5, 6, kUp, stream), cuMemcpy2DAsync,
        pitched, kStream);
  const Expected in = IsPlane("5x6 bytes from host a000+0,0 pitch 40 to array aa00+4,2");
  CALLS(cudaMemcpy2DToArray, (kArray, 4, 2, kOnHost, 40, 5, 6, kUp), cuMemcpy2DUnaligned, in);
  CALLS(cudaMemcpy2DToArrayAsync, (kArray, 4, 2, kOnHost, 40, 5, 6, kUp, stream), cuMemcpy2DAsync,
        in, kStream);
  const Expected out = IsPlane("5x6 bytes from array aa00+4,2 to host a000+0,0 pitch 40");
  CALLS(cudaMemcpy2DFromArray, (kOnHost, 40, kArray, 4, 2, 5, 6, kDown), cuMemcpy2DUnaligned, out);
  CALLS(cudaMemcpy2DFromArrayAsync, (kOnHost, 40, kArray, 4, 2, 5, 6, kDown, stream),
        cuMemcpy2DAsync, out, kStream);
  CALLS(cudaMemcpy2DArrayToArray, (kArray, 4, 2, kOtherArray, 8, 3, 5, 6, kAcross),
        cuMemcpy2DUnaligned, IsPlane("5x6 bytes from array bb00+8,3 to array aa00+4,2"));
}

TEST(Exports, CopiesThatTakeAnArrayAsOneRunOfBytes) {
  DescribeArrays();
  const Expected in = IsPlane("64x2 bytes from host a000+0,0 pitch 64 to array aa00+0,3");
  CALLS(cudaMemcpyToArray, (kArray, 0, 3, kOnHost, 128, kUp), cuMemcpy2DUnaligned, in);
  CALLS(cudaMemcpyToArrayAsync, (kArray, 0, 3, kOnHost, 128, kUp, stream), cuMemcpy2DAsync, in,
        kStream);
  const Expected out = IsPlane("8x1 bytes from array aa00+4,3 to host a000+0,0 pitch 8");
  CALLS(cudaMemcpyFromArray, (kOnHost, kArray, 4, 3, 8, kDown), cuMemcpy2DUnaligned, out);
  CALLS(cudaMemcpyFromArrayAsync, (kOnHost, kArray, 4, 3, 8, kDown, stream), cuMemcpy2DAsync, out,
        kStream);
  CALLS(cudaMemcpyArrayToArray, (kArray, 4, 2, kOtherArray, 8, 3, 12, kAcross), cuMemcpy2DUnaligned,
        IsPlane("12x1 bytes from array bb00+8,3 to array aa00+4,2"));
}

TEST(Exports, CopiesOfBoxes) {
  const cudaMemcpy3DParms box = BoxCopy();
  CALLS(cudaMemcpy3D, (&box), cuMemcpy3D, IsBoxCopy());
  CALLS(cudaMemcpy3DAsync, (&box, stream), cuMemcpy3DAsync, IsBoxCopy(), kStream);
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track inside std::function.

TEST(Exports, CopiesBetweenDevices) {
  CUcontext own = TheMachine().context;
  CUcontext peer = TheMachine().peer;
  CALLS(cudaMemcpyPeer, (kOnHost, 1, kOnDevice, 0, kCount), cuMemcpyPeer, kOnHost, peer, kOnDevice,
        own, kCount);
  CALLS(cudaMemcpyPeerAsync, (kOnHost, 1, kOnDevice, 0, kCount, stream), cuMemcpyPeerAsync, kOnHost,
        peer, kOnDevice, own, kCount, kStream);
  const cudaMemcpy3DPeerParms box{nullptr,  {1, 2, 3}, {kOnDevice, 80, 0, 9}, 0,
                                  nullptr,  {4, 5, 6}, {kOnHost, 90, 0, 10},  1,
                                  {7, 8, 2}};
  Expected is_box;
  is_box.check = [&](Word word) {
    IsCopy<CUDA_MEMCPY3D_PEER>(
        "7x8x2 bytes from device d000+1,2,3 pitch 80x9 to device a000+4,5,6 pitch 90x10")
        .check(word);
    const auto& copy = *reinterpret_cast<const CUDA_MEMCPY3D_PEER*>(word);
    EXPECT_EQ(std::pair(copy.srcContext, copy.dstContext), std::pair(own, peer));
  };
  CALLS(cudaMemcpy3DPeer, (&box), cuMemcpy3DPeer, is_box);
  CALLS(cudaMemcpy3DPeerAsync, (&box, stream), cuMemcpy3DPeerAsync, is_box, kStream);
}

TEST(Exports, Memsets) {
  constexpr unsigned char kByte = 0x34;
  constexpr size_t kPitch = 32;
  constexpr size_t kRows = 6;
  CALLS(cudaMemset, (kOnDevice, 0x1234, kCount), cuMemsetD8, kOnDevice, kByte, kCount);
  CALLS(cudaMemsetAsync, (kOnDevice, kByte, kCount, stream), cuMemsetD8Async, kOnDevice, kByte,
        kCount, kStream);
  CALLS(cudaMemset2D, (kOnDevice, kPitch, kByte, kCount, kRows), cuMemsetD2D8, kOnDevice, kPitch,
        kByte, kCount, kRows);
  CALLS(cudaMemset2DAsync, (kOnDevice, kPitch, kByte, kCount, kRows, stream), cuMemsetD2D8Async,
        kOnDevice, kPitch, kByte, kCount, kRows, kStream);
  const cudaPitchedPtr box{kOnDevice, kPitch, 0, 2};
  CALLS(cudaMemset3D, (box, kByte, {kCount, 2, 3}), cuMemsetD2D8, kOnDevice, kPitch, kByte, kCount,
        kRows);
  CALLS(cudaMemset3DAsync, (box, kByte, {kCount, 2, 3}, stream), cuMemsetD2D8Async, kOnDevice,
        kPitch, kByte, kCount, kRows, kStream);
}

}  // namespace
}  // namespace mycudart::test
