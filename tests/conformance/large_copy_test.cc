// Pageable copies of a size that our runtime stages itself. They must mean what the driver's do.
#include <sys/wait.h>

#include <list>
#include <random>

#include "conformance/conformance.h"
#include "mycudart/counters.h"

// However busy the machine is.
#define STAGING() IN_OWN_PROCESS("MYCUDART_COPY_THREADS=4")

namespace mycudart::test {
namespace {

using LargeCopy = OnGpu;

constexpr size_t kInts = 6 << 20;
constexpr size_t kBytes = kInts * sizeof(int);

void ExpectStaged(uint64_t least, uint64_t most) {
  if (mycudartGetCount == nullptr) return;  // NVIDIA's runtime.
  EXPECT_THAT(mycudartGetCount(mycudartCopiesStaged),
              testing::AllOf(testing::Ge(least), testing::Le(most)));
}

// These hold for a copy that goes in one piece too.
struct StagedCopy : OnGpu, testing::WithParamInterface<size_t> {
  static size_t Ints() { return GetParam(); }
  static size_t Bytes() { return Ints() * sizeof(int); }

  // Such an upload is left to the driver if it is asynchronous and its stream is busy.
  static void ExpectStaged(uint64_t least, uint64_t most) {
    test::ExpectStaged(Ints() == kInts ? least : least / 2, most);
  }
};
INSTANTIATE_TEST_SUITE_P(, StagedCopy, testing::Values(1 << 18, kInts));

// Device memory that no copy has touched.
struct DeviceBytes : Owned<void*, cudaFree> {
  explicit DeviceBytes(size_t bytes = kBytes) {
    EXPECT_OK(cudaMalloc(&*this, bytes));
    EXPECT_OK(cudaMemset(*this, 0, bytes));
    EXPECT_OK(cudaStreamSynchronize(nullptr));
  }
  int* ints() const { return static_cast<int*>(static_cast<void*>(*this)); }
  char* bytes() const { return static_cast<char*>(static_cast<void*>(*this)); }
};

void Dawdle(cudaStream_t stream) {
  EXPECT_OK(cudaLaunchHostFunc(stream, [](void*) { usleep(50'000); }, nullptr));
}

void ExpectRoundTrip(int first, cudaStream_t stream, size_t ints = kInts) {
  const size_t bytes = ints * sizeof(int);
  const DeviceBytes device(bytes);
  std::vector<int> there(ints);
  std::vector<int> back(ints);
  std::iota(there.begin(), there.end(), first);
  EXPECT_OK(cudaMemcpyAsync(device, there.data(), bytes, cudaMemcpyHostToDevice, stream));
  EXPECT_OK(cudaMemcpyAsync(back.data(), device, bytes, cudaMemcpyDeviceToHost, stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_TRUE(back == there);
}

TEST_F(LargeCopy, OddSizesAndAlignmentsCopyJustTheirBytes) {
  STAGING();
  constexpr size_t kRoom = 48 << 20;
  const std::vector<int> numbers = Iota(kRoom / sizeof(int));
  const std::string_view source(reinterpret_cast<const char*>(numbers.data()), kRoom);
  std::mt19937 random(7);
  for (int i = 0; i < 10; ++i) {
    const size_t size = (8 << 20) + random() % (39 << 20);
    const size_t from = random() % 5000;
    const size_t at = random() % 5000;
    const size_t to = random() % 5000;
    const DeviceBytes device(kRoom);
    const auto placed = [&](size_t offset) {
      return std::string(kRoom, 0).replace(offset, size, source, from, size);
    };
    std::string back(kRoom, 0);
    ASSERT_OK(cudaMemcpy(device.bytes() + at, &source[from], size,
                         i % 2 != 0 ? cudaMemcpyDefault : cudaMemcpyHostToDevice));
    ASSERT_OK(cudaMemcpy(&back[to], device.bytes() + at, size,
                         i % 2 != 0 ? cudaMemcpyDefault : cudaMemcpyDeviceToHost));
    EXPECT_TRUE(back == placed(to)) << size;
    ASSERT_OK(CU(cuMemcpyDtoH)(back.data(), reinterpret_cast<CUdeviceptr>(device.bytes()), kRoom));
    EXPECT_TRUE(back == placed(at)) << size;
  }
  const int staged = IsUnderShim() ? 30 : 20;  // Which also stages the driver's copies.
  ExpectStaged(staged, staged);
}

TEST_P(StagedCopy, ComesBetweenTheKernelsOfItsStreamAndThenNeedsTheHostBufferNoMore) {
  STAGING();
  const Stream own;
  for (cudaStream_t stream :
       {static_cast<cudaStream_t>(own), cudaStreamPerThread, cudaStreamLegacy}) {
    const DeviceBytes device;
    std::vector<int> host(Ints(), 5);
    Dawdle(stream);
    LaunchStore(device.ints(), -1, stream);
    ASSERT_OK(cudaMemcpyAsync(device, host.data(), Bytes(), cudaMemcpyHostToDevice, stream));
    std::ranges::fill(host, 0);
    Dawdle(stream);
    ASSERT_OK(Launch(Config(1, 1, 0, stream), Add, device.ints(), 1));
    ASSERT_OK(Launch(Config(1, 1, 0, stream), Add, device.ints() + Ints() - 1, 2));
    ASSERT_OK(cudaMemcpyAsync(host.data(), device, Bytes(), cudaMemcpyDeviceToHost, stream));
    LaunchStore(device.ints() + Ints() - 1, -1, stream);
    EXPECT_THAT((std::array{host.front(), host[Ints() / 2], host.back()}), ElementsAre(6, 5, 7));
  }
  ExpectStaged(6, 6);
}

TEST_P(StagedCopy, OnTheLegacyStreamWaitsForBlockingStreamsAndNoOthers) {
  STAGING();
  const DeviceBytes device;
  const Stream blocking(cudaStreamDefault);
  const Stream unrelated;
  std::vector<int> host(Ints(), 1);
  LaunchStore(device.ints(), 0);  // Loading a kernel would wait for the other stream.
  const Blocked blocked(unrelated);
  Dawdle(blocking);
  ASSERT_OK(cudaLaunchHostFunc(
      blocking, [](void* first) { *static_cast<int*>(first) = 8; }, host.data()));
  LaunchStore(device.ints() + 1, -1, blocking);
  ASSERT_OK(cudaMemcpy(device, host.data(), Bytes(), cudaMemcpyHostToDevice));
  Dawdle(blocking);
  LaunchStore(device.ints() + 2, 9, blocking);
  ASSERT_OK(cudaMemcpy(host.data(), device, Bytes(), cudaMemcpyDeviceToHost));
  EXPECT_THAT((std::array{host[0], host[1], host[2]}), ElementsAre(8, 1, 9));
  EXPECT_EQ(cudaStreamQuery(unrelated), cudaErrorNotReady);
  ExpectStaged(2, 2);
}

TEST_P(StagedCopy, OneThatOverrunsItsAllocationFailsWhole) {
  STAGING();
  const DeviceBytes device(Bytes() - 4);
  const DeviceBytes next;
  std::vector<int> host(Ints(), 1);
  EXPECT_EQ(cudaMemcpy(device, host.data(), Bytes(), cudaMemcpyHostToDevice),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(host.data(), device, Bytes(), cudaMemcpyDeviceToHost),
            cudaErrorInvalidValue);
  EXPECT_EQ(host.front(), 1);
  ASSERT_OK(cudaMemcpy(host.data(), device, Bytes() - 4, cudaMemcpyDeviceToHost));
  EXPECT_EQ(std::ranges::count(host, 0), Ints() - 1);
  ExpectStaged(1, 1);
}

TEST_F(LargeCopy, OfRowsCopiesJustTheirBytesAndFailsWholeIfTheyOverrun) {
  STAGING();
  for (const size_t width : {size_t{67}, size_t{4096}, size_t{(5 << 20) + 1}}) {
    const size_t rows = (9 << 20) / width + 1;
    const size_t pitch = width + 13;
    const size_t span = pitch * (rows - 1) + width;
    const std::vector<int> numbers = Iota(span / sizeof(int) + 1);
    const std::string_view source(reinterpret_cast<const char*>(numbers.data()), span);
    const DeviceBytes device(span);
    std::string spread(span, 0);
    for (size_t y = 0; y < rows; ++y) spread.replace(y * pitch, width, source, y * width, width);
    EXPECT_EQ(cudaMemcpy2D(device.bytes() + 1, pitch, source.data(), width, width, rows,
                           cudaMemcpyHostToDevice),
              cudaErrorInvalidValue);
    ASSERT_OK(cudaMemcpy2D(device, pitch, source.data(), width, width, rows, cudaMemcpyDefault));
    std::string back(span, 0);
    ASSERT_OK(cudaMemcpy(back.data(), device, span, cudaMemcpyDeviceToHost));
    EXPECT_TRUE(back == spread) << width;
    back.assign(span, 0);
    ASSERT_OK(cudaMemset(device, 7, span));
    ASSERT_OK(
        cudaMemcpy2DAsync(back.data(), pitch, device, pitch, width, rows, cudaMemcpyDeviceToHost));
    EXPECT_EQ(std::ranges::count(back, 7), width * rows);
    EXPECT_EQ(back[width] + back[pitch - 1], 0);
  }
  ExpectStaged(9, 9);
}

TEST_F(LargeCopy, OfABoxComesBackAsItWent) {
  STAGING();
  const cudaExtent box{1000, 300, 40};
  cudaPitchedPtr device{};
  ASSERT_OK(cudaMalloc3D(&device, {1100, 310, 42}));
  std::vector<int> there = Iota(box.width * box.height * box.depth / sizeof(int));
  std::vector<int> back(there.size());
  cudaMemcpy3DParms copy{nullptr,
                         {},
                         {there.data(), box.width, box.width, box.height},
                         nullptr,
                         {100, 10, 2},
                         device,
                         box,
                         cudaMemcpyHostToDevice};
  ASSERT_OK(cudaMemcpy3D(&copy));
  int last = 0;
  ASSERT_OK(cudaMemcpy(&last, static_cast<char*>(device.ptr) + device.pitch * (310 * 42 - 1) + 1096,
                       sizeof last, cudaMemcpyDeviceToHost));
  EXPECT_EQ(last, there.back());
  copy = {nullptr, copy.dstPos, device, nullptr, {}, copy.srcPtr, box, cudaMemcpyDeviceToHost};
  copy.dstPtr.ptr = back.data();
  ASSERT_OK(cudaMemcpy3DAsync(&copy) ?: cudaFree(device.ptr));
  EXPECT_TRUE(back == there);
  ExpectStaged(2, 2);
}

// As PyTorch's expandable segments are made. The fifth piece is read-only, and the sixth is
// missing.
TEST_F(LargeCopy, CrossesMappedPiecesButNoGapOrProtection) {
  STAGING();
  constexpr size_t kPiece = 6 << 20;
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUdeviceptr start = 0;
  ASSERT_OK(cudaFree(nullptr));
  ASSERT_OK(CU(cuMemAddressReserve)(&start, 7 * kPiece, 0, 0, 0));
  for (const size_t i : {0, 1, 2, 3, 4, 6}) {
    CUmemGenericAllocationHandle piece = 0;
    const CUmemAccessDesc access{properties.location, i == 4 ? CU_MEM_ACCESS_FLAGS_PROT_READ
                                                             : CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    ASSERT_OK(CU(cuMemCreate)(&piece, kPiece, &properties, 0));
    ASSERT_OK(CU(cuMemMap)(start + i * kPiece, kPiece, 0, piece, 0));
    ASSERT_OK(CU(cuMemSetAccess)(start + i * kPiece, kPiece, &access, 1));
  }
  char* device = reinterpret_cast<char*>(start);
  const std::vector<int> there = Iota(kInts - 1);
  std::vector<int> back(kInts - 1);
  ASSERT_OK(cudaMemcpy(device + 4, there.data(), kBytes - 4, cudaMemcpyHostToDevice));
  ASSERT_OK(cudaMemcpy(back.data(), device + 4, kBytes - 4, cudaMemcpyDeviceToHost));
  EXPECT_TRUE(back == there);
  EXPECT_EQ(cudaMemcpy(device + 8, there.data(), kBytes - 4, cudaMemcpyHostToDevice),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(back.data(), device + 3 * kPiece, kBytes - 4, cudaMemcpyDeviceToHost),
            cudaErrorInvalidValue);
  ExpectStaged(2, 2);
}

TEST_P(StagedCopy, WorksWithAPoolsMemory) {
  STAGING();
  const Stream stream;
  void* device = nullptr;
  const std::vector<int> there = Iota(Ints() + 1);
  std::vector<int> back(Ints() + 1);
  ASSERT_OK(cudaMallocAsync(&device, Bytes() + 4, stream));
  ASSERT_OK(cudaMemcpyAsync(device, there.data(), Bytes() + 4, cudaMemcpyHostToDevice, stream));
  ASSERT_OK(cudaMemcpyAsync(back.data(), device, Bytes() + 4, cudaMemcpyDeviceToHost, stream));
  EXPECT_OK(cudaFreeAsync(device, stream));
  EXPECT_TRUE(back == there);
  ExpectStaged(2, 2);
}

TEST_P(StagedCopy, IsCapturedAsOneNodeAndSpoilsNoOtherCapture) {
  STAGING();
  const DeviceBytes device;
  const Stream captured;
  const Stream other;
  const std::vector<int> host(Ints(), 3);
  Owned<cudaGraph_t, cudaGraphDestroy> graph;
  // Through the driver, so that the runtime does not know of it.
  ASSERT_OK(CU(cuStreamBeginCapture)(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
  ASSERT_OK(cudaMemcpyAsync(device, host.data(), Bytes(), cudaMemcpyHostToDevice, captured));
  OnNewThread([&] {
    EXPECT_OK(cudaMemcpyAsync(device, host.data(), Bytes(), cudaMemcpyHostToDevice, other));
  });
  ASSERT_OK(CU(cuStreamEndCapture)(captured, &graph));
  size_t nodes = 0;
  ASSERT_OK(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 1);
  ExpectStaged(1, 1);
}

// The other thread goes straight to the driver, as cuBLAS does.
TEST_P(StagedCopy, IsOneOperationAmongAnotherThreadsOnItsStream) {
  SKIP_ON_CPU("the speed to fill megabytes every 50 microseconds");
  STAGING();
  const Stream own;
  const DeviceBytes device;
  std::vector<int> host(Ints());
  for (cudaStream_t stream : {static_cast<cudaStream_t>(own), cudaStreamLegacy}) {
    ASSERT_OK(cudaDeviceSynchronize());  // On a busy GPU, the last stream still has memsets to do.
    const std::jthread other([&, context = CurrentContext()](const std::stop_token& stop) {
      CU(cuCtxSetCurrent)(context);
      for (unsigned step = 1; !stop.stop_requested(); ++step, usleep(50))
        EXPECT_OK(CU(cuMemsetD32Async)(reinterpret_cast<CUdeviceptr>(device.bytes()), step, Ints(),
                                       stream));
    });
    for (int round = 0; round < 20; ++round) {
      ASSERT_OK(cudaMemcpyAsync(host.data(), device, Bytes(), cudaMemcpyDeviceToHost, stream));
      EXPECT_EQ(std::ranges::count(host, host.front()), Ints());
    }
  }
  ExpectStaged(40, 40);
}

// While the copy waits for earlier work, another thread queues a look at the host's memory, and a
// kernel that ends only when the copy has returned.
TEST_F(LargeCopy, KeepsItsPlaceAndWaitsForNoLaterWork) {
  STAGING();
  const Stream stream;
  const DeviceBytes device;
  static std::vector<int> host(kInts, 1);
  static int seen = -1;
  int* flag = nullptr;
  ASSERT_OK(cudaMallocHost(&flag, sizeof *flag));
  *flag = 1;
  ASSERT_OK(Launch(Config(1, 1, 0, stream), AwaitRelease, flag));  // Loads it.
  ExpectRoundTrip(0, stream);
  *flag = 0;
  for (int i = 0; i < 10; ++i) Dawdle(stream);
  std::jthread other([&] {
    usleep(250'000);
    EXPECT_OK(cudaLaunchHostFunc(stream, [](void*) { seen = host.back(); }, nullptr));
    EXPECT_OK(Launch(Config(1, 1, 0, stream), AwaitRelease, flag));
  });
  ASSERT_OK(cudaMemcpyAsync(host.data(), device, kBytes, cudaMemcpyDeviceToHost, stream));
  other.join();
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  *flag = 1;
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(seen, 0);
  ExpectStaged(3, 3);
}

TEST_F(LargeCopy, NeedsNoRoomOnAGpuThatIsFullOfKernels) {
  STAGING();
  const Stream busy;
  const DeviceBytes device;
  int* flag = nullptr;
  int sms = 0;
  ASSERT_OK(cudaMalloc(&flag, sizeof *flag) ?: cudaMemset(flag, 0, sizeof *flag));
  ASSERT_OK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0)
                ?: cudaDeviceSynchronize());
  ASSERT_OK(Launch(Config(2 * sms, 1024, 0, busy), AwaitRelease, flag));
  std::vector<int> host(kInts, 1);
  // The last chunk is so short that the driver might think of copying it with a kernel.
  for (const size_t bytes : {kBytes, size_t{(8 << 20) + 4}, size_t{1 << 20}}) {
    EXPECT_OK(cudaMemcpy(device, host.data(), bytes, cudaMemcpyHostToDevice));
    EXPECT_OK(cudaMemcpy(host.data(), device, bytes, cudaMemcpyDeviceToHost));
  }
  EXPECT_EQ(cudaStreamQuery(busy), cudaErrorNotReady);
  EXPECT_OK(cudaMemcpy(flag, host.data(), sizeof *flag, cudaMemcpyHostToDevice));
  EXPECT_OK(cudaStreamSynchronize(busy));
  ExpectStaged(6, 6);
}

// These calls wait for the GPU, some of them with the driver's lock held.
TEST_P(StagedCopy, GoesOnWhileOtherThreadsWaitForIt) {
  STAGING();
  ASSERT_OK(cudaFree(nullptr));
  const std::jthread other([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Buffer small(1 << 16);
      EXPECT_EQ(small.Values().back(), 0);
    }
  });
  for (int round = 0; round < 20; ++round) ExpectRoundTrip(round, nullptr, Ints());
  ExpectStaged(40, 40);
}

TEST_F(LargeCopy, WorksWhenLaunchesBlock) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=4", "CUDA_LAUNCH_BLOCKING=1",
                 "CUDA_DEVICE_MAX_CONNECTIONS=1");
  ExpectRoundTrip(1, nullptr);
  ExpectStaged(2, 2);
}

TEST_P(StagedCopy, ACaptureThatBeginsMeanwhileFailsNeither) {
  STAGING();
  const DeviceBytes device;
  const Stream blocking(cudaStreamDefault);
  std::vector<int> host(Ints());
  ExpectRoundTrip(0, nullptr, Ints());
  for (int i = 0; i < 10; ++i) Dawdle(nullptr);
  std::jthread copier(
      [&] { EXPECT_OK(cudaMemcpy(host.data(), device, Bytes(), cudaMemcpyDeviceToHost)); });
  usleep(250'000);
  Owned<cudaGraph_t, cudaGraphDestroy> graph;
  EXPECT_OK(cudaStreamBeginCapture(blocking, cudaStreamCaptureModeThreadLocal));
  copier.join();
  EXPECT_OK(cudaStreamEndCapture(blocking, &graph));
  ExpectStaged(3, 3);
}

// The CPUs have to be idle, and the GPU's free memory is measured.
TEST_F(LargeCopy, IsStagedFromTheFirstOneAndTakesNoMemoryAlone) {
  if (std::thread::hardware_concurrency() < 8) GTEST_SKIP() << "It needs 8 CPUs.";
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=auto");
  std::vector<char> host(256 << 20, 1);
  const DeviceBytes device(host.size());
  size_t free[2] = {};
  size_t total = 0;
  ASSERT_OK(cudaMemGetInfo(&free[0], &total));
  EXPECT_OK(cudaMemcpy(device, host.data(), 32 << 20, cudaMemcpyHostToDevice));
  ExpectStaged(1, 1);
  for (int i = 0; i < 10; ++i)
    EXPECT_OK(cudaMemcpy(device, host.data(), host.size(), cudaMemcpyHostToDevice));
  ExpectStaged(2, 11);
  ASSERT_OK(cudaMemGetInfo(&free[1], &total));
  EXPECT_EQ(free[0], free[1]);
}

TEST_P(StagedCopy, ManyThreadsCopyAtOnce) {
  STAGING();
  std::list<std::jthread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([i] {
      for (int round = 0; round < 3; ++round)
        ExpectRoundTrip(i * 100 + round, cudaStreamPerThread, Ints());
    });
  }
  threads.clear();
  ExpectStaged(1, 48);
}

TEST_P(StagedCopy, GoesOnAfterResetsAndAForkAndInAnExitHandler) {
  STAGING();
  ExpectRoundTrip(1, nullptr, Ints());
  ASSERT_OK(cudaDeviceReset());
  ExpectRoundTrip(2, nullptr, Ints());
  ASSERT_OK(CU(cuDevicePrimaryCtxReset)(0));
  ExpectRoundTrip(3, nullptr, Ints());
  std::fflush(nullptr);
  if (fork() == 0) std::exit(cudaFree(nullptr) == cudaErrorInitializationError ? 0 : 1);
  int status = -1;
  wait(&status);
  EXPECT_EQ(status, 0);
  ExpectRoundTrip(4, nullptr, Ints());
  ExpectStaged(8, 8);

  static const DeviceBytes& device = *new DeviceBytes;
  std::atexit([] {
    std::vector<int> host(Ints(), 1);
    if (cudaMemcpy(host.data(), device, Bytes(), cudaMemcpyDeviceToHost) != cudaSuccess ||
        host.back() != 0)
      _exit(1);
  });
}

TEST_P(StagedCopy, ReportsAFault) {
  STAGING();
  void* device = nullptr;
  ASSERT_OK(cudaMalloc(&device, Bytes()));
  std::vector<int> host(Ints());
  Dawdle(nullptr);
  ASSERT_OK(Launch(Config(), Fault));
  EXPECT_EQ(cudaMemcpy(host.data(), device, Bytes(), cudaMemcpyDeviceToHost),
            cudaErrorIllegalAddress);
}

// Streams share a few hardware queues, in which a second kernel waits for its stream's first.
void ExpectNoWaitForOtherStreams() {
  const std::array<Stream, 16> busy;
  const Stream stream;
  const DeviceBytes device;
  std::vector<int> host(kInts, 1);
  int* flag = nullptr;
  ASSERT_OK(cudaMallocHost(&flag, sizeof *flag));
  for (const size_t width : {kBytes, size_t{4096}, size_t{64}}) {
    for (const bool up : {true, false}) {
      *flag = 1;
      ASSERT_OK(Launch(Config(1, 1, 0, stream), AwaitRelease, flag) ?: cudaDeviceSynchronize());
      *flag = 0;
      for (int round = 0; round < 2; ++round) {
        for (const Stream& other : busy)
          ASSERT_OK(Launch(Config(1, 1, 0, other), AwaitRelease, flag));
      }
      const size_t rows = std::max<size_t>(kBytes / width / 2, 1);
      const size_t pitch = kBytes / rows;
      EXPECT_OK(cudaMemcpy2DAsync(up ? device.ints() : host.data(), pitch,
                                  up ? host.data() : device.ints(), pitch, width, rows,
                                  cudaMemcpyDefault, stream));
      EXPECT_OK(cudaStreamSynchronize(stream));
      for (const Stream& other : busy) EXPECT_EQ(cudaStreamQuery(other), cudaErrorNotReady);
      *flag = 1;
      ASSERT_OK(cudaDeviceSynchronize());
    }
  }
  ExpectStaged(6, 6);
}

TEST_F(LargeCopy, ASmallUploadKeepsItsBytesWhileTheNextOnesFollow) {
  STAGING();
  constexpr size_t kPart = kInts / 24;
  const DeviceBytes device;
  const std::array<Stream, 3> streams;
  std::vector<int> host(kInts);
  for (int part = 0; part < 24; ++part) {
    std::iota(host.begin(), host.begin() + kPart, part * kPart);
    ASSERT_OK(cudaMemcpyAsync(device.ints() + part * kPart, host.data(), kPart * sizeof(int),
                              cudaMemcpyHostToDevice, streams[part % 3]));
  }
  ASSERT_OK(cudaDeviceSynchronize());
  ASSERT_OK(cudaMemcpy(host.data(), device, kBytes, cudaMemcpyDeviceToHost));
  EXPECT_TRUE(host == Iota(kInts));
  ExpectStaged(2, 25);
}

TEST_F(LargeCopy, WaitsForNoOtherStreamsKernels) {
  STAGING();
  ExpectNoWaitForOtherStreams();
}

TEST_F(LargeCopy, WaitsForNoOtherStreamsKernelsWithOneConnection) {
  IN_OWN_PROCESS("MYCUDART_COPY_THREADS=4", "CUDA_DEVICE_MAX_CONNECTIONS=1");
  ExpectNoWaitForOtherStreams();
}

TEST_P(StagedCopy, TakesNoCpuWhileItWaitsUnderBlockingSync) {
  STAGING();
  ASSERT_OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  ExpectRoundTrip(0, nullptr, Ints());
  const DeviceBytes device;
  std::vector<int> host(Ints(), 1);
  ASSERT_OK(cudaLaunchHostFunc(nullptr, [](void*) { sleep(1); }, nullptr));
  const std::clock_t before = std::clock();
  EXPECT_OK(cudaMemcpy(host.data(), device, Bytes(), cudaMemcpyDeviceToHost));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
  ExpectStaged(3, 3);
}

}  // namespace
}  // namespace mycudart::test
