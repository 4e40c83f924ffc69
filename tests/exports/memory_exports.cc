// Allocations, pools, arrays, textures, and memory that is shared with others.
#include "exports/spy.h"

namespace mycudart::test {
namespace {

constexpr cudaChannelFormatDesc kTwoShorts{16, 16, 0, 0, cudaChannelFormatKindSigned};

void ExpectTwoShorts(const cudaChannelFormatDesc& d) {
  EXPECT_EQ(std::tuple(d.x, d.y, d.z, d.w, d.f),
            std::tuple(16, 16, 0, 0, cudaChannelFormatKindSigned));
}

void ExpectArray(const CUDA_ARRAY3D_DESCRIPTOR& d, size_t depth) {
  EXPECT_EQ(std::tuple(d.Width, d.Height, d.Depth, d.Format, d.NumChannels, d.Flags),
            std::tuple(10, 20, depth, CU_AD_FORMAT_SIGNED_INT16, 2, 4));
}

Expected IsArray(size_t depth) {
  return PointsTo<CUDA_ARRAY3D_DESCRIPTOR>([=](const auto& d) { ExpectArray(d, depth); });
}

CUDA_RESOURCE_DESC LinearResource() {
  CUDA_RESOURCE_DESC resource{};
  resource.resType = CU_RESOURCE_TYPE_LINEAR;
  resource.res.linear = {0x1000, CU_AD_FORMAT_SIGNED_INT16, 2, 64};
  return resource;
}

TEST(Exports, Allocations) {
  FORWARDS(cudaMalloc, cuMemAlloc);
  FORWARDS(cudaMallocManaged, cuMemAllocManaged);
  FORWARDS(cudaFree, cuMemFree);
  FORWARDS(cudaHostAlloc, cuMemHostAlloc);
  FORWARDS(cudaMallocHost, cuMemHostAlloc, 0);
  FORWARDS(cudaFreeHost, cuMemFreeHost);
  FORWARDS(cudaHostRegister, cuMemHostRegister);
  FORWARDS(cudaHostUnregister, cuMemHostUnregister);
  FORWARDS(cudaHostGetDevicePointer, cuMemHostGetDevicePointer);
  FORWARDS(cudaHostGetFlags, cuMemHostGetFlags);
  FORWARDS(cudaMemGetInfo, cuMemGetInfo);
  void* pointer = nullptr;
  size_t pitch = 0;
  CALLS(cudaMallocPitch, (&pointer, &pitch, 100, 3), cuMemAllocPitch, &pointer, &pitch, size_t{100},
        size_t{3}, 4);
  cudaPitchedPtr box{};
  CALLS(cudaMalloc3D, (&box, {100, 3, 5}), cuMemAllocPitch, &box.ptr, &box.pitch, size_t{100},
        size_t{15}, 4);
  EXPECT_EQ(std::pair(box.xsize, box.ysize), std::pair(size_t{100}, size_t{3}));
}

TEST(Exports, PointerAttributes) {
  void* device = nullptr;
  void* pinned = nullptr;
  void* managed = nullptr;
  void* ordinary = &device;
  ASSERT_EQ(cudaMalloc(&device, 1) ?: cudaMallocHost(&pinned, 1) ?: cudaMallocManaged(&managed, 1, 1),
            cudaSuccess);
  using Answer = std::tuple<cudaMemoryType, int, void*, void*>;
  const auto ask = [](void* pointer) {
    cudaPointerAttributes a{};
    EXPECT_EQ(EXPORT(cudaPointerGetAttributes)(&a, pointer), cudaSuccess);
#if CUDART_VERSION >= 13040
    EXPECT_EQ(a.localityDomainOrdinal, -1);
#endif
    return Answer(a.type, a.device, a.devicePointer, a.hostPointer);
  };
  EXPECT_EQ(ask(device), Answer(cudaMemoryTypeDevice, 0, device, nullptr));
  EXPECT_EQ(ask(pinned), Answer(cudaMemoryTypeHost, 0, pinned, pinned));
  EXPECT_EQ(ask(managed), Answer(cudaMemoryTypeManaged, 0, managed, managed));
  EXPECT_EQ(ask(ordinary), Answer(cudaMemoryTypeUnregistered, -2, nullptr, ordinary));
}

TEST(Exports, ManagedMemory) {
  FORWARDS(cudaMemAdvise, cuMemAdvise_v12020);
  FORWARDS(cudaMemPrefetchAsync, cuMemPrefetchAsync_v12020);
  FORWARDS(cudaMemRangeGetAttribute, cuMemRangeGetAttribute);
  FORWARDS(cudaMemRangeGetAttributes, cuMemRangeGetAttributes);
}

TEST(Exports, Pools) {
  FORWARDS(cudaMallocAsync, cuMemAllocAsync);
  FORWARDS(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync);
  FORWARDS(cudaFreeAsync, cuMemFreeAsync);
  FORWARDS(cudaMemPoolCreate, cuMemPoolCreate);
  FORWARDS(cudaMemPoolDestroy, cuMemPoolDestroy);
  FORWARDS(cudaMemPoolTrimTo, cuMemPoolTrimTo);
  FORWARDS(cudaMemPoolSetAttribute, cuMemPoolSetAttribute);
  FORWARDS(cudaMemPoolGetAttribute, cuMemPoolGetAttribute);
  FORWARDS(cudaMemPoolSetAccess, cuMemPoolSetAccess);
  FORWARDS(cudaMemPoolGetAccess, cuMemPoolGetAccess);
  FORWARDS(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool);
  FORWARDS(cudaDeviceGetMemPool, cuDeviceGetMemPool);
  FORWARDS(cudaDeviceSetMemPool, cuDeviceSetMemPool);
  FORWARDS(cudaMemPoolExportToShareableHandle, cuMemPoolExportToShareableHandle);
  FORWARDS(cudaMemPoolImportFromShareableHandle, cuMemPoolImportFromShareableHandle);
  FORWARDS(cudaMemPoolExportPointer, cuMemPoolExportPointer);
  FORWARDS(cudaMemPoolImportPointer, cuMemPoolImportPointer);
}

TEST(Exports, Arrays) {
  FORWARDS(cudaFreeArray, cuArrayDestroy);
  FORWARDS(cudaFreeMipmappedArray, cuMipmappedArrayDestroy);
  FORWARDS(cudaGetMipmappedArrayLevel, cuMipmappedArrayGetLevel);
  FORWARDS(cudaArrayGetPlane, cuArrayGetPlane);
  FORWARDS(cudaArrayGetMemoryRequirements, cuArrayGetMemoryRequirements);
  FORWARDS(cudaMipmappedArrayGetMemoryRequirements, cuMipmappedArrayGetMemoryRequirements);
  FORWARDS(cudaArrayGetSparseProperties, cuArrayGetSparseProperties);
  FORWARDS(cudaMipmappedArrayGetSparseProperties, cuMipmappedArrayGetSparseProperties);
  ExpectTwoShorts(EXPORT(cudaCreateChannelDesc)(16, 16, 0, 0, cudaChannelFormatKindSigned));
  cudaArray_t array = nullptr;
  cudaMipmappedArray_t mipmap = nullptr;
  CALLS(cudaMallocArray, (&array, &kTwoShorts, 10, 20, 4), cuArray3DCreate, &array, IsArray(0));
  CALLS(cudaMalloc3DArray, (&array, &kTwoShorts, {10, 20, 30}, 4), cuArray3DCreate, &array,
        IsArray(30));
  CALLS(cudaMallocMipmappedArray, (&mipmap, &kTwoShorts, {10, 20, 30}, 3, 4),
        cuMipmappedArrayCreate, &mipmap, IsArray(30), 3);

  array = Fake<cudaArray_t>(0);
  const Expected described =
      Returns(CUDA_ARRAY3D_DESCRIPTOR{10, 20, 30, CU_AD_FORMAT_SIGNED_INT16, 2, 4});
  cudaChannelFormatDesc channels[2] = {};
  cudaExtent extent{};
  unsigned flags = 0;
  CALLS(cudaArrayGetInfo, (&channels[0], &extent, &flags, array), cuArray3DGetDescriptor, described,
        array);
  CALLS(cudaGetChannelDesc, (&channels[1], array), cuArray3DGetDescriptor, described, array);
  std::ranges::for_each(channels, ExpectTwoShorts);
  EXPECT_EQ(std::tuple(extent.width, extent.height, extent.depth, flags),
            std::tuple(10, 20, 30, 4));
}

TEST(Exports, TexturesAndSurfaces) {
  FORWARDS(cudaDestroyTextureObject, cuTexObjectDestroy);
  FORWARDS(cudaDestroySurfaceObject, cuSurfObjectDestroy);
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {reinterpret_cast<void*>(0x1000), kTwoShorts, 64};
  const Expected is_resource = PointsTo<CUDA_RESOURCE_DESC>([](const CUDA_RESOURCE_DESC& r) {
    EXPECT_EQ(std::tuple(r.resType, r.res.linear.devPtr, r.res.linear.numChannels),
              std::tuple(CU_RESOURCE_TYPE_LINEAR, 0x1000, 2));
  });
  cudaTextureDesc texture{};
  cudaResourceViewDesc view{};
  texture.maxAnisotropy = 3;
  view.lastLayer = 5;
  unsigned long long object = 0;
  CALLS(cudaCreateTextureObject, (&object, &resource, &texture, &view), cuTexObjectCreate, &object,
        is_resource, PointsTo<CUDA_TEXTURE_DESC>([](auto& t) { EXPECT_EQ(t.maxAnisotropy, 3); }),
        PointsTo<CUDA_RESOURCE_VIEW_DESC>([](auto& v) { EXPECT_EQ(v.lastLayer, 5); }));
  CALLS(cudaCreateSurfaceObject, (&object, &resource), cuSurfObjectCreate, &object, is_resource);

  cudaResourceDesc found[2] = {};
  object = 9;
  CALLS(cudaGetTextureObjectResourceDesc, (&found[0], object), cuTexObjectGetResourceDesc,
        Returns(LinearResource()), object);
  CALLS(cudaGetSurfaceObjectResourceDesc, (&found[1], object), cuSurfObjectGetResourceDesc,
        Returns(LinearResource()), object);
  for (const cudaResourceDesc& one : found) ExpectTwoShorts(one.res.linear.desc);
  Stub("cuTexObjectGetResourceDesc", [](const Arguments& words) {
    *reinterpret_cast<CUDA_RESOURCE_DESC*>(words[0]) = LinearResource();
  });
  CALLS(cudaGetTextureObjectTextureDesc, (&texture, object), cuTexObjectGetTextureDesc,
        PointsTo<CUDA_TEXTURE_DESC>([](auto& t) { t.maxAnisotropy = 4; }), object);
  CALLS(cudaGetTextureObjectResourceViewDesc, (&view, object), cuTexObjectGetResourceViewDesc,
        PointsTo<CUDA_RESOURCE_VIEW_DESC>([](auto& v) { v.lastLayer = 6; }), object);
  EXPECT_EQ(std::pair(texture.maxAnisotropy, view.lastLayer), std::pair(4U, 6U));

  size_t width = 0;
  CALLS(cudaDeviceGetTexture1DLinearMaxWidth, (&width, &kTwoShorts, 1),
        cuDeviceGetTexture1DLinearMaxWidth, &width, CU_AD_FORMAT_SIGNED_INT16, 2, 1);
}

TEST(Exports, BetweenProcesses) {
  FORWARDS(cudaIpcGetMemHandle, cuIpcGetMemHandle);
  FORWARDS(cudaIpcCloseMemHandle, cuIpcCloseMemHandle);
  FORWARDS(cudaIpcGetEventHandle, cuIpcGetEventHandle);
  void* pointer = nullptr;
  cudaEvent_t event = nullptr;
  // A handle goes on the stack, and so comes after the six registers.
  CALLS(cudaIpcOpenMemHandle, (&pointer, {{'m'}}, 1), cuIpcOpenMemHandle, &pointer, 1, kAny, kAny,
        kAny, kAny, Word{'m'});
  CALLS(cudaIpcOpenEventHandle, (&event, {{'e'}}), cuIpcOpenEventHandle, &event, kAny, kAny, kAny,
        kAny, kAny, Word{'e'});
}

TEST(Exports, ExternalMemoryAndSemaphores) {
  FORWARDS(cudaDestroyExternalMemory, cuDestroyExternalMemory);
  FORWARDS(cudaDestroyExternalSemaphore, cuDestroyExternalSemaphore);
  FORWARDS(cudaSignalExternalSemaphoresAsync, cuSignalExternalSemaphoresAsync);
  FORWARDS(cudaWaitExternalSemaphoresAsync, cuWaitExternalSemaphoresAsync);
  auto* memory = Fake<cudaExternalMemory_t>(0);
  cudaExternalMemoryHandleDesc handle{};
  handle.size = 77;
  handle.flags = 1;
  CALLS(cudaImportExternalMemory, (&memory, &handle), cuImportExternalMemory, &memory,
        PointsTo<CUDA_EXTERNAL_MEMORY_HANDLE_DESC>(
            [](auto& h) { EXPECT_EQ(std::tuple(h.size, h.flags), std::tuple(77, 1)); }));
  void* pointer = nullptr;
  cudaExternalMemoryBufferDesc buffer{};
  buffer.offset = 5;
  buffer.size = 6;
  CALLS(cudaExternalMemoryGetMappedBuffer, (&pointer, memory, &buffer),
        cuExternalMemoryGetMappedBuffer, &pointer, memory,
        PointsTo<CUDA_EXTERNAL_MEMORY_BUFFER_DESC>(
            [](auto& b) { EXPECT_EQ(std::tuple(b.offset, b.size), std::tuple(5, 6)); }));
  cudaMipmappedArray_t mipmap = nullptr;
  cudaExternalMemoryMipmappedArrayDesc layout{};
  layout.offset = 5;
  layout.formatDesc = kTwoShorts;
  layout.extent = {10, 20, 30};
  layout.flags = 4;
  layout.numLevels = 3;
  CALLS(cudaExternalMemoryGetMappedMipmappedArray, (&mipmap, memory, &layout),
        cuExternalMemoryGetMappedMipmappedArray, &mipmap, memory,
        PointsTo<CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC>([](auto& m) {
          ExpectArray(m.arrayDesc, 30);
          EXPECT_EQ(std::tuple(m.offset, m.numLevels), std::tuple(5, 3));
        }));
  cudaExternalSemaphore_t semaphore = nullptr;
  cudaExternalSemaphoreHandleDesc signal{};
  signal.handle.fd = 8;
  CALLS(cudaImportExternalSemaphore, (&semaphore, &signal), cuImportExternalSemaphore, &semaphore,
        PointsTo<CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC>([](auto& s) { EXPECT_EQ(s.handle.fd, 8); }));
}

}  // namespace
}  // namespace mycudart::test
