// The queue among other calls and other threads: what is queued, and what waits for what.
#include <future>

#include "dryrun/queue_test.h"

namespace mycudart::test {
namespace {

cudaEvent_t NewEvent(unsigned flags = cudaEventDisableTiming) {
  cudaEvent_t event = nullptr;
  EXPECT_OK(cudaEventCreateWithFlags(&event, flags));
  return event;
}

void DoNothing(cudaStream_t /*stream*/, cudaError_t /*status*/, void* /*data*/) {}

char* SomeDeviceMemory(size_t size) {
  char* memory = nullptr;
  EXPECT_OK(cudaMalloc(&memory, size));
  return memory;
}

// The calls that put work on a stream or concern an event, in the order in which the driver got
// them.
Words WorkSubmitted() {
  Words names;
  for (const std::string& call : standin::TakeCalls()) {
    for (const char* start : {"cuLaunch", "cuMemcpy", "cuMemset", "cuEvent", "cuStreamWait"}) {
      if (call.starts_with(start)) names.push_back(call.substr(0, call.find(' ')));
    }
  }
  return names;
}

// Whether `call`, on a thread of its own, returns only once the worker is released.
bool WaitsFor(const BlockedWorker& blocked, const std::function<int()>& call) {
  auto result = std::async(std::launch::async, call);
  const bool waits = result.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready;
  blocked.Release();
  EXPECT_OK(result.get());
  return waits;
}

TEST(QueueOrder, CopiesMemsetsEventsAndHostFunctionsAreQueuedInTheirOrder) {
  QUEUEING();
  Program program;
  char* device = SomeDeviceMemory(16);
  char* pinned = nullptr;
  ASSERT_OK(cudaMallocHost(&pinned, 16) ?: program.Launch());
  cudaStream_t stream = NewStream();
  cudaEvent_t event = NewEvent();
  std::atomic<bool> called = false;
  standin::TakeCalls();
  {
    const BlockedWorker blocked;
    std::string text = "pageable";
    EXPECT_OK(cudaMemsetAsync(device, '-', 16));
    EXPECT_OK(cudaMemcpyAsync(device, text.data(), 4, cudaMemcpyHostToDevice));
    text = "changed!";
    EXPECT_OK(cudaMemcpyAsync(device + 8, device, 6, cudaMemcpyDeviceToDevice));
    EXPECT_OK(program.Launch() ?: cudaEventRecord(event) ?: cudaStreamWaitEvent(stream, event));
    EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);
    EXPECT_OK(cudaEventDestroy(event));
    EXPECT_OK(cudaMemcpyAsync(pinned, device, 16, cudaMemcpyDefault, stream));
    EXPECT_OK(cudaLaunchHostFunc(
        stream, [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }, &called));
    EXPECT_THAT(WorkSubmitted(), IsEmpty());
  }
  ASSERT_OK(cudaStreamSynchronize(stream));
  EXPECT_TRUE(called);
  EXPECT_EQ(std::string(pinned, 16), "page----page----");
  EXPECT_THAT(WorkSubmitted(),
              ElementsAre("cuMemsetD8Async", "cuMemcpyHtoDAsync", "cuMemcpyDtoDAsync",
                          "cuLaunchKernelEx", "cuEventRecord", "cuStreamWaitEvent",
                          "cuEventDestroy", "cuMemcpyAsync", "cuLaunchHostFunc"));
}

TEST(QueueOrder, WhatTheDriverWouldRefuseOrFinishAtOnceIsNotQueued) {
  QUEUEING("MYCUDART_DRYRUN_GPUS=90,90");
  ASSERT_OK(cudaSetDevice(1));
  cudaEvent_t foreign = NewEvent();
  ASSERT_OK(cudaSetDevice(0));
  Program program;
  std::string host(64 << 10, 'h');
  char* device = SomeDeviceMemory(host.size());
  cudaEvent_t shared = NewEvent(cudaEventInterprocess | cudaEventDisableTiming);
  const auto expect = [&](cudaError_t expected, const std::function<cudaError_t()>& call) {
    program.Loop(6);
    ASSERT_GT(program.Held(), 0);
    EXPECT_EQ(call(), expected);
    EXPECT_EQ(program.Held(), 0);
  };
  const auto copy = [](void* dst, const void* src, size_t size, cudaMemcpyKind kind) {
    return [=] { return cudaMemcpyAsync(dst, src, size, kind); };
  };
  expect(cudaErrorInvalidValue, [&] { return cudaMemsetAsync(device + 1, 0, host.size()); });
  expect(cudaErrorInvalidValue, copy(device + host.size() - 1, host.data(), 2, cudaMemcpyDefault));
  expect(cudaErrorInvalidValue, copy(device, host.data(), 8, cudaMemcpyDeviceToDevice));
  expect(cudaErrorInvalidResourceHandle, [&] { return cudaEventRecord(foreign); });
  expect(cudaSuccess, [&] { return cudaEventRecord(shared); });
  expect(cudaSuccess, [timed = NewEvent(cudaEventDefault)] { return cudaEventRecord(timed); });
  expect(cudaSuccess, copy(device, host.data(), host.size(), cudaMemcpyHostToDevice));
  expect(cudaSuccess, copy(host.data(), device, 8, cudaMemcpyDeviceToHost));
  expect(cudaSuccess, [&] { return cudaMemcpy(device, host.data(), 8, cudaMemcpyHostToDevice); });
  expect(cudaSuccess, [&] { return cudaFree(device); });
}

TEST(QueueOrder, QuestionsDoNotWait) {
  QUEUEING();
  Program program;
  cudaStream_t stream = NewStream(cudaStreamNonBlocking);
  cudaEvent_t event = NewEvent();
  program.Loop(10);
  int device = 0;
  cudaStreamCaptureStatus capture{};
  EXPECT_OK(cudaGetLastError() ?: cudaGetDevice(&device) ?: cudaSetDevice(0));
  EXPECT_OK(cudaStreamIsCapturing(nullptr, &capture) ?: cudaStreamQuery(stream));
  EXPECT_OK(cudaStreamSynchronize(stream) ?: cudaEventQuery(event) ?: cudaEventDestroy(event));
  EXPECT_EQ(program.Held(), 8);
  EXPECT_TRUE(Eventually([] { return cudaStreamQuery(nullptr) == cudaSuccess; }));
  EXPECT_EQ(program.Held(), 0);
}

TEST(QueueOrder, AnotherThreadGetsPastABlockedWorkerOnAStreamOfItsOwn) {
  QUEUEING("MYCUDART_COPY_THREADS=2");
  Program program;
  cudaStream_t full = NewStream(cudaStreamNonBlocking);
  std::string host(8 << 20, 0);
  char* device = SomeDeviceMemory(host.size());
  program.Loop(3, full);
  ASSERT_OK(cudaDeviceSynchronize());
  const BlockedWorker blocked;
  program.Loop(100, full);
  std::thread([&] {
    for (cudaStream_t own : {NewStream(), cudaStreamPerThread, cudaStream_t{}}) {
      cudaEvent_t event = NewEvent();
      EXPECT_OK(cudaMemsetAsync(SomeDeviceMemory(8), 0, 8, own) ?: program.Launch(own));
      EXPECT_OK(cudaEventRecord(event, own) ?: cudaEventSynchronize(event));
      EXPECT_OK(cudaMemcpyAsync(host.data(), device, host.size(), cudaMemcpyDeviceToHost, own));
      EXPECT_OK(cudaStreamSynchronize(own));
    }
  }).join();
  EXPECT_EQ(program.Held(), 100);
  EXPECT_EQ(mycudartGetCount(mycudartCopiesStaged), 3);
}

TEST(QueueOrder, AnotherThreadsCallsThatCudaOrdersAfterNothingGetPastABlockedWorker) {
  QUEUEING("MYCUDART_DRYRUN_GPUS=90,90");
  Program program;
  cudaStream_t full = NewStream(cudaStreamNonBlocking);
  cudaStream_t own = NewStream();
  char* memory = SomeDeviceMemory(16);
  program.Loop(3, full);
  ASSERT_OK(cudaDeviceSynchronize());
  const BlockedWorker blocked;
  program.Loop(100, full);
  ASSERT_OK(cudaEventRecord(NewEvent(), full));
  std::thread([&] {
    size_t free = 0;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    EXPECT_OK(cudaMemGetInfo(&free, &free) ?: cudaMemset(memory, 0, 16) ?: cudaFree(nullptr));
    EXPECT_OK(cudaStreamAddCallback(own, DoNothing, nullptr, 0));
    EXPECT_OK(cudaStreamBeginCapture(own, cudaStreamCaptureModeThreadLocal)
                  ?: cudaStreamEndCapture(own, &graph)
                  ?: cudaGraphInstantiateWithFlags(&executable, graph));
    if (IsUnderShim()) {
      CUcontext context = nullptr;
      EXPECT_OK(cudaGraphLaunch(executable, own));
      EXPECT_OK(cuDevicePrimaryCtxRetain(&context, 0) ?: cuDevicePrimaryCtxRelease(0));
    }
    cudaLaunchAttribute unknown{static_cast<cudaLaunchAttributeID>(99), {}, {}};
    const cudaLaunchConfig_t config{1, 1, 0, own, &unknown, 1};
    void* arguments[] = {static_cast<void*>(&memory)};
    EXPECT_OK(cudaLaunchKernelExC(&config, program.binary.stub(), arguments));
    EXPECT_OK(cudaStreamDestroy(own));
    EXPECT_OK(cudaSetDevice(1) ?: program.binary.Launch() ?: cudaDeviceSynchronize());
    if (IsUnderShim()) {
      EXPECT_OK(cudaFree(SomeDeviceMemory(16)));
    }
  }).join();
  EXPECT_EQ(program.Held(), 100 - 2);
}

TEST(QueueOrder, AGraphWaitsForTheQueuedCallsOfItsEvents) {
  QUEUEING();
  cudaStream_t stream = NewStream(cudaStreamNonBlocking);
  cudaEvent_t event = NewEvent();
  const BlockedWorker blocked;
  ASSERT_OK(cudaEventRecord(event, stream));
  EXPECT_TRUE(WaitsFor(blocked, [&] {
    cudaGraph_t graph = nullptr;
    cudaGraphNode_t node = nullptr;
    cudaGraphExec_t executable = nullptr;
    return cudaGraphCreate(&graph, 0) ?: cudaGraphAddEventRecordNode(&node, graph, nullptr, 0, event)
        ?: cudaGraphInstantiateWithFlags(&executable, graph) ?: cudaGraphLaunch(executable, nullptr);
  }));
}

TEST(QueueOrder, AnotherThreadWaitsForWhatCudaPutsBeforeItsCall) {
  QUEUEING("MYCUDART_DRYRUN_GPUS=90,90");
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ASSERT_OK(cudaGraphCreate(&graph, 0) ?: cudaGraphInstantiateWithFlags(&executable, graph));
  char* memory = SomeDeviceMemory(1);
  char byte = 0;
  const Registered binary(Fixture("plain"));
  cudaStream_t stream = NewStream();
  cudaStream_t apart = NewStream(cudaStreamNonBlocking);
  cudaEvent_t event = NewEvent();
  const auto launch_on = [&](cudaStream_t on) {
    return [&, on] { return binary.Launch(nullptr, on); };
  };
  const auto launch_with_event = [&](cudaStream_t on) {
    cudaLaunchAttribute attribute{cudaLaunchAttributeLaunchCompletionEvent, {}, {}};
    attribute.val.launchCompletionEvent.event = event;
    const cudaLaunchConfig_t config{1, 1, 0, on, &attribute, 1};
    void* arguments[] = {static_cast<void*>(&memory)};
    return cudaLaunchKernelExC(&config, binary.stub(), arguments);
  };
  const std::vector<std::pair<cudaStream_t, std::function<int()>>> cases = {
      {stream, launch_on(stream)},
      {stream, launch_on(nullptr)},
      {nullptr, launch_on(stream)},
      {nullptr, launch_on(cudaStreamPerThread)},
      {stream, [&] { return cudaStreamWaitEvent(apart, event); }},
      {stream, [&] { return cudaEventRecord(event, apart); }},
      {stream, [&] { return cudaEventSynchronize(event); }},
      {stream, [&] { return cudaStreamSynchronize(stream); }},
      {stream, [&] { return cudaGraphLaunch(executable, stream); }},
      {stream, [&] { return cudaMemset(memory, 0, 1); }},
      {stream, [&] { return cudaStreamAddCallback(stream, DoNothing, nullptr, 0); }},
      {stream, [&] { return launch_with_event(apart); }},
      {apart, [&] { return cudaSetDevice(1) ?: cudaMemcpy(&byte, memory, 1, cudaMemcpyDefault); }},
      {apart, [] { return cudaDeviceSynchronize(); }},
      {apart, [] { return cudaFree(SomeDeviceMemory(1)); }},
      {apart, [&] { return cudaStreamDestroy(apart); }}};
  ASSERT_OK(binary.Launch());
  for (size_t i = 0; i < cases.size(); ++i) {
    const BlockedWorker blocked;
    ASSERT_OK(binary.Launch(nullptr, cases[i].first) ?: cudaEventRecord(event, cases[i].first));
    EXPECT_TRUE(WaitsFor(blocked, cases[i].second)) << "case " << i;
    ASSERT_OK(cudaDeviceSynchronize());
  }
}

TEST(QueueOrder, AThreadTakesOverTheQueueAfterAnothersCalls) {
  QUEUEING();
  Program program;
  cudaStream_t stream = NewStream();
  for (int turn = 0; turn < 6; ++turn) {
    program.Loop(30, stream);
    std::thread([&] { program.Loop(30, stream); }).join();
  }
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(program.Submitted(), program.expected);
  EXPECT_EQ(Queued(), 360 - 2 - 11);  // Neither a kernel's first launch, nor a thread's.
}

TEST(QueueOrder, EachCallRunsInTheContextThatWasCurrent) {
  QUEUEING("MYCUDART_DRYRUN_GPUS=90,90");
  const Registered binary(Fixture("plain"));
  const Words launches = CallsOf("Launch", [&] {
    for (int i = 0; i < 10; ++i) EXPECT_OK(cudaSetDevice(i % 2) ?: binary.Launch());
    EXPECT_OK(cudaDeviceSynchronize());
  });
  ASSERT_EQ(launches.size(), 10);
  for (int i = 0; i < 10; ++i) EXPECT_THAT(launches[i], HasSubstr(Concat("on device ", i % 2)));
  EXPECT_EQ(Queued(), 8);
}

TEST(QueueOrder, TheCallerWaitsWhenTheQueueIsFull) {
  QUEUEING();
  Program program;
  program.Loop(2);
  const BlockedWorker blocked;
  auto loop = std::async(std::launch::async, [&] { program.Loop(3000); });
  EXPECT_TRUE(Eventually([] { return Queued() == 1024; }));
  EXPECT_EQ(loop.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  EXPECT_EQ(Queued(), 1024);
  blocked.Release();
  loop.get();
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(program.Submitted(), program.expected);
}

// The driver refuses a callback's calls, and the worker may be blocked behind that callback.
TEST(QueueOrder, ACallbackDoesNotWait) {
  if (!IsUnderShim()) GTEST_SKIP() << "It needs the shim.";
  QUEUEING();
  Program program;
  program.Loop(10);
  standin::SetHook([self = std::this_thread::get_id()](std::string_view) {
    return std::this_thread::get_id() == self ? CUDA_ERROR_NOT_PERMITTED : CUDA_SUCCESS;
  });
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_NOT_PERMITTED);
  standin::SetHook(nullptr);
  EXPECT_EQ(program.Held(), 8);
}

}  // namespace
}  // namespace mycudart::test
