#include "conformance/conformance.h"
#include "mycudart/counters.h"

extern "C" cudaError_t cudaLaunchKernel_ptsz(const void*, dim3, dim3, void**, size_t, cudaStream_t);

namespace mycudart::test {
namespace {

using Launches = OnGpu;

cudaLaunchConfig_t With(cudaLaunchAttribute& attribute, cudaLaunchAttributeID id,
                        cudaLaunchConfig_t config) {
  attribute.id = id;
  config.attrs = &attribute;
  config.numAttrs = 1;
  return config;
}

TEST_F(Launches, TheShapeReachesTheKernel) {
  const Buffer<unsigned> out(7);
  EXPECT_OK(Launch(Config({2, 3, 4}, {5, 6, 7}, 128), ReportShape, out.get()));
  EXPECT_THAT(out.Values(), ElementsAre(2, 3, 4, 5, 6, 7, 128));
}

TEST_F(Launches, ASharedSizeOfOver32BitsIsCutOrRefused) {
  constexpr bool kCuts = CUDART_VERSION < 13050;
  const Buffer<unsigned> out(7);
  EXPECT_EQ(Launch(Config(1, 1, (size_t{1} << 32) + 16), ReportShape, out.get()),
            kCuts ? cudaSuccess : cudaErrorInvalidValue);
  EXPECT_EQ(out.Values()[6], kCuts ? 16 : 0);
}

TEST_F(Launches, ArgumentsOfAnySizeArrive) {
  const Buffer out;
  Large large{{2}};
  large.bytes[4999] = 30;
  EXPECT_OK(Launch(Config(), SumArguments, out.get(), 1, large, 400));
  EXPECT_EQ(out.Value(), 433);
}

TEST_F(Launches, ConfigurationsNest) {
  const Buffer out(100);
  LaunchNested(out.get(), 100);
  std::vector<int> expected = Iota(101);
  expected.erase(expected.begin());
  EXPECT_EQ(out.Values(), expected);
}

TEST_F(Launches, AStubCalledWithoutAConfigurationFails) {
  Store(nullptr, 0);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMissingConfiguration);
}

TEST_F(Launches, BadShapesAreRefused) {
  constexpr cudaError_t kImpossible =
      kCuda13 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
  for (const cudaLaunchConfig_t& config :
       {Config(0), Config(1, 0), Config(1, 1025), Config(1, {1, 1, 65}), Config({1, 65536})}) {
    EXPECT_EQ(Launch(config, Bounded), kImpossible);
    EXPECT_EQ(cudaLaunchKernel(Bounded, config.gridDim, config.blockDim, nullptr), kImpossible);
  }
  EXPECT_EQ(Launch(Config(1, 65), Bounded), cudaErrorInvalidValue);
  EXPECT_EQ(Launch(Config(1, 1, 1 << 20), Bounded), cudaErrorInvalidValue);
  EXPECT_EQ(cudaLaunchKernel(Store, 1, 1, nullptr), cudaErrorInvalidValue);
}

TEST_F(Launches, UnknownFunctionsAreRefused) {
  static char junk[1024];
  EXPECT_EQ(cudaLaunchKernel(static_cast<void*>(nullptr), 1, 1, nullptr),
            cudaErrorInvalidDeviceFunction);
  EXPECT_EQ(cudaLaunchKernel(junk, 1, 1, nullptr), cudaErrorInvalidResourceHandle);
}

TEST_F(Launches, HandlesStandInForSymbols) {
  const Buffer out;
  int* pointer = out.get();
  int amount = 1;
  void* arguments[] = {static_cast<void*>(&pointer), &amount};
  cudaKernel_t kernel = nullptr;
  cudaFunction_t function = nullptr;
  ASSERT_OK(cudaGetKernel(&kernel, Func(Add)));
  ASSERT_OK(cudaGetFuncBySymbol(&function, Func(Add)));
  EXPECT_OK(cudaLaunchKernel(kernel, 1, 1, arguments));
  EXPECT_OK(cudaLaunchKernel(kCuda13 ? static_cast<void*>(function) : kernel, 1, 2, arguments));
  EXPECT_OK(CU(cuLaunchKernel)(function, 1, 1, 1, 4, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT_EQ(out.Value(), 7);
}

TEST_F(Launches, ThePerThreadTwinDoesNotUseTheLegacyStream) {
  ASSERT_OK(Launch(Config(), Bounded));
  const Stream blocking(cudaStreamDefault);
  const Blocked blocked(blocking);
  EXPECT_OK(cudaLaunchKernel_ptsz(Func(Bounded), 1, 1, nullptr, 0, nullptr));
  EXPECT_OK(cudaStreamSynchronize(cudaStreamPerThread));
  EXPECT_EQ(cudaStreamQuery(blocking), cudaErrorNotReady);
}

TEST_F(Launches, CooperativeGridsSynchronise) {
  const Buffer counter(2);
  int* pointer = counter.get();
  void* arguments[] = {static_cast<void*>(&pointer)};
  EXPECT_OK(cudaLaunchCooperativeKernel(CountAcrossGrid, 8, 32, arguments));
  EXPECT_THAT(counter.Values(), Each(256));
  cudaLaunchAttribute attribute{};
  attribute.val.cooperative = 1;
  EXPECT_OK(Launch(With(attribute, cudaLaunchAttributeCooperative, Config(8, 32)), CountAcrossGrid,
                   pointer));
  EXPECT_THAT(counter.Values(), Each(512));
  EXPECT_EQ(cudaLaunchCooperativeKernel(CountAcrossGrid, 1 << 20, 32, arguments),
            cudaErrorCooperativeLaunchTooLarge);
}

TEST_F(Launches, ClustersHaveTheSizeAskedFor) {
  SKIP_ON_CPU("clusters");
  if (GpuArchitecture() < 90) GTEST_SKIP() << "It needs clusters.";
  const Buffer<unsigned> out;
  cudaLaunchAttribute attribute{};
  attribute.val.clusterDim = {4, 1, 1};
  cudaLaunchConfig_t config = With(attribute, cudaLaunchAttributeClusterDimension, Config(8, 32));
  EXPECT_OK(Launch(config, ReportCluster, out.get()));
  EXPECT_EQ(out.Value(), 4);
  int answer = 0;
  EXPECT_OK(cudaOccupancyMaxActiveClusters(&answer, ReportCluster, &config));
  EXPECT_GT(answer, 0);
  EXPECT_OK(cudaOccupancyMaxPotentialClusterSize(&answer, ReportCluster, &config));
  EXPECT_EQ(answer, 8);
  config.gridDim = 7;
  EXPECT_EQ(Launch(config, ReportCluster, out.get()), cudaErrorInvalidClusterSize);
}

TEST_F(Launches, EveryOtherAttributeIsPassedOn) {
  if (GpuArchitecture() < 90) GTEST_SKIP() << "Some need sm_90.";
  const Buffer out;
  const Stream stream;
  const Event event(cudaEventDisableTiming);
  const auto launch = [&](cudaLaunchAttributeID id, const cudaLaunchAttributeValue& value) {
    cudaLaunchAttribute attribute{};
    attribute.val = value;
    return Launch(With(attribute, id, Config(1, 1, 0, stream)), Add, out.get(), 1);
  };
  EXPECT_OK(launch(cudaLaunchAttributeIgnore, {}));
  EXPECT_OK(launch(cudaLaunchAttributeAccessPolicyWindow,
                   {.accessPolicyWindow = {out.get(), 4, 1, cudaAccessPropertyStreaming,
                                           cudaAccessPropertyNormal}}));
  EXPECT_OK(launch(cudaLaunchAttributeClusterSchedulingPolicyPreference,
                   {.clusterSchedulingPolicyPreference = cudaClusterSchedulingPolicySpread}));
  EXPECT_OK(launch(cudaLaunchAttributeProgrammaticStreamSerialization,
                   {.programmaticStreamSerializationAllowed = 1}));
  EXPECT_OK(launch(cudaLaunchAttributeProgrammaticEvent, {.programmaticEvent = {event, 0, 1}}));
  EXPECT_OK(launch(cudaLaunchAttributePriority, {.priority = -1}));
  EXPECT_OK(launch(cudaLaunchAttributeMemSyncDomainMap, {.memSyncDomainMap = {0, 1}}));
  EXPECT_OK(
      launch(cudaLaunchAttributeMemSyncDomain, {.memSyncDomain = cudaLaunchMemSyncDomainRemote}));
  EXPECT_OK(
      launch(cudaLaunchAttributeLaunchCompletionEvent, {.launchCompletionEvent = {event, 0}}));
  EXPECT_OK(launch(cudaLaunchAttributePreferredSharedMemoryCarveout, {.sharedMemCarveout = 50}));
#if CUDART_VERSION >= 13000
  EXPECT_OK(
      launch(cudaLaunchAttributeNvlinkUtilCentricScheduling, {.nvlinkUtilCentricScheduling = 0}));
#endif
  EXPECT_OK(
      launch(cudaLaunchAttributePreferredClusterDimension, {.preferredClusterDim = {0, 0, 0}}));
  EXPECT_EQ(out.Value(), kCuda13 ? 12 : 11);
  EXPECT_EQ(launch(cudaLaunchAttributeSynchronizationPolicy, {.syncPolicy = cudaSyncPolicySpin}),
            cudaErrorInvalidValue);
  EXPECT_EQ(launch(cudaLaunchAttributeDeviceUpdatableKernelNode,
                   {.deviceUpdatableKernelNode = {1, nullptr}}),
            cudaErrorNotSupported);
  EXPECT_EQ(launch(Bad<cudaLaunchAttributeID>(), {}), cudaErrorInvalidValue);
}

TEST_F(Launches, ALongLoopKeepsItsOrderAndEachLaunchsArguments) {
  IN_OWN_PROCESS("MYCUDART_BATCH_WAIT_US=1000000");
  constexpr int kSteps = 3000;
  const Buffer values(kSteps);
  for (int step = 0; step < kSteps; ++step) {
    LaunchStore(values.get() + step, step - 7);
    ASSERT_OK(Launch(Config(7), Add, values.get() + step, 1));
  }
  EXPECT_EQ(values.Values(), Iota(kSteps));
  if (mycudartGetCount != nullptr && std::getenv("MYCUDART_BATCH") != nullptr) {
    EXPECT_GT(mycudartGetCount(mycudartLaunchesReplayed), 5500);
  }
}

TEST_F(Launches, IsNotPermittedInAHostFunction) {
  static cudaError_t error = cudaSuccess;
  const Buffer out;
  const Stream stream;
  for (int i = 0; i < 20; ++i) LaunchStore(out.get(), i);
  ASSERT_OK(cudaLaunchHostFunc(
      stream, [](void* value) { error = Launch(Config(), Store, static_cast<int*>(value), -1); },
      out.get()));
  EXPECT_EQ(out.Value(), 19);
  EXPECT_EQ(error, cudaErrorNotPermitted);
}

}  // namespace
}  // namespace mycudart::test
