// The twins that a program calls if it is compiled for per-thread default streams.
#include <absl/cleanup/cleanup.h>

#include "cpu/driver/stream.h"

namespace mycudart::standin {
namespace {

constinit thread_local bool is_in_twin = false;

template <auto kFunction, typename = decltype(kFunction)>
struct Twin;

template <auto kFunction, typename... Parameters>
struct Twin<kFunction, CUresult (*)(Parameters...)> {
  static CUresult Call(Parameters... arguments) {
    is_in_twin = true;
    const absl::Cleanup leave = [] { is_in_twin = false; };
    return kFunction(arguments...);
  }
};

}  // namespace

CUstream MeantStream(CUstream handle) {
  return handle == nullptr && is_in_twin ? CU_STREAM_PER_THREAD : handle;
}

}  // namespace mycudart::standin

// An indirect function exports an instance of the template, without its parameters being spelt out.
// The dynamic linker may ask for it before any sanitizer has started.
// NOLINTBEGIN(bugprone-macro-parentheses): these are names.
#define TWIN(name, twin)                                                             \
  extern "C" __attribute__((no_sanitize("address", "thread"))) auto* Find_##twin() { \
    return &mycudart::standin::Twin<&name>::Call;                                    \
  }                                                                                  \
  extern "C" decltype(name) twin __attribute__((ifunc("Find_" #twin)));
// NOLINTEND(bugprone-macro-parentheses)
#define PTSZ(name) TWIN(name, name##_ptsz)
#define PTDS(name) TWIN(name, name##_ptds)

// clang-format off
PTSZ(cuEventRecordWithFlags) PTSZ(cuEventRecord) PTSZ(cuGraphInstantiateWithParams)
PTSZ(cuGraphLaunch) PTSZ(cuGraphUpload) PTSZ(cuLaunchCooperativeKernel) PTSZ(cuLaunchHostFunc)
PTSZ(cuLaunchKernelEx) PTSZ(cuLaunchKernel) PTSZ(cuMemAllocAsync) PTSZ(cuMemAllocFromPoolAsync)
PTSZ(cuMemFreeAsync) PTSZ(cuMemPrefetchAsync_v2) PTSZ(cuMemcpy2DAsync_v2)
PTDS(cuMemcpy2DUnaligned_v2) PTDS(cuMemcpy2D_v2) PTSZ(cuMemcpy3DAsync_v2) PTSZ(cuMemcpy3DPeerAsync)
PTDS(cuMemcpy3DPeer) PTDS(cuMemcpy3D_v2) PTSZ(cuMemcpyAsync) PTDS(cuMemcpyAtoA_v2)
PTDS(cuMemcpyAtoD_v2) PTSZ(cuMemcpyAtoHAsync_v2) PTDS(cuMemcpyAtoH_v2) PTDS(cuMemcpyDtoA_v2)
PTSZ(cuMemcpyDtoDAsync_v2) PTDS(cuMemcpyDtoD_v2) PTSZ(cuMemcpyDtoHAsync_v2) PTDS(cuMemcpyDtoH_v2)
PTSZ(cuMemcpyHtoAAsync_v2) PTDS(cuMemcpyHtoA_v2) PTSZ(cuMemcpyHtoDAsync_v2) PTDS(cuMemcpyHtoD_v2)
PTSZ(cuMemcpyPeerAsync) PTDS(cuMemcpyPeer) PTDS(cuMemcpy) PTSZ(cuMemsetD16Async)
PTDS(cuMemsetD16_v2) PTSZ(cuMemsetD2D16Async) PTDS(cuMemsetD2D16_v2) PTSZ(cuMemsetD2D32Async)
PTDS(cuMemsetD2D32_v2) PTSZ(cuMemsetD2D8Async) PTDS(cuMemsetD2D8_v2) PTSZ(cuMemsetD32Async)
PTDS(cuMemsetD32_v2) PTSZ(cuMemsetD8Async) PTDS(cuMemsetD8_v2) PTSZ(cuStreamAddCallback)
PTSZ(cuStreamAttachMemAsync) PTSZ(cuStreamBatchMemOp_v2) PTSZ(cuStreamBeginCaptureToGraph)
PTSZ(cuStreamBeginCapture_v2) PTSZ(cuStreamCopyAttributes) PTSZ(cuStreamEndCapture)
PTSZ(cuStreamGetAttribute) PTSZ(cuStreamGetCaptureInfo_v3) PTSZ(cuStreamGetCtx)
PTSZ(cuStreamGetCtx_v2) PTSZ(cuStreamGetDevice) PTSZ(cuStreamGetFlags) PTSZ(cuStreamGetId)
PTSZ(cuStreamGetPriority) PTSZ(cuStreamIsCapturing) PTSZ(cuStreamQuery) PTSZ(cuStreamSetAttribute)
PTSZ(cuStreamSynchronize) PTSZ(cuStreamUpdateCaptureDependencies_v2) PTSZ(cuStreamWaitEvent)
PTSZ(cuStreamWaitValue32_v2) PTSZ(cuStreamWaitValue64_v2) PTSZ(cuStreamWriteValue32_v2)
PTSZ(cuStreamWriteValue64_v2)
#if CUDA_VERSION >= 13000
PTSZ(cuMemcpy3DBatchAsync_v2)
PTSZ(cuMemDiscardAndPrefetchBatchAsync) PTSZ(cuMemDiscardBatchAsync) PTSZ(cuMemPrefetchBatchAsync)
PTSZ(cuMemcpyBatchAsync_v2)
#endif
    // clang-format on
