// Under --fast, our layers keep freed device memory and make pinned memory themselves. Allocations
// must still mean what the driver's do.
#include <sys/mman.h>
#include <sys/wait.h>

#include <list>

#include "conformance/conformance.h"
#include "mycudart/counters.h"

#define UNDER_FAST() IN_OWN_PROCESS("MYCUDART_FAST=1", "MYCUDART_LOG=off")

namespace mycudart::test {
namespace {

using AllocationLoop = OnGpu;
using LargePinned = OnGpu;

constexpr size_t kBlock = 4 << 20;

// Those layers need the shim.
bool CountsAllocations() { return mycudartGetCount != nullptr && IsUnderShim(); }

void ExpectReused(uint64_t least, uint64_t most) {
  if (!CountsAllocations()) return;
  EXPECT_THAT(mycudartGetCount(mycudartAllocationsReused),
              testing::AllOf(testing::Ge(least), testing::Le(most)));
}

int* AllocateBlock(size_t size = kBlock) {
  int* block = nullptr;
  EXPECT_OK(cudaMalloc(&block, size));
  return block;
}

// Returns the last one, which is then in the cache.
int* AllocateAndFree(size_t size = kBlock, int times = 2) {
  int* block = nullptr;
  for (int i = 0; i < times; ++i) EXPECT_OK(cudaFree(block = AllocateBlock(size)));
  return block;
}

size_t FreeMemory() {
  size_t free = 0;
  size_t total = 0;
  EXPECT_OK(cudaMemGetInfo(&free, &total));
  return free;
}

bool IsAllocated(const void* address) {
  cudaPointerAttributes attributes{};
  EXPECT_OK(cudaPointerGetAttributes(&attributes, address));
  return attributes.type != cudaMemoryTypeUnregistered;
}

TEST_F(AllocationLoop, AFreeWaitsForEveryStream) {
  UNDER_FAST();
  const Stream stream;
  static std::atomic<int> done = 0;
  for (int round = 1; round <= 5; ++round) {
    int* block = AllocateBlock();
    ASSERT_OK(cudaLaunchHostFunc(stream, [](void*) { usleep(10'000), ++done; }, nullptr));
    LaunchStore(block, round, stream);
    ASSERT_OK(cudaFree(block));
    EXPECT_EQ(done, round);
  }
  ExpectReused(1, 3);
}

TEST_F(AllocationLoop, ABadFreeIsRefused) {
  UNDER_FAST();
  EXPECT_EQ(cudaFree(AllocateAndFree()), cudaErrorInvalidValue);
  AllocateAndFree();
  int* block = AllocateBlock();
  EXPECT_EQ(cudaFree(block + 256), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset(block, 0, kBlock + 1), cudaErrorInvalidValue);
  EXPECT_OK(cudaFree(block));
  EXPECT_EQ(cudaFree(block), cudaErrorInvalidValue);
  ExpectReused(1, 2);
}

TEST_F(AllocationLoop, ThreadsOnOneStreamNeverGetTheSameBlock) {
  UNDER_FAST();
  const Stream stream;
  std::list<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int value = thread; value < 200; value += 4) {
        int* block = AllocateBlock();
        int seen = -1;
        LaunchStore(block, value, stream);
        EXPECT_OK(cudaMemcpyAsync(&seen, block, sizeof seen, cudaMemcpyDeviceToHost, stream));
        EXPECT_OK(cudaFree(block));
        EXPECT_EQ(seen, value);
      }
    });
  }
  threads.clear();
  ExpectReused(100, 200);
}

TEST_F(AllocationLoop, WhatWasFreedIsGoneOnceTheProgramIdles) {
  UNDER_FAST();
  const int* block = AllocateAndFree();
  for (int i = 0; i < 500 && IsAllocated(block); ++i) usleep(20'000);
  EXPECT_FALSE(IsAllocated(block));
}

TEST_F(AllocationLoop, NothingWaitsForABusyGpuThatWouldNotAnyway) {
  UNDER_FAST();
  const Stream busy;
  const Stream other;
  const Buffer out;
  LaunchStore(out.get(), 1, other);
  {
    const Blocked loads_its_kernel(busy);
  }
  AllocateAndFree();
  const Blocked blocked(busy);
  usleep(300'000);
  EXPECT_GT(FreeMemory(), 0);
  LaunchStore(out.get(), 2, other);
  EXPECT_OK(cudaStreamSynchronize(other));
  EXPECT_EQ(cudaStreamQuery(busy), cudaErrorNotReady);
}

TEST_F(AllocationLoop, AHopelessAllocationFailsWithoutWaiting) {
  UNDER_FAST();
  const Stream busy;
  {
    const Blocked loads_its_kernel(busy);
  }
  AllocateAndFree();
  const Blocked blocked(busy);
  void* block = nullptr;
  EXPECT_EQ(cudaMalloc(&block, size_t{1} << 50), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaStreamQuery(busy), cudaErrorNotReady);
}

// Runs `body` again and again on another thread, for as long as the result lives.
std::jthread Meanwhile(void (*body)()) {
  return std::jthread([=](const std::stop_token& stop) {
    while (!stop.stop_requested()) body();
  });
}

void RepeatForASecond(const auto& body) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (std::chrono::steady_clock::now() < end && !testing::Test::HasFailure()) body();
}

TEST_F(AllocationLoop, BreaksNoCaptureOfAnotherThread) {
  UNDER_FAST();
  const Stream stream;
  const std::jthread other = Meanwhile([] { AllocateAndFree(4096); });
  RepeatForASecond([&] {
    cudaGraph_t graph = nullptr;
    ASSERT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    ASSERT_OK(cudaStreamEndCapture(stream, &graph));
    ASSERT_OK(cudaGraphDestroy(graph));
  });
}

TEST_F(AllocationLoop, AskingForFreeMemoryNeverWaitsForWorkThatHasJustCome) {
  // A real driver may hold up the monitor's call while a free is blocked, with or without us.
  if (!IsOnCpu()) GTEST_SKIP() << "It needs the CPU device.";
  UNDER_FAST();
  const Stream stream;
  static std::atomic<uint64_t> answers = 0;
  const std::jthread monitor = Meanwhile([] { FreeMemory(), ++answers; });
  const auto await_two_answers = [](void*) {
    const uint64_t before = answers;
    for (int i = 0; i < 50'000 && answers < before + 2; ++i) usleep(100);
    EXPECT_GE(answers, before + 2);
  };
  RepeatForASecond([&] {
    AllocateAndFree(4096);
    ASSERT_OK(cudaLaunchHostFunc(stream, await_two_answers, nullptr));
    ASSERT_OK(cudaStreamSynchronize(stream));
  });
}

TEST_F(AllocationLoop, NoBlockOutlivesAContextThatAnotherThreadRetainsAtOnce) {
  // On a GPU, a context takes too long to make for this race to come about.
  if (!IsOnCpu()) GTEST_SKIP() << "It needs the CPU device.";
  UNDER_FAST();
  ASSERT_OK(CU(cuInit)(0));
  const auto use = [] {
    CUcontext context = nullptr;
    CUdeviceptr block = 0;
    ASSERT_OK(CU(cuDevicePrimaryCtxRetain)(&context, 0));
    ASSERT_OK(CU(cuCtxSetCurrent)(context));
    ASSERT_OK(CU(cuMemAlloc)(&block, 4096));
    EXPECT_OK(CU(cuMemsetD8)(block, 0, 4096));
    EXPECT_OK(CU(cuMemFree)(block));
    ASSERT_OK(CU(cuCtxSetCurrent)(nullptr));
    ASSERT_OK(CU(cuDevicePrimaryCtxRelease)(0));
  };
  const std::jthread other = Meanwhile(use);
  RepeatForASecond(use);
}

TEST_F(AllocationLoop, NothingIsKeptWhileAnotherDeviceCouldBeReadingIt) {
  if (!IsOnCpu()) GTEST_SKIP() << "It needs the CPU device.";
  IN_OWN_PROCESS("MYCUDART_FAST=1", "MYCUDART_LOG=off", "MYCUDART_CPU=sm_90,sm_90");
  ASSERT_OK(cudaSetDevice(1));
  ASSERT_OK(cudaSetDevice(0));
  EXPECT_FALSE(IsAllocated(AllocateAndFree()));
}

TEST_F(AllocationLoop, IsRefusedDuringACaptureAndAfterAFault) {
  UNDER_FAST();
  cudaStream_t stream = cudaStreamPerThread;
  void* block = nullptr;
  cudaGraph_t graph = nullptr;
  AllocateAndFree();
  ASSERT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_EQ(cudaMalloc(&block, kBlock), cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);

  block = AllocateBlock();
  AllocateAndFree();
  ASSERT_OK(Launch(Config(), Fault));
  EXPECT_EQ(cudaFree(block), cudaErrorIllegalAddress);
  EXPECT_EQ(cudaMalloc(&block, kBlock), cudaErrorIllegalAddress);
}

TEST_F(AllocationLoop, GoesOnAfterResetsAndAFork) {
  UNDER_FAST();
  for (const bool through_driver : {false, true}) {
    const int* kept = AllocateAndFree();
    ASSERT_OK(through_driver ? static_cast<int>(CU(cuDevicePrimaryCtxReset)(0))
                             : cudaDeviceReset());
    EXPECT_OK(cudaFree(nullptr));
    EXPECT_FALSE(IsAllocated(kept));
    EXPECT_OK(cudaMemset(AllocateBlock(), 0, kBlock));
  }
  AllocateAndFree();
  std::fflush(nullptr);
  void* block = nullptr;
  if (fork() == 0) std::exit(cudaMalloc(&block, kBlock) == cudaErrorInitializationError ? 0 : 1);
  int status = -1;
  wait(&status);
  EXPECT_EQ(status, 0);
  EXPECT_OK(cudaMemset(AllocateBlock(), 0, kBlock));
}

TEST_F(AllocationLoop, WhatAnotherProcessCouldOpenIsReallyFreed) {
  SKIP_ON_CPU("memory that processes share");
  UNDER_FAST();
  AllocateAndFree();
  int* block = AllocateBlock();
  cudaIpcMemHandle_t handle;
  ASSERT_OK(cudaIpcGetMemHandle(&handle, block));
  ASSERT_OK(cudaFree(block));
  EXPECT_FALSE(IsAllocated(block));
  EXPECT_NE(cudaIpcGetMemHandle(&handle, AllocateAndFree()), cudaSuccess);
}

TEST_F(AllocationLoop, WhatWasFreedIsFreeAlone) {
  UNDER_FAST();
  constexpr size_t kLarge = 64 << 20;
  AllocateAndFree(kLarge, 1);
  const size_t before = FreeMemory();
  AllocateAndFree(kLarge, 3);
  EXPECT_EQ(FreeMemory(), before);

  // Fills the device, and then needs what the cache has in another size.
  int* spare = AllocateBlock(kLarge);
  void* rest = nullptr;
  for (size_t size = before; size >= kLarge / 8; size /= 2) {
    while (cudaMalloc(&rest, size) == cudaSuccess) {
    }
  }
  ASSERT_OK(cudaFree(spare));
  EXPECT_OK(cudaMalloc(&rest, kLarge / 2));
  ExpectReused(1, 2);
}

constexpr size_t kPinned = (16 << 20) + 100;

bool HasSharedHugePages() {
  constexpr size_t kHugePage = 2 << 20;
  constexpr int kCollapse = 25;
  void* room = aligned_alloc(kHugePage, kHugePage);  // It is never freed.
  *static_cast<char*>(mmap(room, kHugePage, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0)) = 1;
  return madvise(room, kHugePage, kCollapse) == 0;
}

void ExpectPinnedByUs(uint64_t count) {
  if (!CountsAllocations() || !HasSharedHugePages()) return;
  EXPECT_EQ(mycudartGetCount(mycudartAllocationsPinned), count);
}

TEST_F(LargePinned, IsWhatASmallOneIs) {
  UNDER_FAST();
  for (const unsigned flags : {cudaHostAllocDefault, cudaHostAllocPortable, cudaHostAllocMapped}) {
    const auto describe = [=](size_t size) {
      char* host = nullptr;
      EXPECT_OK(cudaHostAlloc(&host, size, flags));
      cudaPointerAttributes attributes{};
      unsigned seen = 99;
      void* device = nullptr;
      size_t range = 0;
      EXPECT_OK(cudaPointerGetAttributes(&attributes, host + 8));
      EXPECT_OK(cudaHostGetFlags(&seen, host + 8));
      EXPECT_OK(cudaHostGetDevicePointer(&device, host + 8, 0));
      EXPECT_OK(CU(cuPointerGetAttribute)(&range, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                                          reinterpret_cast<CUdeviceptr>(host)));
      EXPECT_EQ(range, size);
      EXPECT_THAT((std::array{attributes.devicePointer, attributes.hostPointer, device}),
                  Each(host + 8));
      const std::array<int, 7> answers = {
          attributes.type,          static_cast<int>(seen), cudaHostRegister(host, 4096, 0),
          cudaHostUnregister(host), cudaFreeHost(host + 8), cudaFreeHost(host),
          cudaFreeHost(host)};
      return answers;
    };
    EXPECT_EQ(describe(kPinned), describe(1 << 20)) << flags;
  }
  ExpectPinnedByUs(3);
}

TEST_F(LargePinned, AFreeWaitsForTheKernelsOfThreadsThatShareAStream) {
  UNDER_FAST();
  const Stream stream;
  std::list<std::jthread> threads;
  for (int thread = 1; thread <= 3; ++thread) {
    threads.emplace_back([&, thread] {
      int* host = nullptr;
      ASSERT_OK(cudaMallocHost(&host, kPinned));
      constexpr size_t kCount = kPinned / sizeof(int);
      int* last = host + kCount - 1;
      LaunchStore(last, thread, stream);
      EXPECT_OK(cudaStreamSynchronize(stream));
      EXPECT_EQ(*last, thread);
      EXPECT_OK(cudaLaunchHostFunc(stream, [](void*) { usleep(20'000); }, nullptr));
      LaunchStore(last, 0, stream);
      EXPECT_OK(cudaFreeHost(host));
    });
  }
  threads.clear();
  EXPECT_OK(cudaDeviceSynchronize());
  ExpectPinnedByUs(3);
}

TEST_F(LargePinned, IsSharedWithAForkedChildAndEndsWithAReset) {
  UNDER_FAST();
  int* host = nullptr;
  ASSERT_OK(cudaMallocHost(&host, kPinned));
  *host = 1;
  std::fflush(nullptr);
  if (fork() == 0) _exit((*host)++);
  int status = -1;
  wait(&status);
  EXPECT_EQ(WEXITSTATUS(status), 1);
  // The CPU device's own is private.
  if (!IsOnCpu() || (CountsAllocations() && HasSharedHugePages())) {
    EXPECT_EQ(*host, 2);
  }
  LaunchStore(host, 7);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(*host, 7);
  EXPECT_OK(cudaDeviceReset());
  EXPECT_EQ(cudaFreeHost(host), cudaErrorInvalidValue);
  ExpectPinnedByUs(1);
}

TEST_F(LargePinned, MoreThanThereIsIsRefused) {
  UNDER_FAST();
  void* host = nullptr;
  EXPECT_EQ(cudaMallocHost(&host, size_t{1} << 56), cudaErrorMemoryAllocation);
  ExpectPinnedByUs(0);
}

}  // namespace
}  // namespace mycudart::test
