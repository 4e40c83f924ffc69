// Large pageable copies: when they are staged, and what happens when that goes wrong.
#include <sched.h>
#include <sys/mman.h>

#include <csignal>
#include <list>
#include <random>
#include <thread>

#include "base/cpus.h"
#include "dryrun/dryrun_test.h"
#include "mycudart/counters.h"

namespace mycudart::test {
namespace {

constexpr size_t kMiB = 1 << 20;

uint64_t Staged() { return mycudartGetCount(mycudartCopiesStaged); }

// The dry-run driver's device memory is host memory, so tests can look at it.
char* DeviceMemory(size_t size) {
  char* memory = nullptr;
  EXPECT_OK(cudaMalloc(&memory, size));
  return memory;
}

std::string Noise(size_t size, unsigned seed = 1) {
  std::string bytes(9973, 0);  // A prime, so that no two chunks are alike.
  std::ranges::generate(bytes, std::mt19937(seed));
  while (bytes.size() < size) bytes += bytes;
  bytes.resize(size);
  return bytes;
}

void ExpectRoundTrip(size_t size, unsigned seed = 1) {
  const std::string there = Noise(size, seed);
  std::string back(size, 0);
  char* device = DeviceMemory(size);
  EXPECT_OK(cudaMemcpy(device, there.data(), size, cudaMemcpyHostToDevice));
  EXPECT_OK(cudaMemcpy(back.data(), device, size, cudaMemcpyDeviceToHost));
  EXPECT_TRUE(back == there);
  EXPECT_OK(cudaFree(device));
}

TEST(Staging, OddSizesAndAlignmentsCopyJustTheirBytes) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=3");
  constexpr size_t kRoom = 18 * kMiB;
  const std::string source = Noise(kRoom);
  char* device = DeviceMemory(kRoom);
  std::mt19937 random(3);
  for (const size_t size : {kMiB / 2, 3 * kMiB + 5, 8 * kMiB - 1, 8 * kMiB, 8 * kMiB + 1,
                            16 * kMiB - 1, 16 * kMiB + 63, 17 * kMiB + 4099}) {
    const size_t from = random() % 100;
    const size_t at = random() % 100;
    const size_t to = random() % 100;
    const auto placed = [&](size_t offset) {
      return std::string(kRoom, 0).replace(offset, size, source, from, size);
    };
    std::memset(device, 0, kRoom);
    std::string back(kRoom, 0);
    ASSERT_OK(
        cudaMemcpyAsync(device + at, &source[from], size, cudaMemcpyDefault, cudaStreamPerThread));
    EXPECT_TRUE(std::string_view(device, kRoom) == placed(at)) << size;
    ASSERT_OK(cudaMemcpy(&back[to], device + at, size, cudaMemcpyDefault));
    EXPECT_TRUE(back == placed(to)) << size;
  }
  EXPECT_EQ(Staged(), 16);
}

TEST(Staging, RandomBoxesCopyJustTheirBytes) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=3");
  std::mt19937 random(4);
  for (const size_t width : {size_t{700}, size_t{4097}, 5 * kMiB + 3}) {
    const size_t rows = 1 + random() % (4 * kMiB / width + 2);
    const cudaExtent box{width, rows, 8 * kMiB / (width * rows) + 1};
    const auto room = [&] {
      return cudaPitchedPtr{nullptr, width + 9 + random() % 50, 0, rows + 1};
    };
    const auto bytes = [&](const cudaPitchedPtr& p) { return p.pitch * p.ysize * (box.depth + 1); };
    cudaMemcpy3DParms there{.srcArray = nullptr,
                            .srcPos = {3, 1, 0},
                            .srcPtr = room(),
                            .dstArray = nullptr,
                            .dstPos = {9, 0, 1},
                            .dstPtr = room(),
                            .extent = box,
                            .kind = cudaMemcpyHostToDevice};
    std::string source = Noise(bytes(there.srcPtr));
    there.srcPtr.ptr = source.data();
    there.dstPtr.ptr = DeviceMemory(bytes(there.dstPtr));
    std::string result(source.size(), 0);
    cudaMemcpy3DParms back = there;
    std::swap(back.srcPos, back.dstPos);
    std::swap(back.srcPtr, back.dstPtr);
    back.dstPtr.ptr = result.data();
    back.kind = cudaMemcpyDefault;
    ASSERT_OK(cudaMemcpy3D(&there) ?: cudaMemcpy3D(&back));

    std::string on_device(bytes(there.dstPtr), 0);
    std::string on_host(source.size(), 0);
    for (size_t i = 0; i < rows * box.depth; ++i) {
      const auto at = [&](const cudaPitchedPtr& p, cudaPos pos) {
        return ((pos.z + i / rows) * p.ysize + pos.y + i % rows) * p.pitch + pos.x;
      };
      const size_t from = at(there.srcPtr, there.srcPos);
      on_device.replace(at(there.dstPtr, there.dstPos), width, source, from, width);
      on_host.replace(from, width, source, from, width);
    }
    EXPECT_EQ(std::memcmp(there.dstPtr.ptr, on_device.data(), on_device.size()), 0) << width;
    EXPECT_TRUE(result == on_host) << width;
    there.dstPos.z = 2;
    EXPECT_EQ(cudaMemcpy3D(&there), cudaErrorInvalidValue);
  }
  EXPECT_EQ(Staged(), 6);
}

