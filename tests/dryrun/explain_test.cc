// What the runtime says when it cannot run something.
#include <sys/mman.h>

#include "dryrun/dryrun_test.h"

namespace mycudart::test {
namespace {

std::string Complaint(const Registered& binary, cudaError_t expected) {
  return StderrOf([&] { EXPECT_EQ(binary.Launch(), expected); });
}

std::string ComplaintAbout(Wrapper* wrapper) {
  void** handle = __cudaRegisterFatBinary(wrapper);
  char stub = 0;
  __cudaRegisterFunction(handle, &stub, nullptr, "probe", -1, nullptr, nullptr, nullptr, nullptr,
                         nullptr);
  const std::string complaint = StderrOf([&] {
    EXPECT_EQ(cudaLaunchKernel(&stub, 1, 1, nullptr, 0, nullptr), cudaErrorInvalidKernelImage);
  });
  __cudaUnregisterFatBinary(handle);
  return complaint;
}

TEST(Explain, ListsEachImageAndTheFlagThatWouldFitOnce) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("families"), {.kernels = {"_Z3addPfi"}});
  EXPECT_THAT(
      Complaint(binary, cudaErrorNoKernelImageForDevice),
      AllOf(HasSubstr("cannot load add(float*, int) from code made at run time on device 0"),
            HasSubstr("cubin sm_100f: runs only on sm_100 to sm_109"),
            HasSubstr("cubin sm_103a: runs only on sm_103\n"),
            HasSubstr("PTX compute_120f: runs only on sm_120 to sm_129"),
            HasSubstr("Compile with -gencode arch=compute_90,code=sm_90\n")));
  EXPECT_EQ(Complaint(binary, cudaErrorNoKernelImageForDevice), "");
  EXPECT_OK(Registered(Fixture("plain")).Launch());
}

TEST(Explain, CanBeSilenced) {
  IN_OWN_PROCESS("MYCUDART_LOG=OFF\r");
  EXPECT_EQ(Complaint(Registered(Fixture("cubin80")), cudaErrorNoKernelImageForDevice), "");
}

TEST(Explain, NamesAnUnknownLogLevel) {
  IN_OWN_PROCESS("MYCUDART_LOG=quiet");
  EXPECT_THAT(Complaint(Registered(Fixture("cubin80")), cudaErrorNoKernelImageForDevice),
              AllOf(HasSubstr("\"quiet\", but must be off, error or info"), HasSubstr("sm_80")));
}

TEST(Explain, NamesTheSettingThatRulesOutACubin) {
  IN_OWN_PROCESS("CUDA_FORCE_PTX_JIT=1");
  EXPECT_THAT(Complaint(Registered(Fixture("cubin90")), cudaErrorNoKernelImageForDevice),
              AllOf(HasSubstr("CUDA_FORCE_PTX_JIT=1 rules it out"), HasSubstr("code=compute_90")));
}

TEST(Explain, NamesTheSettingThatRulesOutPtx) {
  IN_OWN_PROCESS("CUDA_DISABLE_PTX_JIT=1");
  EXPECT_THAT(Complaint(Registered(Fixture("plain_ptx")), cudaErrorJitCompilationDisabled),
              HasSubstr("Unset CUDA_DISABLE_PTX_JIT"));
}

TEST(Explain, QuotesTheJitAndDoesNotCompileAgain) {
  IN_OWN_PROCESS();
  const Registered binary(PtxFromTheFuture());
  EXPECT_THAT(Complaint(binary, cudaErrorUnsupportedPtxVersion),
              AllOf(HasSubstr("PTX ISA 99.9"), HasSubstr("    PTX ISA 99 is too new"),
                    HasSubstr("newer than this driver")));
  EXPECT_THAT(CallsOf("Load", [&] { EXPECT_EQ(binary.Launch(), cudaErrorUnsupportedPtxVersion); }),
              IsEmpty());
}

TEST(Explain, NamesTheObjectThatStopsALink) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=86");
  const Registered binary(EmptyContainer(),
                          {.objects = {Fixture("caller"), Fixture("callee_cubin90")}});
  EXPECT_THAT(Complaint(binary, cudaErrorNoKernelImageForDevice),
              HasSubstr("object 2 of 2 holds:\n    cubin sm_90: runs only on sm_90 to sm_99"));
}

TEST(Explain, CoversAGpuThatALoadedLibraryHasNothingFor) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,86");
  const Registered binary(Fixture("cubin90"));
  cudaKernel_t kernel = nullptr;
  ASSERT_OK(cudaGetKernel(&kernel, binary.stub()));
  ASSERT_OK(cudaSetDevice(1));
  EXPECT_THAT(Complaint(binary, cudaErrorNoKernelImageForDevice), HasSubstr("code=sm_86"));
}

