// Which image is loaded, when, and in what form.
#include "dryrun/dryrun_test.h"

namespace mycudart::test {
namespace {

Words Loads(const std::function<void()>& action) { return CallsOf("LoadData", action); }

Words LoadsOfLaunch(const Registered& binary, cudaStream_t stream = nullptr) {
  return Loads([&] { EXPECT_OK(binary.Launch(nullptr, stream)); });
}

Registered::Options Linking(const Words& fixtures) {
  Registered::Options options;
  for (const std::string& fixture : fixtures) options.objects.push_back(Fixture(fixture));
  return options;
}

using SelectionOnSm90 = testing::TestWithParam<Selection>;

TEST_P(SelectionOnSm90, ReachesTheDriver) {
  const Selection& row = GetParam();
  IN_OWN_PROCESS(row.force_ptx ? "CUDA_FORCE_PTX_JIT=1" : "CUDA_FORCE_PTX_JIT=0");
  const Registered binary(Fixture(row.fixture));
  if (row.image.empty()) {
    EXPECT_EQ(binary.Launch(), cudaErrorNoKernelImageForDevice);
  } else {
    // A bare cubin does not say whether it is an `a` one.
    const std::string image = row.image == "cubin sm_90a" ? "cubin sm_90" : row.image;
    EXPECT_THAT(Launched(binary), HasSubstr(image + " on"));
  }
}
INSTANTIATE_TEST_SUITE_P(Table, SelectionOnSm90, testing::ValuesIn(SelectionTable()),
                         testing::PrintToStringParamName());

TEST(Load, ARefusedCubinFallsBackToPtxInSilence) {
  IN_OWN_PROCESS();
  const Registered binary(MislabelledCubinAndPtx());
  const auto loads = [&] {
    EXPECT_THAT(LoadsOfLaunch(binary), ElementsAre("cuModuleLoadData cubin sm_80 -> error 209",
                                                   "cuModuleLoadDataEx PTX compute_80"));
  };
  EXPECT_EQ(StderrOf(loads), "");
}

TEST(Load, ARefusalThatComesOnlyWithTheFunctionFallsBackToo) {
  IN_OWN_PROCESS("MYCUDART_LOG=Info");
  for (const auto& [fixture, call] :
       {std::pair{"plain", "cuModuleGetFunction"}, {"variables", "cuLibraryGetKernel"}}) {
    FailOnce(call, CUDA_ERROR_INVALID_IMAGE);
    const Registered binary(Fixture(fixture));
    EXPECT_THAT(StderrOf([&] { EXPECT_THAT(Launched(binary), HasSubstr("PTX")); }),
                HasSubstr("the driver refuses the cubin sm_90"));
  }
  EXPECT_EQ(standin::LiveObjects(), 0);
}

TEST(Load, OtherErrorsDoNotFallBackAndDoNotLast) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  FailOnce("cuModuleLoadData", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(binary.Launch(), cudaErrorMemoryAllocation);
  EXPECT_THAT(Launched(binary), HasSubstr("cubin sm_90"));
}

TEST(Load, AnImageWithStateIsALibraryFromTheStart) {
  IN_OWN_PROCESS();
  EXPECT_THAT(LoadsOfLaunch(Registered(Fixture("static_local"))),
              ElementsAre("cuLibraryLoadData [cubin sm_90]"));
  EXPECT_THAT(LoadsOfLaunch(Registered(Fixture("constants"))),
              ElementsAre("cuModuleLoadData cubin sm_90"));
}

TEST(Load, AnAttributeMakesALibraryAndOutlastsAReset) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("plain"));
  const auto launch = [&] {
    return cudaLaunchKernel(binary.stub(), 1, 1, nullptr, 60000, nullptr);
  };
  EXPECT_EQ(launch(), cudaErrorInvalidValue);
  ASSERT_OK(
      cudaFuncSetAttribute(binary.stub(), cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
  EXPECT_OK(launch());
  ASSERT_OK(cudaDeviceReset());
  EXPECT_THAT(Loads([&] { EXPECT_OK(launch()); }), IsEmpty());
}

TEST(Load, AnotherContextsStreamMakesALibraryWithoutAFailedLaunch) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,90");
  const Registered binary(Fixture("plain"));
  cudaStream_t stream = nullptr;
  ASSERT_OK(cudaSetDevice(1));
  ASSERT_OK(cudaStreamCreate(&stream));
  ASSERT_OK(cudaSetDevice(0));
  EXPECT_THAT(Launched(binary), HasSubstr("on device 0"));
  EXPECT_THAT(Launched(binary, stream), HasSubstr("on device 1"));
}

TEST(Load, ALaunchIntoAnUnlikeGpusStreamNeedsOnlyThatGpusImage) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=80,90");
  cudaStream_t stream = nullptr;
  ASSERT_OK(cudaSetDevice(1) ?: cudaStreamCreate(&stream) ?: cudaSetDevice(0));
  EXPECT_THAT(Launched(Registered(Fixture("cubin90")), stream), HasSubstr("sm_90 on device 1"));

