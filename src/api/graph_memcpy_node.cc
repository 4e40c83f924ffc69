// Graph management: memcpy nodes. Each of the four kinds of copy can be added, set in a graph, and
// set in an executable graph.
#include "runtime/entry.h"
#include "runtime/shaped_copy.h"

using namespace mycudart;

namespace {

// What to do with a copy, once it is in the driver's terms.
auto AddTo(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count) {
  return [=](const CUDA_MEMCPY3D* copy) {
    return driver::cuGraphAddMemcpyNode(node, graph, after, count, copy,
                                        this_thread.context.handle);
  };
}

auto SetIn(cudaGraphNode_t node) {
  return [=](const CUDA_MEMCPY3D* copy) { return driver::cuGraphMemcpyNodeSetParams(node, copy); };
}

auto SetIn(cudaGraphExec_t exec, cudaGraphNode_t node) {
  return [=](const CUDA_MEMCPY3D* copy) {
    return driver::cuGraphExecMemcpyNodeSetParams(exec, node, copy, this_thread.context.handle);
  };
}

// The kinds of copy.
Status Box(const auto& use, const cudaMemcpy3DParms* copy) {
  CUDA_MEMCPY3D converted{};
  RETURN_IF_ERROR(ToDriver(copy, GetArrayTexel, &converted));
  return use(&converted);
}

Status Bytes(const auto& use, void* dst, const void* src, size_t size, cudaMemcpyKind kind) {
  cudaMemcpy3DParms copy{};
  copy.srcPtr.ptr = const_cast<void*>(src);
  copy.dstPtr.ptr = dst;
  copy.extent = {size, 1, 1};
  copy.kind = kind;
  return Box(use, &copy);
}

Status ToSymbol(const auto& use, const void* symbol, const void* src, size_t size, size_t offset,
                cudaMemcpyKind kind) {
  void* dst = nullptr;
  RETURN_IF_ERROR(GetCopyDestination(symbol, offset, size, kind, &dst));
  return Bytes(use, dst, src, size, kind);
}

Status FromSymbol(const auto& use, void* dst, const void* symbol, size_t size, size_t offset,
                  cudaMemcpyKind kind) {
  void* src = nullptr;
  RETURN_IF_ERROR(GetCopySource(symbol, offset, size, kind, &src));
  return Bytes(use, dst, src, size, kind);
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                                   const cudaGraphNode_t* after, size_t count,
                                                   const cudaMemcpy3DParms* copy) {
  return Entry(Args(node, graph, after, count, copy),
               [=] { return Box(AddTo(node, graph, after, count), copy); });
}

MYCUDART_EXPORT cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                                         const cudaMemcpy3DParms* copy) {
  return Entry(Args(node, copy), [=] { return Box(SetIn(node), copy); });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t exec,
                                                             cudaGraphNode_t node,
                                                             const cudaMemcpy3DParms* copy) {
  return Entry(Args(exec, node, copy), [=] { return Box(SetIn(exec, node), copy); });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                                     const cudaGraphNode_t* after, size_t count,
                                                     void* dst, const void* src, size_t size,
                                                     cudaMemcpyKind kind) {
  return Entry(Args(node, graph, after, count, dst, src, size, kind),
               [=] { return Bytes(AddTo(node, graph, after, count), dst, src, size, kind); });
}

MYCUDART_EXPORT cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* dst,
                                                           const void* src, size_t size,
                                                           cudaMemcpyKind kind) {
  return Entry(Args(node, dst, src, size, kind),
               [=] { return Bytes(SetIn(node), dst, src, size, kind); });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t exec,
                                                               cudaGraphNode_t node, void* dst,
                                                               const void* src, size_t size,
                                                               cudaMemcpyKind kind) {
  return Entry(Args(exec, node, dst, src, size, kind),
               [=] { return Bytes(SetIn(exec, node), dst, src, size, kind); });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                                           const cudaGraphNode_t* after,
                                                           size_t count, const void* symbol,
                                                           const void* src, size_t size,
                                                           size_t offset, cudaMemcpyKind kind) {
  return Entry(Args(node, graph, after, count, symbol, src, size, offset, kind), [=] {
    return ToSymbol(AddTo(node, graph, after, count), symbol, src, size, offset, kind);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node,
                                                                 const void* symbol,
                                                                 const void* src, size_t size,
                                                                 size_t offset,
                                                                 cudaMemcpyKind kind) {
  return Entry(Args(node, symbol, src, size, offset, kind),
               [=] { return ToSymbol(SetIn(node), symbol, src, size, offset, kind); });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(
    cudaGraphExec_t exec, cudaGraphNode_t node, const void* symbol, const void* src, size_t size,
    size_t offset, cudaMemcpyKind kind) {
  return Entry(Args(exec, node, symbol, src, size, offset, kind),
               [=] { return ToSymbol(SetIn(exec, node), symbol, src, size, offset, kind); });
}

MYCUDART_EXPORT cudaError_t cudaGraphAddMemcpyNodeFromSymbol(
    cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, void* dst,
    const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind) {
  return Entry(Args(node, graph, after, count, dst, symbol, size, offset, kind), [=] {
    return FromSymbol(AddTo(node, graph, after, count), dst, symbol, size, offset, kind);
  });
}

MYCUDART_EXPORT cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* dst,
                                                                   const void* symbol, size_t size,
                                                                   size_t offset,
                                                                   cudaMemcpyKind kind) {
  return Entry(Args(node, dst, symbol, size, offset, kind),
               [=] { return FromSymbol(SetIn(node), dst, symbol, size, offset, kind); });
}

MYCUDART_EXPORT cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(
    cudaGraphExec_t exec, cudaGraphNode_t node, void* dst, const void* symbol, size_t size,
    size_t offset, cudaMemcpyKind kind) {
  return Entry(Args(exec, node, dst, symbol, size, offset, kind),
               [=] { return FromSymbol(SetIn(exec, node), dst, symbol, size, offset, kind); });
}

MYCUDART_EXPORT cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node,
                                                         cudaMemcpy3DParms* copy) {
  return Entry(Args(node, copy), [=]() -> Status {
    if (copy == nullptr) return cudaErrorInvalidValue;
    CUDA_MEMCPY3D found{};
    RETURN_IF_ERROR(driver::cuGraphMemcpyNodeGetParams(node, &found));
    return FromDriver(found, GetArrayTexel, copy);
  });
}