TEST(Staging, TheDriverKeepsWhatItHasToJudgeOrDoesAsWell) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=3", "MYCUDART_DRYRUN_GPUS=90,90");
  constexpr size_t kSize = 9 * kMiB;
  std::string host = Noise(kSize + 1);
  char* device = DeviceMemory(kSize);
  EXPECT_EQ(cudaMemcpy(device, host.data(), kSize + 1, cudaMemcpyHostToDevice),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(host.data(), device + 1, kSize, cudaMemcpyDeviceToHost),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(device, nullptr, kSize, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(device, host.data(), kSize, cudaMemcpyDeviceToDevice),
            cudaErrorInvalidValue);
  EXPECT_EQ(device[0], 0);

  void* other = nullptr;
  EXPECT_OK(cudaMemcpy(device, host.data(), kMiB / 2 - 1, cudaMemcpyHostToDevice));
  EXPECT_OK(cudaMallocHost(&other, kSize)
                ?: cudaMemcpy(device, other, kSize, cudaMemcpyHostToDevice));
  EXPECT_OK(cudaMallocManaged(&other, kSize)
                ?: cudaMemcpy(other, host.data(), kSize, cudaMemcpyDefault));
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  ASSERT_OK(cudaStreamCreate(&stream)
                ?: cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaMemcpyAsync(device, host.data(), kSize, cudaMemcpyHostToDevice, stream));
  ASSERT_OK(cudaStreamEndCapture(stream, &graph));
  ASSERT_OK(cudaSetDevice(1));
  EXPECT_OK(cudaMemcpy(device, host.data(), kSize, cudaMemcpyHostToDevice));
  EXPECT_EQ(Staged(), 0);
}

TEST(Staging, AFreshDestinationStaysOneMapping) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=3");
  constexpr size_t kSize = 16 * kMiB;
  auto* host = static_cast<char*>(
      mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_OK(cudaMemcpy(host + 1, DeviceMemory(kSize), kSize - 2, cudaMemcpyDeviceToHost));
  EXPECT_EQ(Staged(), 1);
  EXPECT_NE(mremap(host, kSize, 2 * kSize, MREMAP_MAYMOVE), MAP_FAILED);
}

TEST(Staging, IsOffByDefault) {
  IN_OWN_PROCESS();
  EXPECT_THAT(CallsOf("Pointer", [] { ExpectRoundTrip(8 * kMiB); }), IsEmpty());
}

TEST(Staging, IsConsideredUnderFastWithFourCpus) {
  IN_OWN_PROCESS("MYCUDART_FAST=1", "MYCUDART_LOG=off");
  const bool is_considered = !CallsOf("Pointer", [] { ExpectRoundTrip(8 * kMiB); }).empty();
  EXPECT_EQ(is_considered, AllowedCpus() >= 4);
}

TEST(Staging, OneCpuIsLeftToTheDriver) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=Auto");
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  const std::string host(16 * kMiB, 1);
  char* device = DeviceMemory(host.size());
  EXPECT_THAT(
      CallsOf("Host",
              [&] {
                for (int i = 0; i < 34; ++i)
                  EXPECT_OK(cudaMemcpy(device, host.data(), host.size(), cudaMemcpyHostToDevice));
              }),
      IsEmpty());
}