  // Also if it is a library by then, which was loaded for the current GPU.
  for (const bool loaded : {false, true}) {
    const Registered binary(Fixture("cubin80"));
    cudaKernel_t kernel = nullptr;
    ASSERT_OK(loaded ? cudaGetKernel(&kernel, binary.stub()) : cudaSuccess);
    EXPECT_THAT(StderrOf([&] {
                  EXPECT_EQ(binary.Launch(nullptr, stream), cudaErrorNoKernelImageForDevice);
                }),
                HasSubstr("on device 1 (Dry-run GPU, sm_90)"));
    EXPECT_THAT(Launched(binary), HasSubstr("sm_80 on device 0"));
  }
}

// As when a stream is destroyed, and its handle is given to one of another context.
TEST(Load, AStreamThatSeemedTheContextsOwnIsAskedAboutAgainAfterARefusal) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,90");
  const Registered binary(Fixture("plain"));
  cudaStream_t stream = nullptr;
  ASSERT_OK(cudaStreamCreate(&stream));
  ASSERT_OK(binary.Launch(nullptr, stream));
  EXPECT_THAT(CallsOf("StreamGetCtx", [&] { EXPECT_OK(binary.Launch(nullptr, stream)); }),
              IsEmpty());
  CUcontext other = nullptr;
  ASSERT_OK(cuDevicePrimaryCtxRetain(&other, 1));
  standin::MoveToContext(stream, other);
  EXPECT_THAT(CallsOf("Launch", [&] { EXPECT_OK(binary.Launch(nullptr, stream)); }).back(),
              HasSubstr("on device 1"));
  EXPECT_OK(cudaGetLastError());
}

TEST(Load, EachGpuGetsItsOwnImage) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=sm_86,9.0,120");
  const Registered module(Fixture("constants"));
  const Registered library(Fixture("variables"));
  const Words in_module = {"PTX compute_75", "cubin sm_90", "PTX compute_75"};
  const Words in_library = {"cubin sm_80", "cubin sm_90", "PTX compute_75"};
  for (const int device : {0, 1, 2, 1, 0}) {
    ASSERT_OK(cudaSetDevice(device));
    const std::string where = " on device " + std::to_string(device);
    EXPECT_THAT(Launched(module), HasSubstr(in_module[device] + where));
    EXPECT_THAT(Launched(library), HasSubstr(in_library[device] + where));
  }
}

TEST(Load, PtxOnlyRdcIsLinkedForEachArchitecture) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,86,90");
  const Registered binary(EmptyContainer(), Linking({"caller", "callee"}));
  cudaKernel_t kernel = nullptr;
  EXPECT_THAT(CallsOf("LinkCreate", [&] { EXPECT_OK(cudaGetKernel(&kernel, binary.stub())); }),
              ElementsAre("cuLinkCreate for sm_90", "cuLinkCreate for sm_86"));
  ASSERT_OK(cudaSetDevice(1));
  EXPECT_THAT(Launched(binary), HasSubstr("cubin sm_86"));
}

TEST(Load, RdcIsLinkedOnlyIfItsCubinDoesNotFit) {
  IN_OWN_PROCESS();
  const auto links = [](const char* linked) {
    const Registered binary(Fixture(linked), Linking({"caller", "callee_cubin90"}));
    return CallsOf("LinkAdd", [&] { EXPECT_OK(binary.Launch()); });
  };
  EXPECT_THAT(links("cubin90"), IsEmpty());
  EXPECT_THAT(links("cubin80"),
              ElementsAre("cuLinkAddData PTX compute_75", "cuLinkAddData cubin sm_90"));
}

TEST(Load, EagerLoadingComesWithTheContextAndAfterEachRegistration) {
  IN_OWN_PROCESS("CUDA_MODULE_LOADING=EAGER");
  const Registered unfit(Fixture("cubin80"));
  const Registered early(Fixture("plain"));
  int count = 0;
  EXPECT_THAT(Loads([&] { cudaGetDeviceCount(&count); }), IsEmpty());
  EXPECT_EQ(
      StderrOf([] { EXPECT_THAT(Loads([] { EXPECT_OK(cudaSetDevice(0)); }), testing::SizeIs(1)); }),
      "");
  const Registered late(Fixture("zstd"));
  EXPECT_THAT(Loads([] { EXPECT_OK(cudaDeviceSynchronize()); }), testing::SizeIs(1));
  EXPECT_THAT(LoadsOfLaunch(late), IsEmpty());
  EXPECT_THAT(StderrOf([&] { EXPECT_EQ(unfit.Launch(), cudaErrorNoKernelImageForDevice); }),
              HasSubstr("cubin sm_80"));
}

