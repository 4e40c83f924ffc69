// Copies of a run of bytes, memsets and symbols.
#include <sys/mman.h>

#include "conformance/conformance.h"

extern "C" {
cudaError_t cudaMemcpy_ptds(void*, const void*, size_t, cudaMemcpyKind);
cudaError_t cudaMemset_ptds(void*, int, size_t);
}

namespace mycudart::test {
namespace {

using Copies = OnGpu;
using Memsets = OnGpu;
using Symbols = OnGpu;

TEST_F(Copies, EveryKindMovesTheBytes) {
  const Stream stream;
  const std::function<cudaError_t(void*, const void*, size_t, cudaMemcpyKind)> forms[] = {
      cudaMemcpy, cudaMemcpy_ptds,
      [&](auto... arguments) { return cudaMemcpyAsync(arguments..., stream); }};
  for (const auto& copy : forms) {
    const std::vector<int> source = Iota(100);
    std::vector<int> host(100);
    std::vector<int> result(100);
    const Buffer a(100);
    const Buffer b(100);
    EXPECT_OK(copy(host.data(), source.data(), 400, cudaMemcpyHostToHost));
    EXPECT_OK(copy(a.get(), host.data(), 400, cudaMemcpyHostToDevice));
    EXPECT_OK(copy(b.get(), a.get(), 200, cudaMemcpyDeviceToDevice));
    EXPECT_OK(copy(b.get() + 50, a.get() + 50, 200, cudaMemcpyDefault));
    EXPECT_OK(copy(result.data(), b.get(), 400, cudaMemcpyDeviceToHost));
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_EQ(result, source);
  }
}

TEST_F(Copies, OnlyASideCalledDeviceMustNotBePageable) {
  const Buffer source(std::vector{5});
  const Buffer device;
  int host = 0;
  EXPECT_EQ(cudaMemcpy(&host, source.get(), 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(device.get(), &host, 4, cudaMemcpyDeviceToDevice), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemcpy(device.get(), source.get(), 4, cudaMemcpyHostToDevice));
  EXPECT_OK(cudaMemcpy(&host, device.get(), 4, cudaMemcpyHostToHost));
  EXPECT_EQ(host, 5);
}

TEST_F(Copies, BadOnesAreRefusedUnlessTheyAreEmpty) {
  const Buffer device;
  std::vector<char> host(8 << 20);
  EXPECT_EQ(cudaMemcpy(device.get(), host.data(), 4, Bad<cudaMemcpyKind>()),
            cudaErrorInvalidMemcpyDirection);
  EXPECT_EQ(cudaMemcpy(device.get(), host.data(), host.size(), cudaMemcpyHostToDevice),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(device.get(), nullptr, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(nullptr, host.data(), 4, cudaMemcpyHostToHost), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemcpy(nullptr, nullptr, 0, Bad<cudaMemcpyKind>()));
  EXPECT_OK(cudaMemcpyToSymbol(static_cast<const void*>(nullptr), nullptr, 0, 99));
}

TEST_F(Copies, HostToHostGoesPastTwoGibibytes) {
  constexpr size_t kSize = (size_t{2} << 30) + 4096;
  auto* memory = static_cast<char*>(mmap(nullptr, 2 * kSize, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  memory[kSize - 1] = 1;
  EXPECT_OK(cudaMemcpy(memory + kSize, memory, kSize, cudaMemcpyHostToHost));
  EXPECT_EQ(memory[2 * kSize - 1], 1);
  munmap(memory, 2 * kSize);
}

TEST_F(Copies, PerThreadTwinsDoNotWaitForOtherStreams) {
  const Buffer device;
  const Stream blocking(cudaStreamDefault);
  int value = 0;
  ASSERT_OK(cudaMemset(device.get(), 0, 4));  // Loads the driver's own kernel.
  const Blocked blocked(blocking);
  EXPECT_OK(cudaMemset_ptds(device.get(), 1, 4));
  EXPECT_OK(cudaMemcpy_ptds(&value, device.get(), 4, cudaMemcpyDeviceToHost));
  EXPECT_EQ(value, 0x01010101);
  EXPECT_EQ(cudaStreamQuery(blocking), cudaErrorNotReady);
}

TEST_F(Memsets, SetTheLowByteOverTheShapeAskedFor) {
  const Buffer<char> bytes(12);
  EXPECT_OK(cudaMemset(bytes.get() + 1, 0x101, 2));
  EXPECT_OK(cudaMemset2DAsync(bytes.get() + 4, 4, 2, 3, 2));
  EXPECT_THAT(bytes.Values(), ElementsAre(0, 1, 1, 0, 2, 2, 2, 0, 2, 2, 2, 0));
  EXPECT_OK(cudaMemset3D({bytes.get(), 2, 2, 3}, 3, {1, 2, 2}));
  EXPECT_THAT(bytes.Values(), ElementsAre(3, 1, 3, 0, 2, 2, 3, 0, 3, 2, 2, 0));
  EXPECT_OK(cudaMemset3DAsync({bytes.get(), 3, 3, 2}, 4, {2, 2, 2}));
  EXPECT_THAT(bytes.Values(), ElementsAre(4, 4, 3, 4, 4, 2, 4, 4, 3, 4, 4, 0));
}

TEST_F(Memsets, BadOnesAreRefusedUnlessTheyAreEmpty) {
  const Buffer<char> bytes(256);
  int host = 0;
  EXPECT_EQ(cudaMemset(&host, 0, 4), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset(bytes.get(), 0, 1 << 30), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset2D(bytes.get(), 2, 0, 3, 2), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset3D({bytes.get(), 2, 2, 2}, 0, {3, 2, 2}), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset3D({bytes.get(), 2, 2, 2}, 0, {2, 3, 2}), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset3D({bytes.get(), 2, 2, 2}, 0, {2, 3, 1}), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset3D({bytes.get(), 2, 0, 0}, 0, {2, 1, 1}), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemset3D({bytes.get(), 2, 0, 1}, 0, {3, 1, 1}));
  EXPECT_OK(cudaMemset2D(bytes.get(), 0, 0, 3, 1));
  EXPECT_OK(cudaMemset(nullptr, 0, 0));
  EXPECT_OK(cudaMemset2D(nullptr, 0, 0, 5, 0));
  EXPECT_OK(cudaMemset3D({}, 0, {5, 5, 0}));
}

TEST_F(Symbols, CopiesReachWhatKernelsSee) {
  const int ten = 10;
  const int two = 2;
  int read[2] = {};
  size_t size = 0;
  EXPECT_OK(cudaGetSymbolSize(&size, Table()));
  EXPECT_EQ(size, 16);
  EXPECT_OK(cudaMemcpyToSymbolAsync(Table(), &ten, 4, 4, cudaMemcpyDefault));
  EXPECT_EQ(ResultOf(SumTable), 18);
  EXPECT_OK(cudaMemcpyFromSymbol(read, Table(), 8, 4));
  EXPECT_THAT(read, ElementsAre(10, 3));
  EXPECT_OK(cudaMemcpyToSymbol(Table(), &two, 4, 4));

  int* address = nullptr;
  ASSERT_OK(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), Counter()));
  LaunchStore(address, 99);
  EXPECT_EQ(ResultOf(Increment), 100);
}

TEST_F(Symbols, TheSymbolIsCheckedThenTheRangeThenTheDirection) {
  int value = 0;
  const void* inside = static_cast<const char*>(Table()) + 4;
  EXPECT_EQ(cudaMemcpyToSymbol(inside, &value, 99, 0, cudaMemcpyHostToHost),
            cudaErrorInvalidSymbol);
  EXPECT_EQ(cudaMemcpyToSymbol(Func(Store), &value, 4), cudaErrorInvalidSymbol);
  EXPECT_EQ(cudaMemcpyToSymbol(Table(), &value, 4, 13, cudaMemcpyHostToHost),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpyToSymbol(Table(), &value, 4, SIZE_MAX - 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpyToSymbol(Table(), &value, 4, 0, cudaMemcpyDeviceToHost),
            cudaErrorInvalidMemcpyDirection);
  EXPECT_EQ(cudaMemcpyFromSymbol(&value, Table(), 4, 0, cudaMemcpyHostToDevice),
            cudaErrorInvalidMemcpyDirection);
}

TEST_F(Symbols, AManagedVariableIsSharedAndIsASymbol) {
  const void* symbol = &Managed();
  void* address = nullptr;
  int value = 0;
  Managed() = 4;
  EXPECT_OK(Launch(Config(), DoubleManaged));
  EXPECT_OK(cudaMemcpyFromSymbol(&value, symbol, 4));
  EXPECT_EQ(std::pair(value, Managed()), std::pair(8, 8));
  EXPECT_OK(cudaGetSymbolAddress(&address, symbol));
  EXPECT_EQ(address, symbol);
}

}  // namespace
}  // namespace mycudart::test
