// The stream-ordered allocator.
#include "conformance/conformance.h"

namespace mycudart::test {
namespace {

using Pools = OnGpu;
using Pool = Owned<cudaMemPool_t, cudaMemPoolDestroy>;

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

TEST_F(Pools, CanBeImportedWithTheirPointers) {
  SKIP_ON_CPU("memory that processes share");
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
