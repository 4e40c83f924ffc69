// Streams and events.
#include "conformance/conformance.h"

extern "C" {
cudaError_t cudaStreamGetId_ptsz(cudaStream_t, unsigned long long*);
cudaError_t cudaStreamAddCallback_ptsz(cudaStream_t, cudaStreamCallback_t, void*, unsigned);
}

namespace mycudart::test {
namespace {

using Streams = OnGpu;
using Events = OnGpu;

TEST_F(Streams, RememberHowTheyWereMade) {
  int least = 0;
  int greatest = 0;
  ASSERT_OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  Owned<cudaStream_t, cudaStreamDestroy> stream;
  ASSERT_OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -1000));
  unsigned flags = 0;
  int priority = 0;
  int device = -1;
  EXPECT_OK(cudaStreamGetFlags(stream, &flags));
  EXPECT_OK(cudaStreamGetPriority(stream, &priority));
  EXPECT_OK(cudaStreamGetDevice(stream, &device));
  EXPECT_EQ(std::tuple(flags, priority, device), std::tuple(cudaStreamNonBlocking, greatest, 0));
}

TEST_F(Streams, ZeroIsTheLegacyStreamExceptToATwin) {
  const auto id = [](auto get, cudaStream_t stream) {
    unsigned long long value = 0;
    EXPECT_OK(get(stream, &value));
    return value;
  };
  EXPECT_EQ(id(cudaStreamGetId, nullptr), id(cudaStreamGetId_ptsz, cudaStreamLegacy));
  EXPECT_EQ(id(cudaStreamGetId_ptsz, nullptr), id(cudaStreamGetId, cudaStreamPerThread));
  EXPECT_NE(id(cudaStreamGetId, nullptr), id(cudaStreamGetId_ptsz, nullptr));
}

TEST_F(Streams, BadArgumentsAreRefused) {
  cudaStream_t stream = nullptr;
  EXPECT_EQ(cudaStreamCreate(nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(cudaStreamCreateWithFlags(&stream, 8), cudaErrorInvalidValue);
  EXPECT_EQ(cudaStreamDestroy(nullptr), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaStreamDestroy(cudaStreamPerThread), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaStreamWaitEvent(nullptr, nullptr), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaStreamAddCallback(nullptr, nullptr, nullptr, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaLaunchHostFunc(nullptr, nullptr, nullptr), cudaErrorInvalidValue);
}

TEST_F(Streams, ACallbackGetsTheStreamAsItWasNamed) {
  for (const auto add : {cudaStreamAddCallback, cudaStreamAddCallback_ptsz}) {
    using Seen = std::tuple<cudaStream_t, cudaError_t, cudaError_t>;
    Seen seen{cudaStreamLegacy, cudaErrorUnknown, cudaErrorUnknown};
    const auto callback = [](cudaStream_t stream, cudaError_t status, void* data) {
      *static_cast<Seen*>(data) = {stream, status, cudaStreamQuery(stream)};
    };
    EXPECT_EQ(add(nullptr, callback, &seen, 1), cudaErrorInvalidValue);
    EXPECT_OK(add(nullptr, callback, &seen, 0));
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_EQ(seen, Seen(nullptr, cudaSuccess, cudaErrorNotPermitted));
  }
}

TEST_F(Streams, AHostFunctionWaitsForItsTurn) {
  const Stream first;
  const Stream second;
  const Event event;
  std::atomic<bool> called = false;
  {
    const Blocked blocked(first);
    EXPECT_OK(cudaEventRecord(event, first));
    EXPECT_OK(cudaStreamWaitEvent(second, event));
    EXPECT_OK(cudaLaunchHostFunc(
        second, [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }, &called));
    EXPECT_EQ(cudaStreamQuery(second), cudaErrorNotReady);
    EXPECT_FALSE(called);
  }
  EXPECT_OK(cudaStreamSynchronize(second));
  EXPECT_TRUE(called);
}

TEST_F(Events, TimeWhatLiesBetweenThem) {
  const Stream stream;
  const Event start;
  const Event end(cudaEventBlockingSync);
  float milliseconds = 0;
  EXPECT_OK(cudaEventQuery(start));
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorInvalidResourceHandle);
  EXPECT_OK(cudaEventRecord(start, stream));
  {
    const Blocked blocked(stream);
    EXPECT_OK(cudaEventRecordWithFlags(end, stream, cudaEventRecordDefault));
    EXPECT_EQ(cudaEventQuery(end), cudaErrorNotReady);
    EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorNotReady);
  }
  EXPECT_OK(cudaEventSynchronize(end));
  EXPECT_OK(cudaEventElapsedTime(&milliseconds, start, end));
  EXPECT_GT(milliseconds, 0);
}

TEST_F(Events, BadArgumentsAreRefused) {
  const Event untimed(cudaEventDisableTiming);
  cudaEvent_t event = nullptr;
  float milliseconds = 0;
  EXPECT_OK(cudaEventRecord(untimed));
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, untimed, untimed), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaEventElapsedTime(nullptr, untimed, untimed), cudaErrorInvalidValue);
  EXPECT_EQ(cudaEventCreateWithFlags(&event, cudaEventInterprocess), cudaErrorInvalidValue);
  EXPECT_EQ(cudaEventCreateWithFlags(&event, 0x80), cudaErrorInvalidValue);
  EXPECT_EQ(cudaEventCreate(nullptr), cudaErrorInvalidValue);
  EXPECT_EQ(cudaEventRecord(nullptr), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaEventQuery(nullptr), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaEventDestroy(nullptr), cudaErrorInvalidResourceHandle);
}

TEST_F(Streams, AttributesReadBackAndAreCopied) {
  const Buffer data(64);
  const Stream from;
  const Stream to;
  cudaLaunchAttributeValue value{.accessPolicyWindow = {data.get(), 256, 0.5,
                                                        cudaAccessPropertyPersisting,
                                                        cudaAccessPropertyStreaming}};
  EXPECT_OK(cudaStreamSetAttribute(from, cudaLaunchAttributeAccessPolicyWindow, &value));
  value.syncPolicy = cudaSyncPolicyYield;
  EXPECT_OK(cudaStreamSetAttribute(from, cudaLaunchAttributeSynchronizationPolicy, &value));
  EXPECT_OK(cudaStreamCopyAttributes(to, from));
  EXPECT_OK(cudaStreamGetAttribute(to, cudaLaunchAttributeAccessPolicyWindow, &value));
  EXPECT_EQ(value.accessPolicyWindow.base_ptr, data.get());
  EXPECT_EQ(value.accessPolicyWindow.hitProp, cudaAccessPropertyPersisting);
  EXPECT_OK(cudaStreamGetAttribute(to, cudaLaunchAttributeSynchronizationPolicy, &value));
  EXPECT_EQ(value.syncPolicy, cudaSyncPolicyYield);
  EXPECT_OK(cudaCtxResetPersistingL2Cache());
  for (int id = 0; id < 20; ++id) {
    SCOPED_TRACE(id);
    value = {};
    EXPECT_AS_NVIDIA(cudaStreamGetAttribute, to, Bad<cudaLaunchAttributeID>(id), &value);
    EXPECT_AS_NVIDIA(cudaStreamSetAttribute, to, Bad<cudaLaunchAttributeID>(id), &value);
  }
}

}  // namespace
}  // namespace mycudart::test