TEST(Staging, TheSettingTurnsItOff) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=Off ", "MYCUDART_FAST=1", "MYCUDART_LOG=off");
  EXPECT_THAT(CallsOf("Pointer", [] { ExpectRoundTrip(8 * kMiB); }), IsEmpty());
}

TEST(Staging, IsOffUnderNsightCompute) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=2", "NV_COMPUTE_PROFILER_PERFWORKS_DIR=.");
  ExpectRoundTrip(8 * kMiB);
  EXPECT_EQ(Staged(), 0);
}

TEST(Staging, ABadSettingIsNamed) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=many");
  EXPECT_EQ(
      StderrOf([] { ExpectRoundTrip(8 * kMiB); }),
      "mycudart: MYCUDART_COPY_THREADS is \"many\", but must be auto or a number from 0 to 32\n");
}

TEST(Staging, WithoutEventsOrPinnedMemoryTheDriverCopies) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=2");
  FailOnce("cuEventCreate", CUDA_ERROR_OUT_OF_MEMORY);
  ExpectRoundTrip(8 * kMiB);
  EXPECT_EQ(Staged(), 1);
  ASSERT_OK(cudaDeviceReset());
  FailOnce("cuMemHostRegister", CUDA_ERROR_OUT_OF_MEMORY);
  ExpectRoundTrip(8 * kMiB);
  EXPECT_EQ(Staged(), 1);
  EXPECT_OK(cudaGetLastError());
}

TEST(Staging, WithoutThreadsTheDriverCopies) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer takes over the threads' stacks.";
#endif
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=2");
  pthread_attr_t huge_stack;
  pthread_attr_init(&huge_stack);
  pthread_attr_setstacksize(&huge_stack, size_t{1} << 50);
  ASSERT_EQ(pthread_setattr_default_np(&huge_stack), 0);
  ExpectRoundTrip(8 * kMiB);
  EXPECT_EQ(Staged(), 0);
}

TEST(Staging, WhicheverCallIsRefusedTheCopyIsRightAndLeavesNothingBehind) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=3");
  ExpectRoundTrip(8 * kMiB);
  const size_t objects = standin::LiveObjects();
  for (const char* call : {"cuMemHostGetDevicePointer", "cuGraphCreate", "cuGraphAddBatchMemOpNode",
                           "cuGraphAddMemcpyNode", "cuGraphAddEventRecordNode",
                           "cuGraphInstantiateWithFlags", "cuGraphLaunch"}) {
    const uint64_t before = Staged();
    FailOnce(call, CUDA_ERROR_OUT_OF_MEMORY);
    ExpectRoundTrip(8 * kMiB);
    EXPECT_EQ(Staged(), before + 1) << call;
    EXPECT_EQ(standin::LiveObjects(), objects) << call;
  }
  EXPECT_OK(cudaGetLastError());
}

TEST(Staging, AFaultIsReturned) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=3", "MYCUDART_LOG=off");
  std::string host(8 * kMiB, 1);
  char* device = DeviceMemory(host.size());
  FailOnce("cuEventSynchronize", CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(cudaMemcpy(host.data(), device, host.size(), cudaMemcpyDeviceToHost),
            cudaErrorIllegalAddress);
}

// Another thread's work, straight through the driver, gets in before each of the copy's calls.
TEST(Staging, IsOneOperationInItsStream) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=3");
  std::string host(21 * kMiB, 0);
  char* device = DeviceMemory(host.size());
  char step = 0;
  standin::SetHook([&](std::string_view function) {
    if (function.starts_with("cuMemset")) return CUDA_SUCCESS;
    for (const char* end : {device, device + host.size() - 1})
      cuMemsetD8(reinterpret_cast<CUdeviceptr>(end), step, 1);
    ++step;
    return CUDA_SUCCESS;
  });
  EXPECT_OK(cudaMemcpy(host.data(), device, host.size(), cudaMemcpyDeviceToHost));
  standin::SetHook(nullptr);
  EXPECT_NE(host.front(), 0);
  EXPECT_EQ(host.front(), host.back());
  EXPECT_EQ(Staged(), 1);
}

TEST(Staging, WaitsForItselfAndNotForItsStream) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=3");
  EXPECT_THAT(CallsOf("Synchronize", [] { ExpectRoundTrip(8 * kMiB); }),
              ElementsAre("cuEventSynchronize", "cuEventSynchronize"));
}

