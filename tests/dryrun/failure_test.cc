// Each driver call fails in turn: the error comes back, nothing leaks, and the next call works.
#include "dryrun/dryrun_test.h"

namespace mycudart::test {
namespace {

// Calls that undo something. Nothing can be done about their failure, so it is not forced.
bool IsCleanUp(std::string_view function) {
  return function.ends_with("Unload") || function == "cuLinkDestroy" ||
         function.ends_with("Release");
}

class Scenario {
 public:
  explicit Scenario(int failing_call) : left_(failing_call) {
    standin::SetHook([this](std::string_view function) {
      const std::string before = std::exchange(last_, function);
      if (!armed_ || IsCleanUp(function) || left_-- != 0) return CUDA_SUCCESS;
      failed_ = function;
      after_look_up_ = before.ends_with("GetFunction") || before == "cuLibraryGetModule" ||
                       before.ends_with("Alloc");
      return CUDA_ERROR_OUT_OF_MEMORY;
    });
  }
  ~Scenario() { standin::SetHook(nullptr); }

  bool reached_the_failure() const { return left_ < 0; }

  void Step(const char* name, const std::function<cudaError_t()>& call) {
    failed_.clear();
    armed_ = true;
    const cudaError_t error = call();
    armed_ = false;
    SCOPED_TRACE(std::string(name) + ", failing " + failed_);
    // If a launch cannot get the current context's id, it takes the long way to a context. And the
    // layers can do without the answers to what they ask around a look-up, an allocation, a
    // synchronisation, a reset and a stream's first launch.
    const std::string_view step = name;
    const bool may_go_on =
        failed_ == "cuCtxGetId" || failed_ == "cuStreamGetCtx" || failed_ == "cuCtxGetLimit" ||
        (failed_ == "cuCtxGetCurrent" && after_look_up_) ||
        (failed_ == "cuCtxGetCurrent" &&
         (step.starts_with("cudaStreamSynchronize") || step.ends_with("ToHost)") ||
          step.find(".Launch(") < step.size())) ||
        (failed_ == "cuDevicePrimaryCtxGetState" && step.starts_with("cudaDeviceReset"));
    if (failed_.empty() || (may_go_on && error == cudaSuccess)) {
      EXPECT_OK(error);
      return;
    }
    EXPECT_EQ(error, cudaErrorMemoryAllocation);
    EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
    EXPECT_OK(call());
  }

 private:
  int left_;
  bool armed_ = false;
  std::string last_;
  std::string failed_;
  bool after_look_up_ = false;
};
#define STEP(call) scenario.Step(#call, [&] { return call; })

void UseCode(Scenario& scenario, cudaStream_t stream) {
  const Registered cubin(Fixture("zstd"));
  const Registered ptx(MislabelledCubinAndPtx());
  const Registered linked(EmptyContainer(), {.objects = {Fixture("caller"), Fixture("callee")}});
  const Registered library(Fixture("variables"), {.variables = {"counter"}});
  void* managed = nullptr;
  __cudaRegisterManagedVar(library.handle(), &managed, nullptr, "shared_with_host", 0, 4, 0, 0);
  cudaFuncAttributes attributes{};
  cudaFunction_t function = nullptr;
  int value = 0;
  STEP(cubin.Launch(nullptr, stream));
  STEP(ptx.Launch());
  STEP(linked.Launch());
  STEP(cudaFuncGetAttributes(&attributes, cubin.stub()));
  STEP(cudaFuncSetAttribute(linked.stub(), cudaFuncAttributeMaxDynamicSharedMemorySize, 1));
  STEP(cudaGetFuncBySymbol(&function, cubin.stub()));
  STEP(cudaMemcpyToSymbol(library["counter"], &value, 4));
  STEP(__cudaInitModule(library.handle()) != 0 ? cudaSuccess : cudaPeekAtLastError());
  STEP(library.Launch());
  STEP(cudaFuncGetAttributes(&attributes, library.stub()));
}

void UseEverything(Scenario& scenario) {
  cudaDeviceProp properties{};
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  void* device = nullptr;
  void* host = nullptr;
  unsigned flags = 0;
  STEP(cudaGetDeviceProperties(&properties, 1));
  STEP(cudaSetDevice(0));
  STEP(cudaSetDeviceFlags(0));
  STEP(cudaGetDeviceFlags(&flags));
  STEP(cudaStreamCreate(&stream));
  STEP(cudaEventCreate(&event));
  STEP(cudaMalloc(&device, 8));
  STEP(cudaMallocHost(&host, 8));
  STEP(cudaMemsetAsync(device, 0, 8, stream));
  STEP(cudaMemcpy(host, device, 8, cudaMemcpyDeviceToHost));
  STEP(cudaDeviceEnablePeerAccess(1, 0));
  UseCode(scenario, stream);
  STEP(cudaEventRecord(event, stream));
  STEP(cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 0));
  STEP(cudaStreamSynchronize(stream));
  STEP(cudaFreeHost(host));
  STEP(cudaFree(device));
  STEP(cudaEventDestroy(event));
  STEP(cudaStreamDestroy(stream));
  EXPECT_EQ(standin::LiveObjects(), 0);
  STEP(cudaDeviceReset());
  EXPECT_EQ(standin::PrimaryRetains(0), 0);
}

TEST(Failure, OfEachDriverCallInTurn) {
  IN_OWN_PROCESS("MYCUDART_DRYRUN_GPUS=90,86");
  ASSERT_OK(cudaGetLastError());  // A failed start would be permanent.
  int call = 0;
  for (bool more = true; more && !HasFailure(); ++call) {
    Scenario scenario(call);
    UseEverything(scenario);
    more = scenario.reached_the_failure();
  }
  EXPECT_GT(call, 200);
}

using FailureOfTheStart = testing::TestWithParam<std::string>;

TEST_P(FailureOfTheStart, IsPermanent) {
  IN_OWN_PROCESS();
  FailOnce(GetParam(), CUDA_ERROR_SYSTEM_NOT_READY);
  EXPECT_THAT(StderrOf([] { EXPECT_EQ(cudaFree(nullptr), cudaErrorSystemNotReady); }),
              HasSubstr("driver"));
  EXPECT_EQ(cudaFree(nullptr), cudaErrorSystemNotReady);
}
INSTANTIATE_TEST_SUITE_P(In, FailureOfTheStart,
                         testing::Values("cuGetProcAddress", "cuInit", "cuDeviceGetCount",
                                         "cuModuleGetLoadingMode"));

}  // namespace
}  // namespace mycudart::test
