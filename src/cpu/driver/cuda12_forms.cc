// What a program that was compiled with CUDA 12's header calls, where CUDA 13 has another revision.
#include <cuda.h>

// The header has macros for these names, so each is defined under another.
#define EXPORT_AS(symbol, ...)                                  \
  extern "C" CUresult Older_##symbol(__VA_ARGS__) asm(#symbol); \
  CUresult Older_##symbol(__VA_ARGS__)

namespace {

CUmemLocation Location(CUdevice device) {
  CUmemLocation location{};
  location.type = device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = device;
  return location;
}

}  // namespace

EXPORT_AS(cuCtxCreate_v2, CUcontext* context, unsigned flags, CUdevice device) {
  return cuCtxCreate_v4(context, nullptr, flags, device);
}

EXPORT_AS(cuDeviceGetUuid, CUuuid* uuid, CUdevice device) {
  return cuDeviceGetUuid_v2(uuid, device);
}

EXPORT_AS(cuEventElapsedTime, float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}

EXPORT_AS(cuMemAdvise, CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device) {
  return cuMemAdvise_v2(address, size, advice, Location(device));
}

EXPORT_AS(cuMemPrefetchAsync, CUdeviceptr address, size_t size, CUdevice device, CUstream stream) {
  return cuMemPrefetchAsync_v2(address, size, Location(device), 0, stream);
}

EXPORT_AS(cuMemPrefetchAsync_ptsz, CUdeviceptr address, size_t size, CUdevice device,
          CUstream stream) {
  return cuMemPrefetchAsync_v2(address, size, Location(device), 0, stream ?: CU_STREAM_PER_THREAD);
}

EXPORT_AS(cuStreamGetCaptureInfo_v2, CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
          CUgraph* graph, const CUgraphNode** after, size_t* count) {
  return cuStreamGetCaptureInfo_v3(stream, status, id, graph, after, nullptr, count);
}

EXPORT_AS(cuStreamUpdateCaptureDependencies, CUstream stream, CUgraphNode* after, size_t count,
          unsigned flags) {
  return cuStreamUpdateCaptureDependencies_v2(stream, after, nullptr, count, flags);
}

EXPORT_AS(cuGraphAddNode, CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
          CUgraphNodeParams* parameters) {
  return cuGraphAddNode_v2(node, graph, after, nullptr, count, parameters);
}

EXPORT_AS(cuGraphAddDependencies, CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
          size_t count) {
  return cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

EXPORT_AS(cuGraphRemoveDependencies, CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
          size_t count) {
  return cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

EXPORT_AS(cuGraphGetEdges, CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  return cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

EXPORT_AS(cuGraphNodeGetDependencies, CUgraphNode node, CUgraphNode* from, size_t* count) {
  return cuGraphNodeGetDependencies_v2(node, from, nullptr, count);
}

EXPORT_AS(cuGraphNodeGetDependentNodes, CUgraphNode node, CUgraphNode* to, size_t* count) {
  return cuGraphNodeGetDependentNodes_v2(node, to, nullptr, count);
}
