// External memory and semaphores.
#include "conformance/arrays.h"
#include "conformance/graphs.h"

namespace mycudart::test {
namespace {

using External = OnGpu;

TEST_F(External, MemoryFromAFileDescriptorMapsAsBufferAndArray) {
  SKIP_ON_CPU("external memory");
  constexpr size_t kSize = 2 << 20;
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle allocation = 0;
  cudaExternalMemoryHandleDesc handle{
      cudaExternalMemoryHandleTypeOpaqueFd, {}, kSize, 0 RESERVED()};
  ASSERT_OK(cudaFree(nullptr));
  ASSERT_OK(CU(cuMemCreate)(&allocation, kSize, &properties, 0));
  ASSERT_OK(CU(cuMemExportToShareableHandle)(&handle.handle.fd, allocation,
                                             properties.requestedHandleTypes, 0));
  Owned<cudaExternalMemory_t, cudaDestroyExternalMemory> memory;
  ASSERT_OK(cudaImportExternalMemory(&memory, &handle));

  const cudaExternalMemoryBufferDesc whole{0, kSize, 0 RESERVED()};
  Owned<void*, cudaFree> first;
  Owned<void*, cudaFree> second;
  int value = 0;
  ASSERT_OK(cudaExternalMemoryGetMappedBuffer(&first, memory, &whole));
  ASSERT_OK(cudaExternalMemoryGetMappedBuffer(&second, memory, &whole));
  LaunchStore(static_cast<int*>(static_cast<void*>(first)), 12);
  EXPECT_OK(cudaMemcpy(&value, second, 4, cudaMemcpyDefault));
  EXPECT_EQ(value, 12);

  const cudaExternalMemoryMipmappedArrayDesc layout{0, kFloat, {64, 32, 0}, 0, 2 RESERVED()};
  Owned<cudaMipmappedArray_t, cudaFreeMipmappedArray> mipmap;
  cudaArray_t level = nullptr;
  cudaExtent extent{};
  ASSERT_OK(cudaExternalMemoryGetMappedMipmappedArray(&mipmap, memory, &layout));
  ASSERT_OK(cudaGetMipmappedArrayLevel(&level, mipmap, 1));
  EXPECT_OK(cudaArrayGetInfo(nullptr, &extent, nullptr, level));
  EXPECT_EQ(extent.width, 32);

  void* pointer = nullptr;
  const cudaExternalMemoryBufferDesc dirty{0, kSize, 0 RESERVED(1)};
  EXPECT_AS_NVIDIA(cudaExternalMemoryGetMappedBuffer, &pointer, memory, &dirty);
  EXPECT_AS_NVIDIA(cudaExternalMemoryGetMappedBuffer, &pointer, memory, nullptr);
  EXPECT_OK(CU(cuMemRelease)(allocation));
}

TEST_F(External, Edges) {
  const cudaExternalMemoryHandleDesc no_memory{
      cudaExternalMemoryHandleTypeOpaqueFd, {.fd = -1}, 4096, 0 RESERVED()};
  const cudaExternalSemaphoreHandleDesc no_semaphore{
      cudaExternalSemaphoreHandleTypeOpaqueFd, {.fd = -1}, 0 RESERVED()};
  const cudaExternalSemaphoreSignalNodeParams no_signals{};
  const cudaExternalSemaphoreWaitNodeParams no_waits{};
  const Graph graph;
  cudaExternalMemory_t memory = nullptr;
  cudaExternalSemaphore_t semaphore = nullptr;
  cudaGraphNode_t node = nullptr;
  EXPECT_AS_NVIDIA(cudaImportExternalMemory, &memory, &no_memory);
  EXPECT_AS_NVIDIA(cudaImportExternalMemory, &memory, nullptr);
  EXPECT_AS_NVIDIA(cudaDestroyExternalMemory, nullptr);
  EXPECT_AS_NVIDIA(cudaImportExternalSemaphore, &semaphore, &no_semaphore);
  EXPECT_AS_NVIDIA(cudaImportExternalSemaphore, &semaphore, nullptr);
  EXPECT_AS_NVIDIA(cudaDestroyExternalSemaphore, nullptr);
  EXPECT_AS_NVIDIA(cudaSignalExternalSemaphoresAsync, nullptr, nullptr, 0, nullptr);
  EXPECT_AS_NVIDIA(cudaWaitExternalSemaphoresAsync, nullptr, nullptr, 0, nullptr);
  EXPECT_AS_NVIDIA(cudaGraphAddExternalSemaphoresSignalNode, &node, graph, nullptr, 0, &no_signals);
  EXPECT_AS_NVIDIA(cudaGraphAddExternalSemaphoresWaitNode, &node, graph, nullptr, 0, &no_waits);
}

}  // namespace
}  // namespace mycudart::test