TEST(Staging, LeavesAStreamThatBeginsToCaptureMeanwhileToTheDriver) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=3");
  const std::string host(8 * kMiB, 1);
  char* device = DeviceMemory(host.size());
  cudaStream_t stream = nullptr;
  ASSERT_OK(cudaStreamCreate(&stream));
  standin::SetHook([=](std::string_view function) {
    if (function != "cuGraphInstantiateWithFlags") return CUDA_SUCCESS;
    return cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  });
  EXPECT_OK(cudaMemcpyAsync(device, host.data(), host.size(), cudaMemcpyHostToDevice, stream));
  EXPECT_EQ(Staged(), 0);
}

TEST(Staging, GoesOnHoweverACaptureEnds) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=2");
  for (const auto& [how, ending] : CaptureEndings()) {
    const uint64_t before = Staged();
    ending();
    ExpectRoundTrip(8 * kMiB);
    EXPECT_EQ(Staged(), before + 2) << how;
  }
}

TEST(Staging, LeavesOutAGpuThatSharesTheHostsMemory) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=2", "MYCUDART_DRYRUN_GPUS=121,120");
  ExpectRoundTrip(8 * kMiB);
  EXPECT_EQ(Staged(), 0);
  ASSERT_OK(cudaSetDevice(1));
  ExpectRoundTrip(8 * kMiB);
  EXPECT_EQ(Staged(), 2);
}

TEST(Staging, AResetOfOneGpuLeavesAnothersCopyAlone) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=2", "MYCUDART_DRYRUN_GPUS=90,90");
  ExpectRoundTrip(8 * kMiB);
  ASSERT_OK(cudaSetDevice(1));
  standin::SetHook([](std::string_view function) {
    return function == "cuGraphLaunch" ? cuDevicePrimaryCtxReset(0) : CUDA_SUCCESS;
  });
  ExpectRoundTrip(8 * kMiB);
  EXPECT_EQ(Staged(), 4);
}

TEST(Staging, ThreadsShareOneRingWhichIsPinnedAgainAfterAReset) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=2");
  for (int life = 0; life < 2; ++life) {
    ASSERT_OK(cudaSetDevice(0));
    EXPECT_THAT(CallsOf("HostRegister",
                        [] {
                          std::list<std::jthread> threads;
                          for (unsigned seed = 0; seed < 3; ++seed)
                            threads.emplace_back(ExpectRoundTrip, 9 * kMiB, seed);
                        }),
                ElementsAre(HasSubstr("cuMemHostRegister")));
    ASSERT_OK(cudaDeviceReset());
  }
}

TEST(Staging, SleepsWhereTheProgramAsksForThat) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=3");
  ASSERT_OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  EXPECT_THAT(CallsOf("Synchronize", [] { ExpectRoundTrip(9 * kMiB); }), testing::SizeIs(4));
  EXPECT_EQ(Staged(), 2);
}

TEST(Staging, LeavesAFaultInTheBufferToTheCallingThread) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer takes over the handlers.";
#endif
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=3");
  constexpr size_t kSize = 9 * kMiB;
  static thread_local char* own_buffer = nullptr;
  static std::atomic<int> faults = 0;
  std::signal(SIGSEGV, [](int) {
    if (own_buffer == nullptr) _exit(3);
    faults += 1 + mprotect(own_buffer, kSize, PROT_READ | PROT_WRITE);
  });
  own_buffer = static_cast<char*>(
      mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  char* device = DeviceMemory(kSize);
  ASSERT_EQ(mprotect(own_buffer + 5 * kMiB, 4096, PROT_NONE), 0);
  EXPECT_OK(cudaMemcpy(device, own_buffer, kSize, cudaMemcpyHostToDevice));
  ASSERT_EQ(mprotect(own_buffer + 5 * kMiB, 4096, PROT_READ), 0);
  EXPECT_OK(cudaMemcpy(own_buffer, device, kSize, cudaMemcpyDeviceToHost));
  EXPECT_EQ(faults, 2);
  EXPECT_EQ(Staged(), 0);

  constexpr int kPopulateRead = 22;
  const bool can_check = madvise(own_buffer, 4096, kPopulateRead) == 0 &&
                         mprotect(own_buffer, 4096, PROT_NONE) == 0 &&
                         madvise(own_buffer, 4096, kPopulateRead) != 0;
  ExpectRoundTrip(kSize);
  EXPECT_EQ(Staged(), can_check ? 2 : 0);
}

}  // namespace
}  // namespace mycudart::test
