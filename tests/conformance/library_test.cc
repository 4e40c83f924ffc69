// Libraries, driver entry points, logs and profiler control.
#include <cuda_profiler_api.h>

#include "conformance/conformance.h"
#include "support/fixtures.h"

extern "C" cudaError_t cudaGetDriverEntryPointByVersion_ptsz(const char*, void**, unsigned,
                                                             unsigned long long,
                                                             cudaDriverEntryPointQueryResult*);

namespace mycudart::test {
namespace {

using Libraries = OnGpu;
using EntryPoints = OnGpu;
using Tools = OnGpu;

struct Library : Owned<cudaLibrary_t, cudaLibraryUnload> {
  explicit Library(const std::string& code) {
    EXPECT_OK(cudaLibraryLoadData(&*this, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  }
};

TEST_F(Libraries, KernelsAndVariablesCanBeUsed) {
  const Library library(Fixture("variables"));
  const Buffer out;
  cudaKernel_t kernel = nullptr;
  cudaKernel_t listed = nullptr;
  unsigned count = 0;
  ASSERT_OK(cudaLibraryGetKernel(&kernel, library, "probe"));
  EXPECT_OK(cudaLibraryGetKernelCount(&count, library));
  EXPECT_OK(cudaLibraryEnumerateKernels(&listed, 1, library));
  EXPECT_EQ(std::pair(count, listed), std::pair(1U, kernel));

  void* counter = nullptr;
  void* managed = nullptr;
  size_t size = 0;
  ASSERT_OK(cudaLibraryGetGlobal(&counter, &size, library, "counter"));
  ASSERT_OK(cudaLibraryGetManaged(&managed, nullptr, library, "shared_with_host"));
  EXPECT_EQ(size, 4);
  *static_cast<int*>(managed) = 100;
  LaunchStore(static_cast<int*>(counter), 10);
  EXPECT_OK(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                            50000, 0));
  int* pointer = out.get();
  void* arguments[] = {static_cast<void*>(&pointer)};
  EXPECT_OK(cudaLaunchKernel(kernel, 1, 1, arguments, 50000));
  EXPECT_EQ(out.Value(), 111);

  EXPECT_EQ(cudaLibraryGetKernel(&listed, library, "absent"), cudaErrorSymbolNotFound);
  EXPECT_EQ(cudaLibraryGetGlobal(&counter, &size, library, "absent"), cudaErrorSymbolNotFound);
  EXPECT_EQ(cudaLibraryGetUnifiedFunction(&counter, library, "absent"), cudaErrorInvalidValue);
  EXPECT_AS_NVIDIA(cudaLibraryGetGlobal, nullptr, nullptr, library, "counter");
  EXPECT_AS_NVIDIA(cudaLibraryUnload, nullptr);
  EXPECT_AS_NVIDIA(cudaKernelSetAttributeForDevice, kernel,
                   cudaFuncAttributeMaxDynamicSharedMemorySize, 0, 99);
  EXPECT_AS_NVIDIA(cudaKernelSetAttributeForDevice, nullptr,
                   cudaFuncAttributeMaxDynamicSharedMemorySize, 0, 0);
}

// The CPU device runs the PTX that such a cubin carries.
TEST_F(Libraries, ACubinWithLineInformationRuns) {
  if (GpuArchitecture() != 90) GTEST_SKIP() << "The fixture is for sm_90.";
  const Library library(Fixture("cubin90_lineinfo"));
  cudaKernel_t kernel = nullptr;
  ASSERT_OK(cudaLibraryGetKernel(&kernel, library, "probe"));
  const Buffer out;
  int* pointer = out.get();
  void* arguments[] = {static_cast<void*>(&pointer)};
  EXPECT_OK(cudaLaunchKernel(kernel, 1, 1, arguments));
  EXPECT_EQ(out.Value(), 90);
}

TEST_F(Libraries, LoadFromAFileWithoutAContext) {
  IN_OWN_PROCESS();
  Owned<cudaLibrary_t, cudaLibraryUnload> library;
  cudaKernel_t kernel = nullptr;
  cudaMemPool_t pool = nullptr;
  cudaJitOption option = cudaJitMaxRegisters;
  void* value = reinterpret_cast<void*>(32);
  EXPECT_AS_NVIDIA(cudaLibraryLoadFromFile, &library, "/no such file", nullptr, nullptr, 0, nullptr,
                   nullptr, 0);
  ASSERT_OK(cudaLibraryLoadFromFile(&library, MYCUDART_BUILD_DIR "/tests/fixtures/plain_ptx.fatbin",
                                    &option, &value, 1, nullptr, nullptr, 0));
  EXPECT_OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  EXPECT_OK(cudaProfilerStop());
  EXPECT_FALSE(PrimaryIsActive());
  EXPECT_OK(cudaLibraryGetKernel(&kernel, library, "other"));
}

TEST_F(Libraries, BrokenCodeFailsOnlyWhenAKernelIsAskedFor) {
  SKIP_ON_CPU("a look at a kernel's instructions before its launch");
  cudaKernel_t kernel = nullptr;
  EXPECT_EQ(cudaLibraryGetKernel(&kernel, Library(PtxFromTheFuture()), "probe"),
            cudaErrorUnsupportedPtxVersion);
  EXPECT_EQ(cudaLibraryGetKernel(&kernel, Library(Replaced(Fixture("plain_ptx"), "ret;", "rot;")),
                                 "probe"),
            cudaErrorInvalidPtx);
}

TEST_F(EntryPoints, AreTheDriversFunctions) {
  const auto find = [](auto look_up, const char* name, unsigned version, unsigned flags) {
    void* function = &version;
    auto found = Bad<cudaDriverEntryPointQueryResult>();
    const cudaError_t error = look_up(name, &function, version, flags, &found);
    return std::tuple(error, function == &version ? nullptr : function, found);
  };
  for (const char* name : {"cuMemcpyAsync", "cuCtxGetId", "cuAbsent"}) {
    for (const unsigned version : {0, 11000, 13000, 99000}) {
      for (const unsigned flags : {0, 1, 2, 3, 4}) {
        SCOPED_TRACE(testing::Message() << name << " " << version << " " << flags);
        EXPECT_EQ(find(cudaGetDriverEntryPointByVersion, name, version, flags),
                  find(NVIDIA(cudaGetDriverEntryPointByVersion), name, version, flags));
        EXPECT_EQ(find(cudaGetDriverEntryPointByVersion_ptsz, name, version, flags),
                  find(NVIDIA(cudaGetDriverEntryPointByVersion_ptsz), name, version, flags));
      }
    }
  }
  void* function = nullptr;
  int count = 0;
  // Without a version, NVIDIA's asks for the toolkit's, and ours for no newer one than the
  // driver's.
  const bool is_nvidias = NVIDIA(cudaGetDriverEntryPoint) == &cudaGetDriverEntryPoint;
  EXPECT_EQ(cudaGetDriverEntryPoint("cuDeviceGetCount", &function, cudaEnableDefault),
            IsDriverOlderThanToolkit() && is_nvidias ? cudaErrorInvalidValue : cudaSuccess);
  ASSERT_OK(cudaGetDriverEntryPointByVersion("cuDeviceGetCount", &function, 12000, 0));
  EXPECT_OK(reinterpret_cast<decltype(&cuDeviceGetCount)>(function)(&count));
  EXPECT_GT(count, 0);
}

TEST_F(EntryPoints, AnUnknownExportTableIsRefused) {
  const void* table = nullptr;
  const cudaUUID_t unknown{};
  EXPECT_AS_NVIDIA(cudaGetExportTable, &table, &unknown);
}

TEST_F(Tools, ProfilingStartsAndStopsWithoutAProfiler) {
  EXPECT_OK(cudaProfilerStart());
  EXPECT_OK(cudaProfilerStop());
}

}  // namespace
}  // namespace mycudart::test
