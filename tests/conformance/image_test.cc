// Which image runs, for fat binaries that the tests register themselves.
#include "conformance/conformance.h"
#include "image/container.h"
#include "support/fixtures.h"
#include "support/registered.h"

namespace mycudart::test {
namespace {

class Images : public OnGpu {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (!IsSkipped() && GpuArchitecture() != 90) GTEST_SKIP() << "The fixtures are for sm_90.";
  }
};

int Probe(const Registered& binary) {
  const Buffer out;
  EXPECT_OK(binary.Launch(out.get()));
  return out.Value();
}

struct SelectionOnSm90 : Images, testing::WithParamInterface<Selection> {};

TEST_P(SelectionOnSm90, Holds) {
  const Selection& row = GetParam();
  if (row.image.starts_with("cubin")) {
    SKIP_ON_CPU("machine code");
  }
  if (row.force_ptx) {
    if (IsDriverOlderThanToolkit()) GTEST_SKIP() << "The suite's own PTX is too new to load.";
    IN_OWN_PROCESS("CUDA_FORCE_PTX_JIT=1");
  }
  const Registered binary(Fixture(row.fixture));
  cudaFuncAttributes attributes{};
  if (row.image.empty()) {
    cudaKernel_t kernel = nullptr;
    EXPECT_EQ(binary.Launch(), cudaErrorNoKernelImageForDevice);
    EXPECT_EQ(cudaFuncGetAttributes(&attributes, binary.stub()), cudaErrorNoKernelImageForDevice);
    EXPECT_EQ(cudaGetKernel(&kernel, binary.stub()), cudaErrorNoKernelImageForDevice);
    return;
  }
  EXPECT_EQ(Probe(binary), row.image.ends_with('a') ? -row.ptx_version : row.ptx_version);
  EXPECT_OK(cudaFuncGetAttributes(&attributes, binary.stub()));
  EXPECT_EQ(attributes.ptxVersion, row.ptx_version);
  EXPECT_EQ(attributes.binaryVersion, 90);
}
INSTANTIATE_TEST_SUITE_P(Table, SelectionOnSm90, testing::ValuesIn(SelectionTable()),
                         testing::PrintToStringParamName());

TEST_F(Images, EveryCompressionRuns) {
  for (const char* fixture : {"plain", "lz4", "zstd", "debug"}) {
    EXPECT_EQ(Probe(Registered(Fixture(fixture))), 90) << fixture;
  }
}

TEST_F(Images, PtxThatIsTooNewOrWrongIsRefused) {
  EXPECT_EQ(Registered(PtxFromTheFuture()).Launch(), cudaErrorUnsupportedPtxVersion);
  EXPECT_EQ(Registered(Replaced(Fixture("plain_ptx"), "ret;", "rot;")).Launch(),
            cudaErrorInvalidPtx);
}

TEST_F(Images, PtxasOptionsReachTheJit) {
  const auto square_minus_one = [](const char* fixture) {
    const Buffer<float> values({1 + 0x1p-12F, -1});
    EXPECT_OK(Registered(Fixture(fixture)).Launch(values.get()));
    return values.Value();
  };
  EXPECT_EQ(square_minus_one("fused"), 0x1p-11F + 0x1p-24F);
  EXPECT_EQ(square_minus_one("unfused"), 0x1p-11F);
}

TEST_F(Images, ObjectsAreLinkedAtRunTime) {
  for (const char* callee : {"callee", "callee_cubin90"}) {
    if (IsOnCpu() && std::string_view(callee) != "callee") continue;  // It is machine code.
    EXPECT_EQ(
        Probe(Registered(EmptyContainer(), {.objects = {Fixture("caller"), Fixture(callee)}})), 42);
  }
}

TEST_F(Images, AMissingKernelOrVariableHarmsNoOther) {
  const Registered binary(Fixture("variables"),
                          {.kernels = {"probe", "absent"}, .variables = {"gone"}});
  size_t size = 0;
  EXPECT_EQ(cudaLaunchKernel(binary["absent"], 1, 1, nullptr, 0, nullptr), cudaErrorSymbolNotFound);
  EXPECT_EQ(cudaGetSymbolSize(&size, binary["gone"]),
            kCuda13 ? cudaErrorSymbolNotFound : cudaErrorInvalidSymbol);
  EXPECT_EQ(Probe(binary), 48);
}

TEST_F(Images, TheJitCanBeDisabled) {
  SKIP_ON_CPU("machine code");
  IN_OWN_PROCESS("CUDA_DISABLE_PTX_JIT=1", "CUDA_CACHE_DISABLE=1");
  EXPECT_EQ(Registered(Fixture("plain_ptx")).Launch(), cudaErrorJitCompilationDisabled);
  EXPECT_EQ(Probe(Registered(Fixture("plain"))), 90);
}

// A lazy load would wait for the running kernel.
TEST_F(Images, AfterEagerLoadingAFirstLaunchOvertakesARunningKernel) {
  IN_OWN_PROCESS("CUDA_MODULE_LOADING=EAGER");
  const Registered unfit(Fixture("cubin80"));
  const Registered binary(Fixture("plain"));
  const Buffer out;
  const Stream busy;
  const Stream other;
  const Blocked blocked(busy);
  EXPECT_OK(binary.Launch(out.get(), other));
  EXPECT_OK(cudaStreamSynchronize(other));
  EXPECT_EQ(cudaStreamQuery(busy), cudaErrorNotReady);
  const cudaError_t error = unfit.Launch();
  EXPECT_TRUE(kCuda13 ? error == cudaErrorNoKernelImageForDevice : error != cudaSuccess) << error;
}

// Our runtime writes such containers for machines with unlike GPUs.
TEST_F(Images, AContainerThatWeWroteRuns) {
  SKIP_ON_CPU("machine code");
  std::vector<std::string> entries;
  for (const char* fixture : {"cubin80", "cubin90"}) {
    const std::string bytes = Fixture(fixture);
    const image::Entry cubin = image::ReadContainer(bytes).front();
    entries.push_back(image::WriteEntry(cubin.target, cubin.payload));
  }
  const image::Bytes wholes[] = {entries[0], entries[1]};
  EXPECT_EQ(Probe(Registered(image::WriteContainer(wholes))), 90);
}

}  // namespace
}  // namespace mycudart::test
