// The shim under a program of the driver API. The rest of this suite also runs under it.
#include <sys/wait.h>

#include <set>
#include <thread>

#include "dryrun/dryrun_test.h"
#include "mycudart/counters.h"
#include "support/heap.h"

#define UNDER_SHIM(...)                                                  \
  IN_OWN_PROCESS("LD_PRELOAD=" MYCUDART_BUILD_DIR                        \
                 "/lib/mycudart/libmycudart_shim.so:" MYCUDART_BUILD_DIR \
                 "/lib/mycudart/dry-run/libcuda.so.1",                   \
                 "ASAN_OPTIONS=verify_asan_link_order=0", __VA_ARGS__)

namespace mycudart::test {
namespace {

int StartDriver() {
  CUcontext context = nullptr;
  return cuInit(0) ?: cuDevicePrimaryCtxRetain(&context, 0) ?: cuCtxSetCurrent(context);
}

// One of the fixtures' kernels, which take a pointer.
struct DriverKernel {
  int Load(const char* name = "probe") {
    return cuModuleLoadData(&module, Fixture("plain").data())
               ?: cuModuleGetFunction(&function, module, name);
  }
  CUresult Launch(unsigned grid) const {
    void* pointer = nullptr;
    void* arguments[] = {static_cast<void*>(&pointer)};
    return cuLaunchKernel(function, grid, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
  }
  CUmodule module = nullptr;
  CUfunction function = nullptr;
};

std::string ReportOfAFault() {
  FailOnce("cuMemAlloc", CUDA_ERROR_ILLEGAL_ADDRESS);
  CUdeviceptr memory = 0;
  return StderrOf([&] { EXPECT_EQ(cuMemAlloc(&memory, 1), CUDA_ERROR_ILLEGAL_ADDRESS); });
}

TEST(Shim, OneFaultReportHasTheDriversLaunchesAndTheRuntimes) {
  UNDER_SHIM();
  const Registered binary(Fixture("plain"));
  DriverKernel other;
  ASSERT_OK(StartDriver() ?: other.Load("other") ?: other.Launch(1) ?: cuCtxSynchronize());
  ASSERT_OK(other.Launch(2));
  ASSERT_OK(binary.Launch());
  EXPECT_THAT(Suspects(ReportOfAFault()),
              ElementsAre("1  probe<<<1, 1, 0, stream 0>>>", "1  other<<<2, 1, 0, stream 0>>>"));
}

TEST(Shim, AHandleThatIsReusedGetsItsNewName) {
  UNDER_SHIM();
  ASSERT_OK(StartDriver());
  for (unsigned grid = 1; grid <= 16; ++grid) {
    DriverKernel kernel;
    ASSERT_OK(kernel.Load(grid % 2 == 0 ? "probe" : "other")
                  ?: kernel.Launch(grid) ?: cuModuleUnload(kernel.module));
  }
  EXPECT_THAT(Suspects(ReportOfAFault()),
              ElementsAre("8  probe<<<16, 1, 0, stream 0>>>", "8  other<<<15, 1, 0, stream 0>>>"));
}

// The ways to a function in a library, by name.
std::map<std::string, int (*)(CUlibrary, CUfunction*)> WaysToAFunction() {
  return {{"its kernel",
           [](CUlibrary library, CUfunction* function) -> int {
             return cuLibraryGetKernel(reinterpret_cast<CUkernel*>(function), library, "probe");
           }},
          {"its kernel's function",
           [](CUlibrary library, CUfunction* function) -> int {
             CUkernel kernel = nullptr;
             return cuLibraryGetKernel(&kernel, library, "probe")
                        ?: cuKernelGetFunction(function, kernel);
           }},
          {"its module's function",
           [](CUlibrary library, CUfunction* function) -> int {
             CUmodule module = nullptr;
             return cuLibraryGetModule(&module, library)
                        ?: cuModuleGetFunction(function, module, "probe");
           }},
          {"its module's list", [](CUlibrary library, CUfunction* function) -> int {
             CUmodule module = nullptr;
             return cuLibraryGetModule(&module, library)
                        ?: cuModuleEnumerateFunctions(function, 1, module);
           }}};
}

int LoadLibrary(CUlibrary* library) {
  return cuLibraryLoadData(library, Fixture("plain").data(), nullptr, nullptr, 0, nullptr, nullptr,
                           0);
}

int ResetContext() { return cuDevicePrimaryCtxReset(0) ?: StartDriver(); }

TEST(Shim, KernelsComeAndGoInFlatMemory) {
  UNDER_SHIM(kExactHeap);
  const auto expect_flat = [](const std::string& what, const auto& round) {
    ASSERT_OK(round());
    EXPECT_LT(HeapGrowth(200, [&] { EXPECT_OK(round()); }), 2 << 10) << what;
  };
  DriverKernel kernel;
  CUlibrary library = nullptr;
  ASSERT_OK(StartDriver());
  expect_flat("a module that is unloaded",
              [&] { return kernel.Load() ?: kernel.Launch(1) ?: cuModuleUnload(kernel.module); });
  expect_flat("a module over a reset",
              [&] { return kernel.Load() ?: kernel.Launch(1) ?: ResetContext(); });
  for (const auto& way : WaysToAFunction()) {
    const auto launch = [&] { return way.second(library, &kernel.function) ?: kernel.Launch(1); };
    expect_flat(way.first + ", in a library that is unloaded",
                [&] { return LoadLibrary(&library) ?: launch() ?: cuLibraryUnload(library); });
    ASSERT_OK(LoadLibrary(&library));
    expect_flat(way.first + ", over a reset", [&] { return launch() ?: ResetContext(); });
  }
}

// Such a driver cannot be asked for a kernel's name.
void HideFunctionsAfterCuda122() {
  standin::SetLookUpHook([](const char* /*name*/, int version, cuuint64_t /*flags*/, void* own) {
    return version <= 12020 ? own : nullptr;
  });
}

TEST(Shim, AnUnloadOrResetLeavesOtherKernelsAsTheyAre) {
  UNDER_SHIM("MYCUDART_DRYRUN_VERSION=12020");
  HideFunctionsAfterCuda122();
  CUlibrary library = nullptr;
  DriverKernel in_library;
  DriverKernel gone;
  DriverKernel next;
  ASSERT_OK(StartDriver() ?: LoadLibrary(&library));
  ASSERT_OK(WaysToAFunction().at("its kernel")(library, &in_library.function));
  ASSERT_OK(gone.Load() ?: gone.Launch(1) ?: ResetContext() ?: next.Load("other"));
  ASSERT_OK(in_library.Launch(2) ?: next.Launch(3));
  EXPECT_THAT(Suspects(ReportOfAFault()),
              ElementsAre("1  other<<<3, 1, 0, stream 0>>>", "1  probe<<<2, 1, 0, stream 0>>>"));
}

TEST(Shim, ADriverThatCannotNameKernelsKeepsTheirNamesOverAnUnload) {
  UNDER_SHIM("MYCUDART_DRYRUN_VERSION=12020");
  HideFunctionsAfterCuda122();
  DriverKernel kept;
  DriverKernel other;
  ASSERT_OK(StartDriver() ?: kept.Load() ?: other.Load() ?: cuModuleUnload(other.module));
  ASSERT_OK(kept.Launch(3));
  EXPECT_THAT(ReportOfAFault(), HasSubstr("probe<<<3,"));
}

TEST(Shim, OnlyForwardsIfTheSettingIsOff) {
  UNDER_SHIM("MYCUDART_SHIM= Off\r");
  DriverKernel kernel;
  ASSERT_OK(StartDriver() ?: kernel.Load() ?: kernel.Launch(1));
  EXPECT_EQ(ReportOfAFault(), "");
}

TEST(Shim, SaysWhyAnImageCannotLoad) {
  UNDER_SHIM("MYCUDART_DRYRUN_GPUS=86");
  ASSERT_OK(StartDriver());
  const std::string image = Fixture("cubin90");
  const auto why = AllOf(HasSubstr("on device 0 (Dry-run GPU, sm_86): no kernel image"),
                         HasSubstr("cubin sm_90: runs only on"), HasSubstr("code=sm_86"));
  CUmodule module = nullptr;
  EXPECT_THAT(StderrOf([&] {
                EXPECT_EQ(cuModuleLoadData(&module, image.data()), CUDA_ERROR_NO_BINARY_FOR_GPU);
              }),
              why);

  CUlinkState link = nullptr;
  std::string object = Fixture("callee_cubin90");
  ASSERT_OK(cuLinkCreate(0, nullptr, nullptr, &link));
  EXPECT_THAT(StderrOf([&] {
                EXPECT_NE(cuLinkAddData(link, CU_JIT_INPUT_FATBINARY, object.data(), object.size(),
                                        nullptr, 0, nullptr, nullptr),
                          0);
              }),
              why);

  // As NVIDIA's runtime loads.
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUlibraryOption option = CU_LIBRARY_BINARY_IS_PRESERVED;
  void* yes = reinterpret_cast<void*>(1);
  ASSERT_OK(cuLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, &option, &yes, 1));
  const auto look_up = [&] { EXPECT_NE(cuLibraryGetKernel(&kernel, library, "probe"), 0); };
  EXPECT_THAT(StderrOf(look_up), AllOf(HasSubstr("cannot load probe from"), why));
  EXPECT_EQ(StderrOf(look_up), "");
}

// As NCCL tries its kernels for newer GPUs. The images have to lie in a file, as a compiler's do.
TEST(Shim, KeepsQuietAboutASpecificGpusKernelBesideOthersThatLoad) {
  UNDER_SHIM("MYCUDART_DRYRUN_GPUS=86");
  ASSERT_OK(StartDriver());
  static std::array<std::array<char, 1 << 16>, 4> images;
  size_t used = 0;
  const auto complaint = [&](const char* fixture) {
    char* image = images.at(used++).data();
    Fixture(fixture).copy(image, images[0].size());
    CUlibrary library = nullptr;
    CUkernel kernel = nullptr;
    EXPECT_OK(cuLibraryLoadData(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0));
    return StderrOf([&] { cuLibraryGetKernel(&kernel, library, "probe"); });
  };
  EXPECT_THAT(complaint("specific"), HasSubstr("cannot load"));
  EXPECT_EQ(complaint("plain_ptx"), "");
  EXPECT_EQ(complaint("specific"), "");
  EXPECT_THAT(complaint("cubin90"), HasSubstr("cannot load"));
}

TEST(Shim, DoesNotReadAnImageThatMayBeGone) {
  UNDER_SHIM("MYCUDART_DRYRUN_GPUS=86");
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  ASSERT_OK(StartDriver()
                ?: cuLibraryLoadData(&library, Fixture("cubin90").data(), nullptr, nullptr, 0,
                                     nullptr, nullptr, 0));
  EXPECT_THAT(StderrOf([&] { EXPECT_NE(cuLibraryGetKernel(&kernel, library, "probe"), 0); }),
              AllOf(HasSubstr("cannot load probe on device 0"), Not(HasSubstr("fat binary"))));
}

int CopyThereAndBack(CUdeviceptr device, const std::string& sent, std::string& back) {
  return cuMemcpyHtoD(device, sent.data(), sent.size())
             ?: cuMemcpyDtoHAsync(back.data(), device, back.size(), nullptr);
}

TEST(Shim, StagesTheDriversLargeCopies) {
  UNDER_SHIM("MYCUDART_COPY_THREADS=2");
  const std::string sent(9 << 20, 7);
  std::string back(sent.size(), 0);
  CUdeviceptr device = 0;
  ASSERT_OK(StartDriver() ?: cuMemAlloc(&device, sent.size()));
  EXPECT_OK(CopyThereAndBack(device, sent, back));
  EXPECT_TRUE(back == sent);
  EXPECT_EQ(mycudartGetCount(mycudartCopiesStaged), 2);
}

TEST(Shim, ADriverCallSubmitsTheLaunchesThatAreHeld) {
  UNDER_SHIM("MYCUDART_BATCH=force", "MYCUDART_BATCH_WAIT_US=60000000");
  const Registered binary(Fixture("plain"));
  DriverKernel other;
  ASSERT_OK(StartDriver() ?: other.Load("other"));
  standin::TakeLaunches();
  for (int i = 0; i < 10; ++i) ASSERT_OK(binary.Launch());
  EXPECT_EQ(standin::TakeLaunches().size(), 1);
  ASSERT_OK(other.Launch(1));
  const std::vector<standin::Launch> launches = standin::TakeLaunches();
  ASSERT_EQ(launches.size(), 10);
  EXPECT_EQ(launches.back().kernel, "other");
}

TEST(Shim, TheDriversLaunchesAreQueuedAndReplayedWithTheirBuffers) {
  UNDER_SHIM("MYCUDART_FAST=1", "MYCUDART_BATCH_WAIT_US=60000000");
  DriverKernel kernel;
  ASSERT_OK(StartDriver() ?: kernel.Load());
  standin::TakeLaunches();
  for (uint64_t step = 0; step < 309; ++step) {
    size_t size = sizeof step;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &step, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    ASSERT_OK(cuLaunchKernel(kernel.function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  }
  ASSERT_OK(cuCtxSynchronize());
  const std::vector<standin::Launch> launches = standin::TakeLaunches();
  ASSERT_EQ(launches.size(), 309);
  for (uint64_t step = 0; step < launches.size(); ++step)
    ASSERT_EQ(launches[step].arguments, std::string(reinterpret_cast<char*>(&step), sizeof step));
  EXPECT_EQ(mycudartGetCount(mycudartLaunchesReplayed), 180);
}

TEST(Shim, AFunctionThatItDoesNotKnowWaitsForTheQueue) {
  UNDER_SHIM("MYCUDART_FAST=1", "MYCUDART_BATCH_WAIT_US=60000000");
  using Function = int(int);
  static Function* const newer = [](int extra) {
    return static_cast<int>(standin::TakeLaunches().size()) + extra;
  };
  standin::SetLookUpHook([](const char* name, int, cuuint64_t, void* own) {
    return name == std::string_view("cuNewer") ? reinterpret_cast<void*>(newer) : own;
  });
  DriverKernel kernel;
  void* found = nullptr;
  ASSERT_OK(StartDriver() ?: kernel.Load() ?: cuGetProcAddress("cuNewer", &found, 99000, 0, nullptr));
  standin::TakeLaunches();
  for (int i = 0; i < 10; ++i) ASSERT_OK(kernel.Launch(1));
  EXPECT_EQ(reinterpret_cast<Function*>(found)(100), 110);
  EXPECT_EQ(mycudartGetCount(mycudartLaunchesHeld), 9);
}

TEST(Shim, WithTheQueueAPrimaryContextsStateIsRememberedUntilItMayHaveChanged) {
  UNDER_SHIM("MYCUDART_FAST=1");
  const auto state = [] {
    std::pair<unsigned, int> both;
    EXPECT_OK(cuDevicePrimaryCtxGetState(0, &both.first, &both.second));
    return both;
  };
  ASSERT_OK(cuInit(0));
  EXPECT_EQ(state(), std::pair(0U, 0));
  ASSERT_OK(StartDriver());
  EXPECT_EQ(state(), std::pair(0U, 1));
  EXPECT_THAT(CallsOf("GetState", state), IsEmpty());
  ASSERT_OK(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
  EXPECT_EQ(state(), std::pair(unsigned{CU_CTX_SCHED_YIELD}, 1));
  ASSERT_OK(cuDevicePrimaryCtxReset(0));
  EXPECT_EQ(state().second, 0);
}

TEST(Shim, WhileLaunchesAreQueuedAnswersAboutAKernelAreRememberedUntilTheyMayHaveChanged) {
  UNDER_SHIM("MYCUDART_FAST=1", "MYCUDART_BATCH_WAIT_US=60000000");
  DriverKernel kernel;
  ASSERT_OK(StartDriver() ?: kernel.Load());
  const auto occupancy = [&](int threads = 32, size_t shared = 60000) {
    int blocks = -1;
    EXPECT_OK(kernel.Launch(1) ?: kernel.Launch(1));
    EXPECT_OK(
        cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, threads, shared));
    return blocks;
  };
  EXPECT_EQ(occupancy(), 0);
  EXPECT_THAT(CallsOf("Occupancy", occupancy), IsEmpty());
  EXPECT_GT(occupancy(32, 0), occupancy(1024, 0));

  ASSERT_OK(
      cuFuncSetAttribute(kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000));
  EXPECT_GT(occupancy(), 0);
  ASSERT_OK(cuFuncSetCacheConfig(kernel.function, CU_FUNC_CACHE_PREFER_L1));
  EXPECT_THAT(CallsOf("Occupancy", occupancy), testing::SizeIs(1));
  ASSERT_OK(cuModuleUnload(kernel.module) ?: kernel.Load());
  EXPECT_EQ(occupancy(), 0);

  for (int i = 0; i < 2; ++i) {
    int blocks = 0;
    ASSERT_OK(kernel.Launch(1));
    EXPECT_EQ(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, 0, 0),
              CUDA_ERROR_INVALID_VALUE);
  }
}

TEST(Shim, AFaultReportNamesQueuedLaunchesAsTheProgramMadeThem) {
  UNDER_SHIM("MYCUDART_FAST=1", "MYCUDART_BATCH_WAIT_US=60000000");
  DriverKernel kernel;
  ASSERT_OK(StartDriver() ?: kernel.Load());
  for (unsigned grid = 1; grid <= 309; ++grid) ASSERT_OK(kernel.Launch(grid));
  EXPECT_THAT(Suspects(ReportOfAFault()), ElementsAre("309  probe<<<309, 1, 0, stream 0>>>"));
  EXPECT_EQ(mycudartGetCount(mycudartLaunchesReplayed), 180);
}

// The program gets the error of its own call, and never that of one that a layer has made.
TEST(Shim, EachDriverCallFailsInTurn) {
  UNDER_SHIM("MYCUDART_COPY_THREADS=2", "MYCUDART_LOG=off");
  const std::string sent(8 << 20, 7);
  const std::set<std::string> own = {"cuModuleLoadData", "cuModuleGetFunction", "cuLaunchKernelEx",
                                     "cuMemAlloc",       "cuEventSynchronize",  "cuCtxSynchronize"};
  ASSERT_OK(StartDriver());
  int calls = 0;
  for (std::string failed = "any"; !failed.empty(); ++calls) {
    failed.clear();
    standin::SetHook([&, left = calls](std::string_view function) mutable {
      // Nothing can be done if these fail, and the ring is asked for only once.
      const bool spared = function.ends_with("Destroy") || function.ends_with("Release") ||
                          function == "cuMemHostRegister" || function == "cuGetProcAddress";
      if (spared || left-- != 0) return CUDA_SUCCESS;
      failed = function;
      return CUDA_ERROR_OUT_OF_MEMORY;
    });
    DriverKernel kernel;
    CUdeviceptr device = 0;
    std::string back(sent.size(), 0);
    const int result =
        kernel.Load()
        ?: kernel.Launch(1)
        ?: cuMemAlloc(&device, sent.size())
        ?: CopyThereAndBack(device, sent, back) ?: cuCtxSynchronize();
    standin::SetHook(nullptr);
    EXPECT_EQ(result, own.contains(failed) ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS) << failed;
    EXPECT_TRUE(result != CUDA_SUCCESS || back == sent) << failed;
    cuMemFree(device);
  }
  EXPECT_GT(calls, 40);
}

TEST(Shim, ThreadsStartItTogetherAndAChildGetsNoLayers) {
  UNDER_SHIM();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      EXPECT_OK(StartDriver());
      for (int i = 0; i < 50; ++i) {
        DriverKernel kernel;
        EXPECT_OK(kernel.Load() ?: kernel.Launch(1) ?: cuModuleUnload(kernel.module));
      }
    });
  }
  threads.clear();

  // The history asks for the context of a launch, but not in a child.
  DriverKernel kernel;
  ASSERT_OK(StartDriver() ?: kernel.Load() ?: kernel.Launch(1));
  if (fork() == 0) _exit(CallsOf("cu", [&] { kernel.Launch(1); }).size() == 1 ? 0 : 1);
  int status = -1;
  wait(&status);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(CallsOf("cu", [&] { kernel.Launch(1); }).size(), 2);
}

}  // namespace
}  // namespace mycudart::test