TEST(Explain, KeepsANameFromSteeringTheTerminal) {
  IN_OWN_PROCESS();
  EXPECT_THAT(
      Complaint(Registered(Fixture("plain"), {.kernels = {"a\x1b[2J"}}), cudaErrorSymbolNotFound),
      AllOf(HasSubstr("a\\x1b[2J"), HasSubstr("does not define it")));
}

TEST(Damage, IsAnErrorAndNeverReachesTheDriver) {
  IN_OWN_PROCESS();
  const Registered huge(Patched(Fixture("zstd"), kUnpackedSize, uint64_t{3} << 30));
  const Registered no_elf(Replaced(Fixture("cubin90"), "ELF", "elf"));
  EXPECT_THAT(CallsOf("LoadData",
                      [&] {
                        EXPECT_THAT(Complaint(huge, cudaErrorInvalidKernelImage),
                                    HasSubstr("the limit is 2 GiB"));
                        EXPECT_THAT(Complaint(no_elf, cudaErrorInvalidKernelImage),
                                    HasSubstr("is damaged"));
                      }),
              IsEmpty());
}

TEST(Damage, IsNotFollowedIntoUnreadableMemory) {
  IN_OWN_PROCESS();
  const auto page = static_cast<size_t>(getpagesize());
  auto* pages = static_cast<char*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
  Fixture("plain").copy(pages + page - 256, 256);

  Wrapper cut_off{.container = pages + page - 256};
  Wrapper null;
  Wrapper foreign{.magic = 1};
  Wrapper newer{.version = 3};
  const std::string empty = EmptyContainer();
  Wrapper lost_objects{.version = 2, .container = empty.data(), .objects = pages + page};
  EXPECT_THAT(ComplaintAbout(&cut_off), HasSubstr("the container is cut off"));
  EXPECT_THAT(ComplaintAbout(&null), HasSubstr("header is cut off"));
  EXPECT_THAT(ComplaintAbout(&foreign), HasSubstr("wrong magic number"));
  EXPECT_THAT(ComplaintAbout(&newer), HasSubstr("unknown version 3"));
  EXPECT_THAT(ComplaintAbout(&lost_objects), HasSubstr("list of linked objects"));
  EXPECT_THAT(ComplaintAbout(nullptr), HasSubstr("the wrapper is cut off"));
}

TEST(Start, AnOldDriverIsNamedOnceAndFailsForGood) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_VERSION=12040");
  int version = 0;
  EXPECT_EQ(StderrOf([&] { EXPECT_OK(cudaDriverGetVersion(&version)); }), "");
  EXPECT_EQ(version, 12040);
  EXPECT_EQ(StderrOf([] {
              EXPECT_EQ(cudaMalloc(nullptr, 1), cudaErrorInsufficientDriver);
              EXPECT_EQ(cudaGetLastError(), cudaErrorInsufficientDriver);
              EXPECT_EQ(cudaGetLastError(), cudaErrorInsufficientDriver);
            }),
            "mycudart: the installed driver supports only CUDA 12.4. CUDA 13 needs NVIDIA's driver "
            "580 or newer\n");
}

TEST(Start, HavingNoGpuIsExplained) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=", "CUDA_VISIBLE_DEVICES=7");
  EXPECT_THAT(StderrOf([] { EXPECT_EQ(cudaFree(nullptr), cudaErrorNoDevice); }),
              HasSubstr("no GPU (CUDA_VISIBLE_DEVICES is \"7\")"));
}

TEST(Start, HidingEveryGpuOnPurposeNeedsNoExplanation) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=", "CUDA_VISIBLE_DEVICES=");
  EXPECT_EQ(StderrOf([] { EXPECT_EQ(cudaFree(nullptr), cudaErrorNoDevice); }), "");
}

TEST(Start, AFunctionThatTheDriverLacksHarmsNoOther) {
  IN_OWN_PROCESS();
  const auto ask = [] {
    EXPECT_EQ(cudaIpcCloseMemHandle(nullptr), cudaErrorCallRequiresNewerDriver);
  };
  EXPECT_THAT(StderrOf(ask), HasSubstr("lacks cuIpcCloseMemHandle"));
  EXPECT_EQ(StderrOf(ask), "");
  EXPECT_OK(cudaDeviceSynchronize());
}

TEST(Start, ADriverThatHasShutDownIsNotTakenForAnOldOne) {
  IN_OWN_PROCESS();
  std::optional<Registered> binary(Fixture("plain"));
  ASSERT_OK(binary->Launch());
  standin::SetHook([](std::string_view) { return CUDA_ERROR_DEINITIALIZED; });
  EXPECT_EQ(StderrOf([&] {
              EXPECT_EQ(cudaEventQuery(nullptr), cudaErrorCudartUnloading);
              binary.reset();
            }),
            "");
}

}  // namespace
}  // namespace mycudart::test
