// Errors, versions, devices, contexts, peers, streams, events and captures.
#include <cuda_profiler_api.h>
#include <dlfcn.h>

#include <thread>

#include "exports/spy.h"
#include "mycudart/batch.h"
#include "mycudart/counters.h"

namespace mycudart::test {
namespace {

TEST(Exports, ErrorsAndVersions) {
  EXPECT_EQ(cudaSetDevice(99), cudaErrorInvalidDevice);
  EXPECT_EQ(EXPORT(cudaPeekAtLastError)(), cudaErrorInvalidDevice);
  EXPECT_EQ(EXPORT(cudaGetLastError)(), cudaErrorInvalidDevice);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_STREQ(EXPORT(cudaGetErrorName)(cudaErrorNotReady), "cudaErrorNotReady");
  EXPECT_STREQ(EXPORT(cudaGetErrorString)(cudaErrorNotReady), "device not ready");
  int version = 0;
  int of_driver = 0;
  EXPECT_EQ(EXPORT(cudaRuntimeGetVersion)(&version), cudaSuccess);
  EXPECT_EQ(version, CUDART_VERSION);
  EXPECT_EQ(EXPORT(cudaDriverGetVersion)(&version), cudaSuccess);
  cuDriverGetVersion(&of_driver);
  EXPECT_EQ(version, of_driver);
}

TEST(Exports, ErrorsHaveTheNamesAndTextsOfThisToolkitsRuntime) {
  const SpyAbsent absent;  // NVIDIA's may look up every function of the driver for this.
  void* nvidias = dlopen(MYCUDART_NVIDIA_RUNTIME, RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(nvidias, nullptr);
  for (const char* function : {"cudaGetErrorName", "cudaGetErrorString"}) {
    const auto ours = reinterpret_cast<const char* (*)(int)>(Export(function));
    const auto theirs = reinterpret_cast<const char* (*)(int)>(dlsym(nvidias, function));
    ASSERT_NE(ours, theirs);
    for (int code = -1; code <= 10001; ++code) EXPECT_STREQ(ours(code), theirs(code));
  }
}

TEST(Exports, ChoosingADevice) {
  int answer = -1;
  EXPECT_EQ(EXPORT(cudaGetDeviceCount)(&answer), cudaSuccess);
  EXPECT_EQ(answer, 4);
  CUcontext current = nullptr;
  EXPECT_EQ(EXPORT(cudaSetDevice)(1), cudaSuccess);
  cuCtxGetCurrent(&current);
  EXPECT_EQ(current, TheMachine().peer);
  EXPECT_EQ(EXPORT(cudaGetDevice)(&answer), cudaSuccess);
  EXPECT_EQ(answer, 1);
  EXPECT_EQ(cudaSetDevice(0), cudaSuccess);

  int order[] = {1, 0};
  EXPECT_EQ(EXPORT(cudaSetValidDevices)(order, 2), cudaSuccess);
  std::thread([&] { cudaGetDevice(&answer); }).join();
  EXPECT_EQ(answer, 1);
  EXPECT_EQ(cudaSetValidDevices(nullptr, 0), cudaSuccess);

  cudaDeviceProp properties{};
  EXPECT_EQ(EXPORT(cudaGetDeviceProperties)(&properties, 1), cudaSuccess);
  EXPECT_STREQ(properties.name, "Dry-run GPU");
  EXPECT_EQ(std::tuple(properties.major, properties.maxGridSize[1], properties.uuid.bytes[0]),
            std::tuple(9, 65535, 1));
  EXPECT_EQ(EXPORT(cudaChooseDevice)(&answer, &properties), cudaSuccess);
  EXPECT_EQ(answer, 0);
}

TEST(Exports, Devices) {
  FORWARDS(cudaDeviceGetAttribute, cuDeviceGetAttribute);
  FORWARDS(cudaDeviceGetByPCIBusId, cuDeviceGetByPCIBusId);
  FORWARDS(cudaDeviceRegisterAsyncNotification, cuDeviceRegisterAsyncNotification);
  FORWARDS(cudaDeviceUnregisterAsyncNotification, cuDeviceUnregisterAsyncNotification);
  FORWARDS(cudaDeviceCanAccessPeer, cuDeviceCanAccessPeer);
  FORWARDS(cudaDeviceGetP2PAttribute, cuDeviceGetP2PAttribute);
  FORWARDS(cudaDeviceGetNvSciSyncAttributes, cuDeviceGetNvSciSyncAttributes);
  FORWARDS(cudaGetExportTable, cuGetExportTable);
  FORWARDS(cudaProfilerStart, cuProfilerStart);
  FORWARDS(cudaProfilerStop, cuProfilerStop);
  char text[20];
  CALLS(cudaDeviceGetPCIBusId, (text, 20, 1), cuDeviceGetPCIBusId, &text, 20, 1);
  CALLS(cudaDeviceEnablePeerAccess, (1, 5), cuCtxEnablePeerAccess, TheMachine().peer, 5);
  CALLS(cudaDeviceDisablePeerAccess, (1), cuCtxDisablePeerAccess, TheMachine().peer);
}

TEST(Exports, Contexts) {
  FORWARDS(cudaDeviceSynchronize, cuCtxSynchronize_v2000);
  FORWARDS(cudaDeviceGetLimit, cuCtxGetLimit);
  FORWARDS(cudaDeviceSetLimit, cuCtxSetLimit);
  FORWARDS(cudaDeviceGetCacheConfig, cuCtxGetCacheConfig);
  FORWARDS(cudaDeviceSetCacheConfig, cuCtxSetCacheConfig);
  FORWARDS(cudaDeviceGetStreamPriorityRange, cuCtxGetStreamPriorityRange);
  FORWARDS(cudaDeviceGetSharedMemConfig, cuCtxGetSharedMemConfig);
  FORWARDS(cudaDeviceSetSharedMemConfig, cuCtxSetSharedMemConfig);
  FORWARDS(cudaCtxResetPersistingL2Cache, cuCtxResetPersistingL2Cache);
  FORWARDS(cudaDeviceFlushGPUDirectRDMAWrites, cuFlushGPUDirectRDMAWrites);
  CALLS(cudaDeviceReset, (), cuDevicePrimaryCtxReset, 0);
  constexpr unsigned kFlags = cudaDeviceScheduleYield | cudaDeviceMapHost;
  CALLS(cudaSetDeviceFlags, (kFlags), cuDevicePrimaryCtxSetFlags, 0, CU_CTX_SCHED_YIELD);
  CALLS(cudaInitDevice, (1, kFlags, cudaInitDeviceFlagsAreValid), cuDevicePrimaryCtxSetFlags, 1,
        CU_CTX_SCHED_YIELD);
  unsigned flags = 0;
  CALLS(cudaGetDeviceFlags, (&flags), cuDevicePrimaryCtxGetState, 0,
        Returns<unsigned>(CU_CTX_SCHED_YIELD), Returns(1));
  EXPECT_EQ(flags, kFlags);
}

TEST(Exports, EntryPoints) {
  const char* name = "cuInit";
  void* function = nullptr;
  cudaDriverEntryPointQueryResult found{};
  // The flags stand for the stream: by default, a per-thread twin finds per-thread functions.
  Expected flags;
  flags.check = [](Word word) {
    const bool per_thread = word == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    EXPECT_EQ(per_thread, StreamMeant() == CU_STREAM_PER_THREAD);
  };
  const auto given = [](cudaStream_t s) { return s ? cudaEnableLegacyStream : cudaEnableDefault; };
  CALLS(cudaGetDriverEntryPointByVersion, (name, &function, 12000, given(stream), &found),
        cuGetProcAddress, name, &function, 12000, flags, &found);
  CALLS(cudaGetDriverEntryPoint, (name, &function, given(stream), &found), cuGetProcAddress, name,
        &function, CUDART_VERSION, flags, &found);
}

TEST(Exports, Streams) {
  FORWARDS(cudaStreamCreate, cuStreamCreate, CU_STREAM_DEFAULT);
  FORWARDS(cudaStreamCreateWithFlags, cuStreamCreate);
  FORWARDS(cudaStreamCreateWithPriority, cuStreamCreateWithPriority);
  FORWARDS(cudaStreamDestroy, cuStreamDestroy);
  FORWARDS(cudaStreamSynchronize, cuStreamSynchronize);
  FORWARDS(cudaStreamQuery, cuStreamQuery);
  FORWARDS(cudaStreamWaitEvent, cuStreamWaitEvent);
  FORWARDS(cudaStreamGetFlags, cuStreamGetFlags);
  FORWARDS(cudaStreamGetPriority, cuStreamGetPriority);
  FORWARDS(cudaStreamGetId, cuStreamGetId);
  FORWARDS(cudaStreamGetDevice, cuStreamGetDevice);
  FORWARDS(cudaStreamGetAttribute, cuStreamGetAttribute);
  FORWARDS(cudaStreamSetAttribute, cuStreamSetAttribute);
  FORWARDS(cudaStreamCopyAttributes, cuStreamCopyAttributes);
  FORWARDS(cudaStreamAttachMemAsync, cuStreamAttachMemAsync);
  FORWARDS(cudaLaunchHostFunc, cuLaunchHostFunc_v10000);
  auto* other = Fake<cudaStream_t>(0);
  CALLS(cudaStreamCopyAttributes, (other, stream), cuStreamCopyAttributes, other, kStream);
}

TEST(Exports, ACallbackGetsItsOwnStreamAndARuntimeError) {
  using Heard = std::pair<cudaStream_t, cudaError_t>;
  Heard heard{cudaStreamLegacy, cudaSuccess};
  const auto callback = [](cudaStream_t stream, cudaError_t error, void* data) {
    *static_cast<Heard*>(data) = {stream, error};
  };
  CALLS(cudaStreamAddCallback, (stream, callback, &heard, 3), cuStreamAddCallback, kStream, kAny,
        kAny, 3);
  reinterpret_cast<CUstreamCallback>(LastArguments()[1])(
      CU_STREAM_PER_THREAD, CUDA_ERROR_CONTEXT_ALREADY_CURRENT,
      reinterpret_cast<void*>(LastArguments()[2]));
  EXPECT_EQ(heard, Heard(nullptr, cudaErrorUnknown));
}

TEST(Exports, Events) {
  FORWARDS(cudaEventCreate, cuEventCreate, CU_EVENT_DEFAULT);
  FORWARDS(cudaEventCreateWithFlags, cuEventCreate);
  FORWARDS(cudaEventDestroy, cuEventDestroy);
  FORWARDS(cudaEventRecord, cuEventRecord);
  FORWARDS(cudaEventRecordWithFlags, cuEventRecordWithFlags);
  FORWARDS(cudaEventQuery, cuEventQuery);
  FORWARDS(cudaEventSynchronize, cuEventSynchronize);
  FORWARDS(cudaEventElapsedTime, cuEventElapsedTime_v12080);
}

TEST(Exports, Captures) {
  FORWARDS(cudaStreamBeginCapture, cuStreamBeginCapture);
  FORWARDS(cudaStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph);
  FORWARDS(cudaStreamEndCapture, cuStreamEndCapture);
  FORWARDS(cudaStreamIsCapturing, cuStreamIsCapturing);
  FORWARDS(cudaStreamGetCaptureInfo, cuStreamGetCaptureInfo_v12030);
  FORWARDS(cudaStreamUpdateCaptureDependencies, cuStreamUpdateCaptureDependencies_v12030);
  FORWARDS(cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode);
}

TEST(Exports, OurOwn) {
  EXPECT_EQ(EXPORT(mycudartBatchBegin)(nullptr), cudaSuccess);
  EXPECT_EQ(EXPORT(mycudartBatchEnd)(nullptr), cudaSuccess);
  EXPECT_EQ(mycudartBatchEnd(nullptr), cudaErrorIllegalState);
  EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalState);
  EXPECT_EQ(EXPORT(mycudartGetCount)(mycudartCopiesStaged), 0);
}

TEST(Exports, ThoseThatNoHeaderDeclaresAreRefused) {
  const char* names[] = {
      "__cudaRegisterHostVar", "__cudaRegisterUnifiedTable",
#if CUDART_VERSION >= 13000
      "__cudaGetProcAddress",
#endif
#if CUDART_VERSION >= 13030
      "cudaSubgridCreate",     "cudaSubgridWorkerGridCreate", "cudaSubgridWorksetCreate",
#endif
  };
  for (const char* name : names) {
    EXPECT_EQ(reinterpret_cast<cudaError_t (*)()>(Export(name))(), cudaErrorNotSupported) << name;
    EXPECT_EQ(cudaGetLastError(), cudaErrorNotSupported);
  }
}

}  // namespace
}  // namespace mycudart::test