TEST(Load, ManagedVariablesGetOneAddressForAllDevices) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,80");
  const Registered binary(Fixture("variables"), {.variables = {"counter"}});
  void* managed = nullptr;
  void* dropped = nullptr;
  __cudaRegisterManagedVar(binary.handle(), &managed, nullptr, "shared_with_host", 0, 4, 0, 0);
  __cudaRegisterManagedVar(binary.handle(), &dropped, nullptr, "not_in_the_image", 0, 4, 0, 0);
  EXPECT_EQ(StderrOf([&] { EXPECT_EQ(__cudaInitModule(binary.handle()), 1); }), "");
  void* counters[2] = {};
  for (const int device : {0, 1}) {
    void* address = nullptr;
    ASSERT_OK(cudaSetDevice(device));
    ASSERT_OK(cudaGetSymbolAddress(&address, managed));
    EXPECT_EQ(address, managed);
    ASSERT_OK(cudaGetSymbolAddress(&counters[device], binary["counter"]));
  }
  EXPECT_NE(counters[0], counters[1]);
}

TEST(Load, ALibraryKeepsAnotherGpusPtxInReserve) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=86,90");
  const Registered binary(MislabelledCubinAndPtx());
  cudaKernel_t kernel = nullptr;
  ASSERT_OK(cudaGetKernel(&kernel, binary.stub()));
  ASSERT_OK(cudaSetDevice(1));
  EXPECT_THAT(Launched(binary), HasSubstr("PTX compute_80 on device 1"));
}

TEST(Load, DamageToAnotherGpusImageDoesNotHarmThisOne) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,80");
  const Registered binary(Replaced(Fixture("variables"), "ELF", "elf"));
  EXPECT_THAT(Launched(binary), HasSubstr("cubin sm_90"));
}

TEST(Load, EagerLoadingOutlivesTheMemoryOfAPlugInThatIsUnloaded) {
  IN_OWN_PROCESS("CUDA_MODULE_LOADING=EAGER");
  ASSERT_OK(cudaSetDevice(0));
  std::optional<Registered> binary(Fixture("plain"));
  standin::SetHook([&](std::string_view call) {
    if (call == "cuLibraryLoadData") binary.reset();
    return CUDA_SUCCESS;
  });
  EXPECT_THAT(Loads([] { EXPECT_OK(cudaDeviceSynchronize()); }),
              ElementsAre("cuLibraryLoadData [cubin sm_90]"));
  standin::SetHook(nullptr);
}

TEST(Load, ThatEndsAfterItsKernelWasUnregisteredSparesTheNextKernel) {
  IN_OWN_PROCESS();
  std::optional<Registered> old(Fixture("variables"));
  std::optional<Registered> next;
  void** handle = old->handle();
  standin::SetHook([&](std::string_view call) {
    if (call == "cuLibraryGetKernel" && !next) {
      __cudaUnregisterFatBinary(handle);
      next.emplace(Fixture("plain_ptx"));
    }
    return CUDA_SUCCESS;
  });
  old->Launch();
  standin::SetHook(nullptr);
  if (!next) FAIL() << "The kernel was never looked up.";
  EXPECT_THAT(Launched(*next), HasSubstr("PTX compute_75"));
}

TEST(Load, CodeFromANewerToolkitGetsOneWarning) {
  IN_OWN_PROCESS();
  const std::string own = Fixture("cubin90");
  const std::string note("NVIDIA Corp\0\2\0Z\0", 16);  // Its version, and sm_90.
  const auto launch_made_by = [&](uint16_t toolkit) {
    const Registered binary(Patched(own, own.find(note) + note.size(), toolkit));
    return StderrOf([&] { EXPECT_OK(binary.Launch()); });
  };
  EXPECT_EQ(launch_made_by(129), "");
  EXPECT_EQ(launch_made_by(CUDA_VERSION / 100 + CUDA_VERSION % 100 / 10), "");
  EXPECT_THAT(launch_made_by(139),
              HasSubstr("was built with CUDA 13.9, and this runtime with 13."));
  EXPECT_EQ(launch_made_by(139), "");
}

}  // namespace
}  // namespace mycudart::test
