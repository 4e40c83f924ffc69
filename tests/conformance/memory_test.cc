#include "conformance/conformance.h"

namespace mycudart::test {
namespace {

using Memory = OnGpu;
using ManagedMemory = OnGpu;

auto Describe(const void* pointer) {
  cudaPointerAttributes attributes{};
  EXPECT_OK(cudaPointerGetAttributes(&attributes, pointer));
  return std::tuple(attributes.type, attributes.device, attributes.devicePointer,
                    attributes.hostPointer);
}

TEST_F(Memory, AllocatingNothingGivesNull) {
  size_t pitch = 1;
  const std::function<cudaError_t(void**)> allocators[] = {
      [](void** p) { return cudaMalloc(p, 0); },
      [](void** p) { return cudaMallocManaged(p, 0); },
      [](void** p) { return cudaMallocHost(p, 0); },
      [](void** p) { return cudaHostAlloc(p, 0, cudaHostAllocMapped); },
      [&](void** p) { return cudaMallocPitch(p, &pitch, 0, 8); },
      [&](void** p) { return cudaMallocPitch(p, &pitch, 8, 0); }};
  for (const auto& allocate : allocators) {
    void* pointer = &pitch;
    EXPECT_OK(allocate(&pointer));
    EXPECT_EQ(pointer, nullptr);
    EXPECT_EQ(allocate(nullptr), cudaErrorInvalidValue);
  }
  EXPECT_EQ(pitch, 0);
}

TEST_F(Memory, AFailedAllocationWritesNull) {
  void* pointer = static_cast<void*>(&pointer);
  EXPECT_EQ(cudaMalloc(&pointer, size_t{1} << 50), cudaErrorMemoryAllocation);
  EXPECT_EQ(pointer, nullptr);
  EXPECT_EQ(cudaMallocManaged(&pointer, 8, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaHostAlloc(&pointer, 8, 0x80), cudaErrorInvalidValue);
}

TEST_F(Memory, OnlyAWholeAllocationOfTheRightSideCanBeFreed) {
  char* device = nullptr;
  char* host = nullptr;
  void* symbol = nullptr;
  ASSERT_OK(cudaMalloc(&device, 64));
  ASSERT_OK(cudaMallocHost(&host, 64));
  ASSERT_OK(cudaGetSymbolAddress(&symbol, Counter()));
  EXPECT_EQ(cudaFree(device + 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(host), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(symbol), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(device), cudaErrorInvalidValue);
  EXPECT_OK(cudaFree(device));
  EXPECT_OK(cudaFreeHost(host));
  EXPECT_EQ(cudaFree(device), cudaErrorInvalidValue);
}

TEST_F(Memory, PointersAreDescribedOnAnyThread) {
  const Buffer device(4);
  int* pinned = nullptr;
  int* managed = nullptr;
  int pageable = 0;
  ASSERT_OK(cudaMallocHost(&pinned, 16));
  ASSERT_OK(cudaMallocManaged(&managed, 16));
  using testing::FieldsAre;
  EXPECT_THAT(Describe(device.get() + 1),
              FieldsAre(cudaMemoryTypeDevice, 0, device.get() + 1, nullptr));
  EXPECT_THAT(Describe(pinned + 1), FieldsAre(cudaMemoryTypeHost, 0, pinned + 1, pinned + 1));
  EXPECT_THAT(Describe(managed + 1), FieldsAre(cudaMemoryTypeManaged, 0, managed + 1, managed + 1));
  EXPECT_THAT(Describe(&pageable), FieldsAre(cudaMemoryTypeUnregistered, -2, nullptr, &pageable));
  EXPECT_THAT(Describe(nullptr), FieldsAre(cudaMemoryTypeUnregistered, -2, nullptr, nullptr));
  // Without a context, there is no device to give an address for.
  OnNewThread(
      [&] { EXPECT_THAT(Describe(pinned), FieldsAre(cudaMemoryTypeHost, 0, nullptr, pinned)); });
  EXPECT_EQ(cudaPointerGetAttributes(nullptr, pinned), cudaErrorInvalidValue);
  EXPECT_OK(cudaFreeHost(pinned));
  EXPECT_OK(cudaFree(managed));
}

TEST_F(Memory, PinnedMemoryIsMappedAndRemembersItsFlags) {
  for (const unsigned asked : {0, cudaHostAllocPortable | cudaHostAllocWriteCombined}) {
    int* host = nullptr;
    int* device = nullptr;
    unsigned flags = 0;
    ASSERT_OK(cudaHostAlloc(&host, 4, asked));
    EXPECT_OK(cudaHostGetFlags(&flags, host));
    EXPECT_EQ(flags, asked | cudaHostAllocMapped);
    ASSERT_OK(cudaHostGetDevicePointer(&device, host, 0));
    LaunchStore(device, 9);
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_EQ(*host, 9);
    EXPECT_OK(cudaFreeHost(host));
  }
}

TEST_F(Memory, OrdinaryMemoryCanBeRegisteredOnce) {
  std::vector<int> host(4096);
  int* device = nullptr;
  EXPECT_EQ(cudaHostGetDevicePointer(&device, host.data(), 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaHostRegister(host.data(), 0, 0), cudaErrorInvalidValue);
  ASSERT_OK(cudaHostRegister(host.data(), 4096, cudaHostRegisterMapped));
  EXPECT_EQ(cudaHostRegister(host.data(), 4096, 0), cudaErrorHostMemoryAlreadyRegistered);
  ASSERT_OK(cudaHostGetDevicePointer(&device, host.data(), 0));
  LaunchStore(device, 9);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(host[0], 9);
  EXPECT_OK(cudaHostUnregister(host.data()));
  EXPECT_EQ(cudaHostUnregister(host.data()), cudaErrorHostMemoryNotRegistered);
}

TEST_F(Memory, PitchedAllocationsReportTheirShape) {
  cudaPitchedPtr pitched{};
  ASSERT_OK(cudaMalloc3D(&pitched, {100, 3, 2}));
  EXPECT_EQ(std::tuple(pitched.pitch, pitched.xsize, pitched.ysize), std::tuple(512, 100, 3));
  EXPECT_OK(cudaMemset(pitched.ptr, 0, size_t{512} * 6));
  EXPECT_OK(cudaFree(pitched.ptr));
  ASSERT_OK(cudaMalloc3D(&pitched, {100, 3, 0}));
  EXPECT_EQ(std::tuple(pitched.ptr, pitched.pitch, pitched.xsize, pitched.ysize),
            std::tuple(nullptr, 0, 100, 3));
}

TEST_F(Memory, InfoIsGivenWhereItIsAskedFor) {
  size_t free = 0;
  size_t total = 0;
  EXPECT_OK(cudaMemGetInfo(&free, &total));
  EXPECT_GT(free, 0);
  EXPECT_GT(total, free);
  EXPECT_OK(cudaMemGetInfo(nullptr, nullptr));
}

TEST_F(ManagedMemory, AdviceAndPrefetchesReadBack) {
  constexpr size_t kSize = 1 << 20;
  void* memory = nullptr;
  const Stream stream;
  ASSERT_OK(cudaMallocManaged(&memory, kSize));
  const auto last_prefetch = [&] {
    int location = 99;
    EXPECT_OK(cudaStreamSynchronize(stream));
    EXPECT_OK(cudaMemRangeGetAttribute(&location, 4, cudaMemRangeAttributeLastPrefetchLocation,
                                       memory, kSize));
    return location;
  };
  EXPECT_OK(cudaMemPrefetchAsync(memory, kSize, kDevice, 0, stream));
  EXPECT_EQ(last_prefetch(), 0);
#if CUDART_VERSION >= 13000
  size_t size = kSize;
  size_t start = 0;
  cudaMemLocation location = kHost;
  EXPECT_OK(cudaMemPrefetchBatchAsync(&memory, &size, 1, &location, &start, 1, 0, stream));
  EXPECT_EQ(last_prefetch(), cudaCpuDeviceId);
  location = kDevice;
  EXPECT_OK(cudaMemDiscardBatchAsync(&memory, &size, 1, 0, stream));
  EXPECT_OK(
      cudaMemDiscardAndPrefetchBatchAsync(&memory, &size, 1, &location, &start, 1, 0, stream));
  EXPECT_EQ(last_prefetch(), 0);
#endif

  EXPECT_OK(cudaMemAdvise(memory, kSize, cudaMemAdviseSetReadMostly, kDevice));
  EXPECT_OK(cudaMemAdvise(memory, kSize, cudaMemAdviseSetPreferredLocation, kHost));
  int values[2] = {};
  void* data[] = {&values[0], &values[1]};
  size_t sizes[] = {4, 4};
  cudaMemRangeAttribute names[] = {cudaMemRangeAttributeReadMostly,
                                   cudaMemRangeAttributePreferredLocation};
  EXPECT_OK(cudaMemRangeGetAttributes(data, sizes, names, 2, memory, kSize));
  EXPECT_THAT(values, ElementsAre(1, cudaCpuDeviceId));

  EXPECT_OK(cudaStreamAttachMemAsync(stream, memory));
  EXPECT_EQ(cudaMemAdvise(memory, kSize, cudaMemAdviseSetPreferredLocation, kNoDevice),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemAdvise(memory, 0, cudaMemAdviseSetReadMostly, kDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemPrefetchAsync(memory, kSize, kNoDevice, 0, stream), cudaErrorInvalidDevice);
  EXPECT_EQ(cudaMemPrefetchAsync(memory, 0, kDevice, 0, stream), cudaErrorInvalidValue);
  EXPECT_EQ(cudaStreamAttachMemAsync(stream, Buffer().get()), cudaErrorInvalidValue);
  EXPECT_AS_NVIDIA(cudaMemRangeGetAttribute, values, 3, cudaMemRangeAttributeReadMostly, memory,
                   kSize);
  EXPECT_OK(cudaFree(memory));
}

}  // namespace
}  // namespace mycudart::test
