// The functions that CUDA 13.1 to 13.5 add, but for those in api/execution_context.cc. A build has
// the ones of its toolkit. Under a driver that is older than they are, they fail with
// cudaErrorCallRequiresNewerDriver.
#include "runtime/entry.h"
#include "runtime/graph_node.h"
#include "runtime/kernel.h"

using namespace mycudart;

#if CUDA_VERSION >= 13010
namespace mycudart::driver::for13_1 {
DRIVER_FUNCTION(cuGraphExecGetId, 13010);
DRIVER_FUNCTION(cuGraphGetId, 13010);
DRIVER_FUNCTION(cuGraphNodeGetContainingGraph, 13010);
DRIVER_FUNCTION(cuGraphNodeGetLocalId, 13010);
DRIVER_FUNCTION(cuGraphNodeGetToolsId, 13010);
}  // namespace mycudart::driver::for13_1

MYCUDART_EXPORT cudaError_t cudaGraphGetId(cudaGraph_t graph, unsigned* id) {
  return Entry(Args(graph, id), [=] { return driver::for13_1::cuGraphGetId(graph, id); });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecGetId(cudaGraphExec_t exec, unsigned* id) {
  return Entry(Args(exec, id), [=] { return driver::for13_1::cuGraphExecGetId(exec, id); });
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeGetContainingGraph(cudaGraphNode_t node,
                                                            cudaGraph_t* graph) {
  return Entry(Args(node, graph),
               [=] { return driver::for13_1::cuGraphNodeGetContainingGraph(node, graph); });
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeGetLocalId(cudaGraphNode_t node, unsigned* id) {
  return Entry(Args(node, id), [=] { return driver::for13_1::cuGraphNodeGetLocalId(node, id); });
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeGetToolsId(cudaGraphNode_t node, unsigned long long* id) {
  return Entry(Args(node, id), [=] { return driver::for13_1::cuGraphNodeGetToolsId(node, id); });
}

MYCUDART_EXPORT cudaError_t cudaGraphConditionalHandleCreate_v2(cudaGraphConditionalHandle* handle,
                                                                cudaGraph_t graph,
                                                                cudaExecutionContext_t context,
                                                                unsigned default_value,
                                                                unsigned flags) {
  return Entry(Args(handle, graph, context, default_value, flags), [=] {
    return driver::cuGraphConditionalHandleCreate(
        Mirror<CUgraphConditionalHandle>(handle), graph,
        reinterpret_cast<CUcontext>(context) ?: this_thread.context.handle, default_value, flags);
  });
}
#endif

#if CUDA_VERSION >= 13020
namespace mycudart::driver::for13_2 {
DRIVER_FUNCTION(cuGraphNodeGetParams, 13020);
DRIVER_FUNCTION(cuKernelGetParamCount, 13020);
DRIVER_FUNCTION(cuMemcpy3DWithAttributesAsync, 13020);
DRIVER_FUNCTION(cuMemcpyWithAttributesAsync, 13020);
}  // namespace mycudart::driver::for13_2

MYCUDART_EXPORT cudaError_t cudaFuncGetParamCount(const void* func, size_t* count) {
  return Entry(Args(func, count), [=]() -> Status {
    CUkernel kernel = nullptr;
    RETURN_IF_ERROR(GetLibraryKernel(func, &kernel));
    return driver::for13_2::cuKernelGetParamCount(kernel, count);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphNodeGetParams(cudaGraphNode_t node,
                                                   cudaGraphNodeParams* parameters) {
  return Entry(Args(node, parameters), [=]() -> Status {
    if (parameters == nullptr) return cudaErrorInvalidValue;
    CUgraphNodeParams found{};
    RETURN_IF_ERROR(driver::for13_2::cuGraphNodeGetParams(node, &found));
    return FromDriver(found, parameters);
  });
}

MYCUDART_EXPORT cudaError_t cudaLaunchHostFunc_v2(cudaStream_t stream, cudaHostFn_t function,
                                                  void* data, unsigned sync_mode) {
  return Entry(Args(stream, function, data, sync_mode),
               [=] { return driver::cuLaunchHostFunc_v2(stream, function, data, sync_mode); });
}

MYCUDART_EXPORT cudaError_t cudaLaunchHostFunc_v2_ptsz(cudaStream_t stream, cudaHostFn_t function,
                                                       void* data, unsigned sync_mode) {
  return cudaLaunchHostFunc_v2(PerThread(stream), function, data, sync_mode);
}

MYCUDART_EXPORT cudaError_t cudaMemcpyWithAttributesAsync(void* dst, const void* src, size_t size,
                                                          cudaMemcpyAttributes* attributes,
                                                          cudaStream_t stream) {
  return Entry(Args(dst, src, size, attributes, stream), [=] {
    return driver::for13_2::cuMemcpyWithAttributesAsync(
        Address(dst), Address(src), size, Mirror<CUmemcpyAttributes>(attributes), stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpyWithAttributesAsync_ptsz(void* dst, const void* src,
                                                               size_t size,
                                                               cudaMemcpyAttributes* attributes,
                                                               cudaStream_t stream) {
  return cudaMemcpyWithAttributesAsync(dst, src, size, attributes, PerThread(stream));
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DWithAttributesAsync(cudaMemcpy3DBatchOp* copy,
                                                            unsigned long long flags,
                                                            cudaStream_t stream) {
  return Entry(Args(copy, flags, stream), [=] {
    return driver::for13_2::cuMemcpy3DWithAttributesAsync(Mirror<CUDA_MEMCPY3D_BATCH_OP>(copy),
                                                          flags, stream);
  });
}

MYCUDART_EXPORT cudaError_t cudaMemcpy3DWithAttributesAsync_ptsz(cudaMemcpy3DBatchOp* copy,
                                                                 unsigned long long flags,
                                                                 cudaStream_t stream) {
  return cudaMemcpy3DWithAttributesAsync(copy, flags, PerThread(stream));
}
#endif

#if CUDA_VERSION >= 13030
namespace {

// The program's callback wants the runtime's structs.
CUresult OnRecaptureMismatch(void* data, CUgraphNode node, const CUgraphNodeParams* before,
                             const CUgraphNodeParams* now, CUgraphRecaptureStatus status) {
  const auto& callback = *static_cast<const cudaGraphRecaptureCallbackData*>(data);
  const Status result = internal::Run(Needs::kDriver, [&]() -> Status {
    cudaGraphNodeParams converted[2] = {};
    if (before != nullptr) RETURN_IF_ERROR(FromDriver(*before, &converted[0]));
    if (now != nullptr) RETURN_IF_ERROR(FromDriver(*now, &converted[1]));
    return callback.callbackFunc(
        callback.userData, node, before != nullptr ? &converted[0] : nullptr,
        now != nullptr ? &converted[1] : nullptr, static_cast<cudaGraphRecaptureStatus>(status));
  });
  return static_cast<CUresult>(result.code());
}

}  // namespace

MYCUDART_EXPORT cudaError_t
cudaStreamBeginRecaptureToGraph(cudaStream_t stream, cudaStreamCaptureMode mode, cudaGraph_t graph,
                                cudaGraphRecaptureCallbackData* callback) {
  return Entry(Args(stream, mode, graph, callback), [=] {
    const bool wanted = callback != nullptr && callback->callbackFunc != nullptr;
    ForgetOwnStreams();
    return driver::cuStreamBeginRecaptureToGraph(stream, static_cast<CUstreamCaptureMode>(mode),
                                                 graph, wanted ? OnRecaptureMismatch : nullptr,
                                                 callback);
  });
}

MYCUDART_EXPORT cudaError_t
cudaStreamBeginRecaptureToGraph_ptsz(cudaStream_t stream, cudaStreamCaptureMode mode,
                                     cudaGraph_t graph, cudaGraphRecaptureCallbackData* callback) {
  return cudaStreamBeginRecaptureToGraph(PerThread(stream), mode, graph, callback);
}

// No header declares these, nor the driver's functions of the same names. See crt/undeclared.cc.
MYCUDART_EXPORT cudaError_t cudaSubgridCreate() { return RefuseUndocumented(); }

MYCUDART_EXPORT cudaError_t cudaSubgridWorkerGridCreate() { return RefuseUndocumented(); }

MYCUDART_EXPORT cudaError_t cudaSubgridWorksetCreate() { return RefuseUndocumented(); }
#endif

#if CUDA_VERSION >= 13040
namespace mycudart::driver::for13_4 {
DRIVER_FUNCTION(cuMemGetLocationInfo, 13040);
}  // namespace mycudart::driver::for13_4

MYCUDART_EXPORT cudaError_t cudaMemGetLocationInfo(void* pointer, size_t size, size_t summary_step,
                                                   size_t sampling_step,
                                                   cudaMemLocation* locations) {
  return Entry(Args(pointer, size, summary_step, sampling_step, locations), [=] {
    return driver::for13_4::cuMemGetLocationInfo(Address(pointer), size, summary_step,
                                                 sampling_step, Mirror<CUmemLocation>(locations));
  });
}
#endif
