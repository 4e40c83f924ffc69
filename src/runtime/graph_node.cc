#include "runtime/graph_node.h"

#include "driver/contexts.h"
#include "driver/mirror.h"
#include "runtime/kernel.h"
#include "runtime/shaped_copy.h"

namespace mycudart {
namespace {

CUcontext ContextOf(const auto& node) { return NamedContext(node) ?: this_thread.context.handle; }

// From CUDA 13.1 on, `func` may also be a function. Like NVIDIA's runtime, this finds that out
// whatever `functionType` says.
Status LoadNodeKernel(void* func, Loaded* loaded) {
  const Status status = LoadKernel(func, loaded);
  auto* function = static_cast<CUfunction>(func);
  const char* name = nullptr;
  if (CUDA_VERSION < 13010 || status != cudaErrorInvalidResourceHandle ||
      !driver::cuFuncGetName(&name, function).ok()) {
    return status;
  }
  *loaded = {.function = function};
  return cudaSuccess;
}

// For each version of the two structs.
template <typename Result>
Status ConvertKernel(const auto& node, Result* result) {
  Loaded loaded;
  RETURN_IF_ERROR(InContext(ContextOf(node), [&] { return LoadNodeKernel(node.func, &loaded); }));
  // The driver heeds a node's context only if it is given a library's kernel.
  const bool by_kernel = NamedContext(node) != nullptr && loaded.in_library != nullptr;
  *result = KernelNodeToDriver<Result>(node, by_kernel ? nullptr : loaded.function);
  if (by_kernel) result->kern = loaded.in_library;
  return cudaSuccess;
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
      return ToDriver(&node->memcpy.copyParams, GetArrayTexel, &result->memcpy.copyParams);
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
  return FromDriver(node.memcpy.copyParams, GetArrayTexel, &result->memcpy.copyParams);
}
#endif

}  // namespace mycudart
