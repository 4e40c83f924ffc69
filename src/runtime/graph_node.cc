#include "runtime/graph_node.h"

#include "driver/contexts.h"
#include "driver/mirror.h"
#include "runtime/kernel.h"
#include "runtime/shaped_copy.h"

namespace mycudart {
namespace {

// From CUDA 13.1 on, a node may name its context. The handle is the driver's.
CUcontext NamedContext([[maybe_unused]] const auto& node) {
  if constexpr (requires { node.ctx; }) return reinterpret_cast<CUcontext>(node.ctx);
  return nullptr;
}

CUcontext ContextOf(const auto& node) { return NamedContext(node) ?: this_thread.context.handle; }

// From CUDA 13.2 on, `func` may also be a function. Like NVIDIA's runtime, this finds that out
// whatever `functionType` says.
Status GetNodeFunction(const auto& node, CUfunction* function) {
  Loaded loaded;
  const Status status = LoadKernel(node.func, &loaded);
  *function = loaded.function;
  if constexpr (requires { node.functionType; }) {
    const char* name = nullptr;
    if (status == cudaErrorInvalidResourceHandle &&
        driver::cuFuncGetName(&name, node.cuFunc).ok()) {
      *function = node.cuFunc;
      return cudaSuccess;
    }
  }
  return status;
}

// For each version of the two structs.
template <typename Result>
Status ConvertKernel(const auto& node, Result* result) {
  CUfunction function = nullptr;
  RETURN_IF_ERROR(InContext(ContextOf(node), [&] { return GetNodeFunction(node, &function); }));
  *result = {.func = function,
             .gridDimX = node.gridDim.x,
             .gridDimY = node.gridDim.y,
             .gridDimZ = node.gridDim.z,
             .blockDimX = node.blockDim.x,
             .blockDimY = node.blockDim.y,
             .blockDimZ = node.blockDim.z,
             .sharedMemBytes = node.sharedMemBytes,
             .kernelParams = node.kernelParams,
             .extra = node.extra,
             .kern = nullptr,
             .ctx = NamedContext(node)};
  return cudaSuccess;
}

// All but the kernel itself.
void CopyLaunch(const auto& node, auto* result) {
  result->gridDim = {node.gridDimX, node.gridDimY, node.gridDimZ};
  result->blockDim = {node.blockDimX, node.blockDimY, node.blockDimZ};
  result->sharedMemBytes = node.sharedMemBytes;
  result->kernelParams = node.kernelParams;
  result->extra = node.extra;
}

#if CUDA_VERSION >= 13020
// By its stub if it has one, and else by the driver's handle.
cudaKernelNodeParamsV2 KernelFromDriver(const CUDA_KERNEL_NODE_PARAMS_v3& node) {
  cudaKernelNodeParamsV2 result{};
  CopyLaunch(node, &result);
  result.ctx = reinterpret_cast<cudaExecutionContext_t>(node.ctx);
  if (const void* stub = nullptr; FindStub(node.func, node.kern, &stub).ok()) {
    result.func = const_cast<void*>(stub);
    result.functionType = cudaKernelFunctionTypeDeviceEntry;
  } else if (node.kern != nullptr) {
    result.kern = node.kern;
    result.functionType = cudaKernelFunctionTypeKernel;
  } else {
    result.cuFunc = node.func;
    result.functionType = cudaKernelFunctionTypeFunction;
  }
  return result;
}
#endif

// The driver has more types, which must not pass for the runtime's.
Status CheckType(cudaGraphNodeType type) {
  switch (type) {
    case cudaGraphNodeTypeKernel:
    case cudaGraphNodeTypeMemcpy:
    case cudaGraphNodeTypeMemset:
    case cudaGraphNodeTypeHost:
    case cudaGraphNodeTypeGraph:
    case cudaGraphNodeTypeEmpty:
    case cudaGraphNodeTypeWaitEvent:
    case cudaGraphNodeTypeEventRecord:
    case cudaGraphNodeTypeExtSemaphoreSignal:
    case cudaGraphNodeTypeExtSemaphoreWait:
    case cudaGraphNodeTypeMemAlloc:
    case cudaGraphNodeTypeMemFree:
    case cudaGraphNodeTypeConditional:
      return cudaSuccess;
#if CUDA_VERSION >= 13050
    case cudaGraphNodeTypeMemcpyBatch:
      return cudaSuccess;
    case cudaGraphNodeTypeExternalEngine:
      return cudaErrorNotSupported;
#endif
#if CUDA_VERSION >= 13030
    case cudaGraphNodeTypeReserved16:
#endif
    case cudaGraphNodeTypeCount:
      break;
  }
  return cudaErrorInvalidValue;
}

}  // namespace

Status ToDriver(const cudaKernelNodeParams* node, CUDA_KERNEL_NODE_PARAMS* result) {
  return node != nullptr ? ConvertKernel(*node, result) : cudaErrorInvalidValue;
}

Status FromDriver(const CUDA_KERNEL_NODE_PARAMS& node, cudaKernelNodeParams* result) {
  const void* stub = nullptr;
  RETURN_IF_ERROR(FindStub(node.func, node.kern, &stub));
  result->func = const_cast<void*>(stub);
  CopyLaunch(node, result);
  return cudaSuccess;
}

// Most types are laid out alike. Before CUDA 13.1, the driver's has a context where the runtime's
// has reserved space.
Status ToDriver(const cudaGraphNodeParams* node, CUgraphNodeParams* result) {
  if (node == nullptr) return cudaErrorInvalidValue;
  RETURN_IF_ERROR(CheckType(node->type));
  std::memcpy(result, Mirror<CUgraphNodeParams>(node), sizeof *result);
  switch (node->type) {
    case cudaGraphNodeTypeKernel:
      return ConvertKernel(node->kernel, &result->kernel);
    case cudaGraphNodeTypeMemcpy:
      result->memcpy.copyCtx = ContextOf(node->memcpy);
      return ToDriver(&node->memcpy.copyParams, &result->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
      result->memset.ctx = ContextOf(node->memset);
      return cudaSuccess;
    case cudaGraphNodeTypeConditional:
      result->conditional.ctx = ContextOf(node->conditional);
      return cudaSuccess;
    default:
      return cudaSuccess;
  }
}

#if CUDA_VERSION >= 13020
Status FromDriver(const CUgraphNodeParams& node, cudaGraphNodeParams* result) {
  if (node.type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP) return cudaErrorNotSupported;
  const Status known = CheckType(static_cast<cudaGraphNodeType>(node.type));
  if (!known.ok()) return known == cudaErrorInvalidValue ? cudaErrorVersionTranslation : known;
  std::memcpy(Mirror<CUgraphNodeParams>(result), &node, sizeof node);
  if (node.type == CU_GRAPH_NODE_TYPE_KERNEL) result->kernel = KernelFromDriver(node.kernel);
  if (node.type != CU_GRAPH_NODE_TYPE_MEMCPY) return cudaSuccess;
  // The runtime's copy is the smaller, and unused bytes have to be zero.
  std::memset(&Mirror<CUgraphNodeParams>(result)->memcpy.copyParams, 0, sizeof(CUDA_MEMCPY3D));
  return FromDriver(node.memcpy.copyParams, &result->memcpy.copyParams);
}
#endif

void CopyOutputs(const CUgraphNodeParams& added, cudaGraphNodeParams* node) {
  if (node->type == cudaGraphNodeTypeMemAlloc) node->alloc.dptr = Pointer(added.alloc.dptr);
  if (node->type == cudaGraphNodeTypeConditional)
    node->conditional.phGraph_out = added.conditional.phGraph_out;
}

}  // namespace mycudart
