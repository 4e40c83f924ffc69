// The parts of graph nodes' parameters that need no kernel and no context to convert.
#pragma once
#include "driver/mirror.h"
#include "driver/status.h"

namespace mycudart {

// From CUDA 13.1 on, a node may name its context. The handle is the driver's.
CUcontext NamedContext([[maybe_unused]] const auto& node) {
  if constexpr (requires { node.ctx; }) return reinterpret_cast<CUcontext>(node.ctx);
  return nullptr;
}

// For each version of the two structs.
template <typename Result>
Result KernelNodeToDriver(const auto& node, CUfunction function) {
  return {.func = function,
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
}

// All but the kernel itself.
void CopyLaunch(const auto& node, auto* result) {
  result->gridDim = {node.gridDimX, node.gridDimY, node.gridDimZ};
  result->blockDim = {node.blockDimX, node.blockDimY, node.blockDimZ};
  result->sharedMemBytes = node.sharedMemBytes;
  result->kernelParams = node.kernelParams;
  result->extra = node.extra;
}

// The driver has more types, which must not pass for the runtime's.
inline Status CheckType(cudaGraphNodeType type) {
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
#if CUDA_VERSION >= 13050
    case cudaGraphNodeTypeMemcpyBatch:
#endif
      return cudaSuccess;
#if CUDA_VERSION >= 13050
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

// Passes on what the driver wrote into the parameters of a node that it added.
inline void CopyOutputs(const CUgraphNodeParams& added, cudaGraphNodeParams* node) {
  if (node->type == cudaGraphNodeTypeMemAlloc) node->alloc.dptr = Pointer(added.alloc.dptr);
  if (node->type == cudaGraphNodeTypeConditional)
    node->conditional.phGraph_out = added.conditional.phGraph_out;
}

}  // namespace mycudart
