#include "runtime/graph_node.h"

#include <bit>

#include "driver/mirror.h"
#include "runtime/kernel.h"
#include "runtime/shaped_copy.h"

namespace mycudart {
namespace {

static_assert(Same(cudaGraphNodeTypeMemFree, CU_GRAPH_NODE_TYPE_MEM_FREE) &&
              Same(cudaGraphNodeTypeConditional, CU_GRAPH_NODE_TYPE_CONDITIONAL) &&
              Same(cudaGraphCondTypeSwitch, CU_GRAPH_COND_TYPE_SWITCH));

// For each version of the two structs.
template <typename Result>
Status ConvertKernel(const auto& node, Result* result) {
  Loaded loaded;
  RETURN_IF_ERROR(LoadKernel(node.func, &loaded));
  *result = {.func = loaded.function,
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
             .ctx = nullptr};
  return cudaSuccess;
}

}  // namespace

Status ToDriver(const cudaKernelNodeParams* node, CUDA_KERNEL_NODE_PARAMS* result) {
  return node != nullptr ? ConvertKernel(*node, result) : cudaErrorInvalidValue;
}

Status FromDriver(const CUDA_KERNEL_NODE_PARAMS& node, cudaKernelNodeParams* result) {
  const void* stub = nullptr;
  RETURN_IF_ERROR(FindStub(node.func, node.kern, &stub));
  *result = {.func = const_cast<void*>(stub),
             .gridDim = {node.gridDimX, node.gridDimY, node.gridDimZ},
             .blockDim = {node.blockDimX, node.blockDimY, node.blockDimZ},
             .sharedMemBytes = node.sharedMemBytes,
             .kernelParams = node.kernelParams,
             .extra = node.extra};
  return cudaSuccess;
}

// Most types are laid out alike. The driver's has a context where the runtime's has reserved space.
Status ToDriver(const cudaGraphNodeParams* node, CUgraphNodeParams* result) {
  if (node == nullptr) return cudaErrorInvalidValue;
  std::memcpy(result, Mirror<CUgraphNodeParams>(node), sizeof *result);
  CUcontext context = this_thread.context.handle;
  switch (node->type) {
    case cudaGraphNodeTypeKernel:
      return ConvertKernel(node->kernel, &result->kernel);
    case cudaGraphNodeTypeMemcpy:
      result->memcpy.copyCtx = context;
      return ToDriver(&node->memcpy.copyParams, &result->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
      result->memset.ctx = context;
      return cudaSuccess;
    case cudaGraphNodeTypeConditional:
      result->conditional.ctx = context;
      return cudaSuccess;
    default:
      return Same(node->type, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP) ? cudaErrorInvalidValue
                                                               : cudaSuccess;
  }
}

void CopyOutputs(const CUgraphNodeParams& added, cudaGraphNodeParams* node) {
  if (node->type == cudaGraphNodeTypeMemAlloc) node->alloc.dptr = Pointer(added.alloc.dptr);
  if (node->type == cudaGraphNodeTypeConditional)
    node->conditional.phGraph_out = added.conditional.phGraph_out;
}

}  // namespace mycudart
