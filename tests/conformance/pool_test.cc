// The stream-ordered allocator, managed memory, and sharing between processes.
#include <sys/socket.h>
#include <sys/wait.h>

#include "conformance/conformance.h"

namespace mycudart::test {
namespace {

using Pools = OnGpu;
using ManagedMemory = OnGpu;
using Sharing = OnGpu;
using Pool = Owned<cudaMemPool_t, cudaMemPoolDestroy>;

constexpr cudaMemLocation kDevice{cudaMemLocationTypeDevice, 0};
constexpr cudaMemLocation kHost{cudaMemLocationTypeHost, 0};
constexpr cudaMemLocation kNoDevice{cudaMemLocationTypeDevice, 99};

cudaMemPoolProps Properties(cudaMemLocation location = kDevice) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = location;
  return properties;
}

uint64_t Attribute(cudaMemPool_t pool, cudaMemPoolAttr attribute) {
  uint64_t value = 0;
  EXPECT_OK(cudaMemPoolGetAttribute(pool, attribute, &value));
  return value;
}

TEST_F(Pools, AllocateInStreamOrderAndKeepWhatTheyAreToldTo) {
  const cudaMemPoolProps properties = Properties();
  const Stream stream;
  Pool pool;
  ASSERT_OK(cudaMemPoolCreate(&pool, &properties));
  uint64_t keep = UINT64_MAX;
  EXPECT_OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  int* memory = nullptr;
  int value = 0;
  ASSERT_OK(cudaMallocFromPoolAsync(&memory, 1024, pool, stream));
  EXPECT_EQ(Attribute(pool, cudaMemPoolAttrUsedMemCurrent), 1024);
  LaunchStore(memory, 5, stream);
  EXPECT_OK(cudaMemcpyAsync(&value, memory, 4, cudaMemcpyDefault, stream));
  EXPECT_OK(cudaFreeAsync(memory, stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(value, 5);
  EXPECT_GT(Attribute(pool, cudaMemPoolAttrReservedMemCurrent), 0);
  EXPECT_OK(cudaMemPoolTrimTo(pool, 0));
  EXPECT_EQ(Attribute(pool, cudaMemPoolAttrReservedMemCurrent), 0);

  const cudaMemAccessDesc access{kDevice, cudaMemAccessFlagsProtReadWrite};
  cudaMemLocation location = kDevice;
  cudaMemAccessFlags flags{};
  EXPECT_OK(cudaMemPoolSetAccess(pool, &access, 1));
  EXPECT_OK(cudaMemPoolGetAccess(&flags, pool, &location));
  EXPECT_EQ(flags, cudaMemAccessFlagsProtReadWrite);
}

#if CUDART_VERSION >= 13000
TEST_F(Pools, TheCurrentOneCanBeChangedByEitherCall) {
  const cudaMemPoolProps properties = Properties();
  cudaMemLocation location = kDevice;
  Pool own;
  cudaMemPool_t standard = nullptr;
  cudaMemPool_t found = nullptr;
  ASSERT_OK(cudaMemPoolCreate(&own, &properties));
  ASSERT_OK(cudaDeviceGetDefaultMemPool(&standard, 0));
  EXPECT_OK(cudaMemGetDefaultMemPool(&found, &location, cudaMemAllocationTypePinned));
  EXPECT_EQ(found, standard);
  EXPECT_OK(cudaDeviceSetMemPool(0, own));
  EXPECT_OK(cudaMemGetMemPool(&found, &location, cudaMemAllocationTypePinned));
  EXPECT_EQ(found, own);
  EXPECT_OK(cudaMemSetMemPool(&location, cudaMemAllocationTypePinned, standard));
  EXPECT_OK(cudaDeviceGetMemPool(&found, 0));
  EXPECT_EQ(found, standard);
}
#endif

TEST_F(Pools, EitherFreeTakesEitherMemory) {
  void* pointer = nullptr;
  ASSERT_OK(cudaMallocAsync(&pointer, 8, nullptr));
  EXPECT_OK(cudaFree(pointer));
  ASSERT_OK(cudaMalloc(&pointer, 8));
  EXPECT_OK(cudaFreeAsync(pointer, nullptr));
  EXPECT_OK(cudaMallocAsync(&pointer, 0, nullptr));
  EXPECT_EQ(pointer, nullptr);
  EXPECT_OK(cudaFreeAsync(nullptr, nullptr));
  EXPECT_EQ(cudaMallocAsync(nullptr, 8, nullptr), cudaErrorInvalidValue);
}

TEST_F(Pools, RunningOutGivesNullAlone) {
  void* pointer = static_cast<void*>(&pointer);
  EXPECT_EQ(cudaMallocAsync(&pointer, size_t{1} << 50, nullptr), cudaErrorMemoryAllocation);
  EXPECT_EQ(pointer, nullptr);
}

TEST_F(Pools, AnExplicitStreamNeedsNoContext) {
  const Stream stream;
  OnNewThread([&] {
    void* pointer = nullptr;
    EXPECT_OK(cudaMallocAsync(&pointer, 8, stream));
    EXPECT_OK(cudaFreeAsync(pointer, stream));
    EXPECT_EQ(CurrentContext(), nullptr);
  });
}

TEST_F(Pools, Edges) {
  const cudaMemPoolProps nowhere = Properties(kNoDevice);
  [[maybe_unused]] cudaMemLocation location = kNoDevice;
  cudaMemPool_t standard = nullptr;
  cudaMemPool_t pool = nullptr;
  uint64_t value = 0;
  ASSERT_OK(cudaDeviceGetDefaultMemPool(&standard, 0));
  EXPECT_EQ(cudaDeviceGetDefaultMemPool(&pool, 99), cudaErrorInvalidDevice);
  EXPECT_EQ(cudaDeviceGetMemPool(&pool, 99), cudaErrorInvalidValue);
  EXPECT_EQ(cudaDeviceSetMemPool(99, standard), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemPoolCreate(&pool, &nowhere), cudaErrorInvalidValue);
  EXPECT_AS_NVIDIA(cudaMemPoolCreate, &pool, nullptr);
  EXPECT_AS_NVIDIA(cudaMemPoolDestroy, standard);
  EXPECT_AS_NVIDIA(cudaMemPoolDestroy, nullptr);
  EXPECT_AS_NVIDIA(cudaDeviceSetMemPool, 0, nullptr);
  EXPECT_AS_NVIDIA(cudaMemPoolGetAttribute, standard, Bad<cudaMemPoolAttr>(), &value);
  EXPECT_AS_NVIDIA(cudaMemPoolSetAccess, standard, nullptr, 0);
#if CUDART_VERSION >= 13000
  EXPECT_AS_NVIDIA(cudaMemGetMemPool, &pool, &location, cudaMemAllocationTypePinned);
#endif
  EXPECT_AS_NVIDIA(cudaMemPoolExportToShareableHandle, &value, standard,
                   cudaMemHandleTypePosixFileDescriptor, 0);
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

TEST_F(Sharing, AnotherProcessWritesOurMemoryAndRecordsOurEvent) {
  IN_OWN_PROCESS();
  struct Handles {
    cudaIpcMemHandle_t memory;
    cudaIpcEventHandle_t event;
  } handles{};
  int channel[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, channel), 0);
  const pid_t child = fork();  // Before either side has started the driver.
  close(channel[child == 0 ? 0 : 1]);
  if (child == 0) {
    void* memory = nullptr;
    cudaEvent_t event = nullptr;
    EXPECT_EQ(read(channel[1], &handles, sizeof handles), sizeof handles);
    EXPECT_OK(cudaIpcOpenMemHandle(&memory, handles.memory, cudaIpcMemLazyEnablePeerAccess));
    EXPECT_OK(cudaIpcOpenEventHandle(&event, handles.event));
    LaunchStore(static_cast<int*>(memory), 77);
    EXPECT_OK(cudaEventRecord(event));
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_OK(cudaIpcCloseMemHandle(memory));
    std::exit(HasFailure() ? 1 : 0);
  }
  const Buffer shared;
  const Event event(cudaEventInterprocess | cudaEventDisableTiming);
  ASSERT_OK(cudaIpcGetMemHandle(&handles.memory, shared.get()));
  ASSERT_OK(cudaIpcGetEventHandle(&handles.event, event));
  ASSERT_EQ(write(channel[0], &handles, sizeof handles), sizeof handles);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_OK(cudaEventSynchronize(event));
  EXPECT_EQ(shared.Value(), 77);

  void* memory = nullptr;
  const Event local;
  EXPECT_AS_NVIDIA(cudaIpcOpenMemHandle, &memory, handles.memory, cudaIpcMemLazyEnablePeerAccess);
  EXPECT_AS_NVIDIA(cudaIpcOpenMemHandle, &memory, handles.memory, 8);
  EXPECT_AS_NVIDIA(cudaIpcGetMemHandle, &handles.memory, &status);
  EXPECT_AS_NVIDIA(cudaIpcGetEventHandle, &handles.event, local);
  EXPECT_AS_NVIDIA(cudaIpcCloseMemHandle, nullptr);
}

TEST_F(Sharing, APoolAndItsPointersCanBeImported) {
  cudaMemPoolProps properties = Properties();
  properties.handleTypes = cudaMemHandleTypePosixFileDescriptor;
  Pool pool;
  Pool imported;
  int file = -1;
  int* memory = nullptr;
  void* same = nullptr;
  cudaMemPoolPtrExportData data{};
  ASSERT_OK(cudaMemPoolCreate(&pool, &properties));
  ASSERT_OK(cudaMemPoolExportToShareableHandle(&file, pool, properties.handleTypes, 0));
  ASSERT_OK(cudaMemPoolImportFromShareableHandle(&imported, reinterpret_cast<void*>(intptr_t{file}),
                                                 properties.handleTypes, 0));
  ASSERT_OK(cudaMallocFromPoolAsync(&memory, 4, pool, nullptr));
  LaunchStore(memory, 9);
  ASSERT_OK(cudaMemPoolExportPointer(&data, memory));
  ASSERT_OK(cudaMemPoolImportPointer(&same, imported, &data));
  int value = 0;
  EXPECT_OK(cudaMemcpy(&value, same, 4, cudaMemcpyDefault));
  EXPECT_EQ(value, 9);
  EXPECT_OK(cudaFree(same));
  EXPECT_OK(cudaFree(memory));
  close(file);
}

}  // namespace
}  // namespace mycudart::test
