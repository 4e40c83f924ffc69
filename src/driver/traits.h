// What each function of the driver's is. Whatever depends on that asks here, and never guesses from
// a part of the name.
#pragma once
#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

namespace mycudart::driver {

enum class Kind : uint8_t {
  kOther,
  kQuery,
  kLaunch,     // Of a kernel or a graph.
  kOldLaunch,  // A deprecated form, which the layers do not wrap.
  kHostFunction,
  kCopy,
  kAsyncCopy,
  kMemset,
  kWait,
  kAllocation,  // It allocates, pins or frees memory.
  kMapping,     // A step of allocating or freeing by hand.
  kLoad,        // It loads code, or unloads it alone or with its context.
  kEventNode,   // It may put an event into a graph.
};

// Which earlier work a function comes after, on NVIDIA's driver.
enum class Follows : uint8_t {
  kNothing,
  kItsStream,   // What CUDA's rules put before work on its stream, if it has one.
  kEverything,  // It waits for the GPU, or changes how a launch runs, or is not known.
};

struct Traits {
  constexpr bool Is(auto... kinds) const { return ((kind == kinds) || ...); }

  constexpr bool IsCopy() const { return Is(Kind::kCopy, Kind::kAsyncCopy); }
  constexpr bool IsTransfer() const { return IsCopy() || Is(Kind::kMemset); }
  constexpr bool GivesGpuWork() const {
    return IsTransfer() || Is(Kind::kLaunch, Kind::kOldLaunch);
  }

  // Any call but a query may block on a lock. These block in healthy programs too.
  constexpr bool MayWait() const {
    return IsCopy() || Is(Kind::kWait, Kind::kAllocation, Kind::kLoad);
  }

  Kind kind = Kind::kOther;
  Follows follows = Follows::kEverything;
};

namespace internal {

// Each function is in at most one list, in order, and without its suffixes.
// clang-format off

// These neither affect queued work nor depend on it, and never block.
inline constexpr std::string_view kQueries[] = {
    "cuCtxFromGreenCtx", "cuCtxGetApiVersion", "cuCtxGetCacheConfig", "cuCtxGetCurrent",
    "cuCtxGetDevResource", "cuCtxGetDevice", "cuCtxGetExecAffinity", "cuCtxGetFlags", "cuCtxGetId",
    "cuCtxGetLimit", "cuCtxGetSharedMemConfig", "cuCtxGetStreamPriorityRange", "cuCtxPopCurrent",
    "cuCtxPushCurrent", "cuCtxSetCurrent", "cuDeviceCanAccessPeer", "cuDeviceGet",
    "cuDeviceGetAttribute", "cuDeviceGetByPCIBusId", "cuDeviceGetCliqueCount",
    "cuDeviceGetCliqueInfo", "cuDeviceGetCount", "cuDeviceGetDefaultMemPool",
    "cuDeviceGetDevResource", "cuDeviceGetExecAffinitySupport", "cuDeviceGetFabricClusterUuid",
    "cuDeviceGetGraphMemAttribute", "cuDeviceGetHostAtomicCapabilities", "cuDeviceGetLuid",
    "cuDeviceGetMemPool", "cuDeviceGetName", "cuDeviceGetNvSciSyncAttributes",
    "cuDeviceGetP2PAtomicCapabilities", "cuDeviceGetP2PAttribute", "cuDeviceGetPCIBusId",
    "cuDeviceGetProperties", "cuDeviceGetTexture1DLinearMaxWidth", "cuDeviceGetUuid",
    "cuDevicePrimaryCtxGetState", "cuDeviceTotalMem", "cuDriverGetVersion", "cuFuncGetName",
    "cuGetErrorName", "cuGetErrorString", "cuGetProcAddress", "cuGraphChildGraphNodeGetGraph",
    "cuGraphGetNodes", "cuGraphGetRootNodes", "cuGraphKernelNodeGetParams", "cuGraphNodeGetType",
    "cuKernelGetLibrary", "cuKernelGetName", "cuMemGetAddressRange", "cuMemHostGetDevicePointer",
    "cuMemHostGetFlags", "cuModuleGetFunctionCount", "cuModuleGetLoadingMode",
    "cuPointerGetAttribute", "cuPointerGetAttributes", "cuStreamGetAttribute",
    "cuStreamGetCaptureInfo", "cuStreamGetCtx", "cuStreamGetDevResource", "cuStreamGetDevice",
    "cuStreamGetFlags", "cuStreamGetGreenCtx", "cuStreamGetId", "cuStreamGetPriority",
    "cuStreamIsCapturing", "cuTensorMapEncodeIm2col", "cuTensorMapEncodeIm2colWide",
    "cuTensorMapEncodeTiled", "cuTensorMapReplaceAddress", "cuTensorMapSetAllocationClass",
    "cuThreadExchangeStreamCaptureMode"};

// These do not concern queued work either, but may block.
inline constexpr std::string_view kBesideTheQueue[] = {
    "cuDevicePrimaryCtxRetain", "cuGraphExecDestroy", "cuStreamCreate",
    "cuStreamCreateWithPriority"};
inline constexpr std::string_view kKernelLookUps[] = {
    "cuLibraryGetKernel", "cuLibraryGetKernelCount"};

// The queue wraps each of these, and so the path of a launch needs no barrier.
inline constexpr std::string_view kLaunches[] = {
    "cuGraphLaunch", "cuLaunchCooperativeKernel", "cuLaunchKernel", "cuLaunchKernelEx"};
inline constexpr std::string_view kOldLaunches[] = {
    "cuLaunch", "cuLaunchCooperativeKernelMultiDevice", "cuLaunchGrid", "cuLaunchGridAsync"};
inline constexpr std::string_view kHostFunctions[] = {"cuLaunchHostFunc", "cuStreamAddCallback"};

// A copy or memset that takes no stream is on the default one.
inline constexpr std::string_view kCopies[] = {
    "cuMemcpy", "cuMemcpy2D", "cuMemcpy2DUnaligned", "cuMemcpy3D", "cuMemcpyAtoA", "cuMemcpyAtoD",
    "cuMemcpyAtoH", "cuMemcpyDtoA", "cuMemcpyDtoD", "cuMemcpyDtoH", "cuMemcpyHtoA", "cuMemcpyHtoD"};

// A copy between devices also follows all the work of both.
inline constexpr std::string_view kPeerCopies[] = {"cuMemcpy3DPeer", "cuMemcpyPeer"};
inline constexpr std::string_view kAsyncCopies[] = {
    "cuMemcpy2DAsync", "cuMemcpy3DAsync", "cuMemcpy3DBatchAsync", "cuMemcpy3DPeerAsync",
    "cuMemcpy3DWithAttributesAsync", "cuMemcpyAsync", "cuMemcpyAtoHAsync", "cuMemcpyBatchAsync",
    "cuMemcpyDtoDAsync", "cuMemcpyDtoHAsync", "cuMemcpyHtoAAsync", "cuMemcpyHtoDAsync",
    "cuMemcpyPeerAsync", "cuMemcpyWithAttributesAsync"};
inline constexpr std::string_view kMemsets[] = {
    "cuMemsetD16", "cuMemsetD16Async", "cuMemsetD2D16", "cuMemsetD2D16Async", "cuMemsetD2D32",
    "cuMemsetD2D32Async", "cuMemsetD2D8", "cuMemsetD2D8Async", "cuMemsetD32", "cuMemsetD32Async",
    "cuMemsetD8", "cuMemsetD8Async"};
inline constexpr std::string_view kStreamWaits[] = {"cuStreamSynchronize"};
inline constexpr std::string_view kOtherWaits[] = {"cuCtxSynchronize", "cuEventSynchronize"};
inline constexpr std::string_view kAllocations[] = {
    "cuMemAlloc", "cuMemAllocAsync", "cuMemAllocFromPoolAsync", "cuMemAllocHost",
    "cuMemAllocManaged", "cuMemAllocPitch", "cuMemFreeAsync", "cuMemHostAlloc",
    "cuMemHostRegister"};
inline constexpr std::string_view kFrees[] = {"cuMemFree", "cuMemFreeHost", "cuMemHostUnregister"};
inline constexpr std::string_view kMappings[] = {
    "cuMemCreate", "cuMemMap", "cuMemRelease", "cuMemSetAccess", "cuMemUnmap"};
inline constexpr std::string_view kLoads[] = {
    "cuFuncLoad", "cuKernelGetFunction", "cuLibraryLoadData", "cuLibraryLoadFromFile",
    "cuModuleGetFunction"};
inline constexpr std::string_view kLoadsThatWait[] = {
    "cuCtxDestroy", "cuDevicePrimaryCtxReset", "cuLibraryUnload", "cuModuleLoad",
    "cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary", "cuModuleUnload"};
inline constexpr std::string_view kEventNodes[] = {
    "cuGraphAddEventRecordNode", "cuGraphAddEventWaitNode", "cuGraphAddNode",
    "cuGraphEventRecordNodeSetEvent", "cuGraphEventWaitNodeSetEvent",
    "cuGraphExecEventRecordNodeSetEvent", "cuGraphExecEventWaitNodeSetEvent",
    "cuGraphExecNodeSetParams", "cuGraphNodeSetParams"};

// These have no stream, and do not wait for the GPU. So a correct program has itself waited
// for any work that they could disturb.
inline constexpr std::string_view kOutsideStreams[] = {
    "cuArray3DCreate", "cuArray3DGetDescriptor", "cuArrayCreate", "cuArrayGetDescriptor",
    "cuArrayGetMemoryRequirements", "cuArrayGetPlane", "cuArrayGetSparseProperties",
    "cuCoredumpDeregisterCompleteCallback", "cuCoredumpDeregisterStartCallback",
    "cuCoredumpGetAttribute", "cuCoredumpGetAttributeGlobal", "cuCoredumpRegisterCompleteCallback",
    "cuCoredumpRegisterStartCallback", "cuCoredumpSetAttribute", "cuCoredumpSetAttributeGlobal",
    "cuCtxCreate", "cuCtxResetPersistingL2Cache", "cuCtxSetCacheConfig",
    "cuDevResourceGenerateDesc", "cuDevSmResourceSplit", "cuDevSmResourceSplitByCount",
    "cuDeviceComputeCapability", "cuDeviceGraphMemTrim", "cuDeviceRegisterAsyncNotification",
    "cuDeviceSetGraphMemAttribute", "cuDeviceSetMemPool", "cuDeviceUnregisterAsyncNotification",
    "cuExternalMemoryGetMappedBuffer", "cuExternalMemoryGetMappedMipmappedArray",
    "cuFlushGPUDirectRDMAWrites", "cuFuncGetAttribute", "cuFuncGetModule", "cuFuncGetParamCount",
    "cuFuncGetParamInfo", "cuFuncIsLoaded", "cuFuncSetCacheConfig", "cuFuncSetSharedMemConfig",
    "cuGetExportTable", "cuGraphAddBatchMemOpNode", "cuGraphAddChildGraphNode",
    "cuGraphAddDependencies", "cuGraphAddEmptyNode", "cuGraphAddExternalSemaphoresSignalNode",
    "cuGraphAddExternalSemaphoresWaitNode", "cuGraphAddHostNode", "cuGraphAddKernelNode",
    "cuGraphAddMemAllocNode", "cuGraphAddMemFreeNode", "cuGraphAddMemcpyNode",
    "cuGraphAddMemsetNode", "cuGraphBatchMemOpNodeGetParams", "cuGraphBatchMemOpNodeSetParams",
    "cuGraphClone", "cuGraphConditionalHandleCreate", "cuGraphCreate", "cuGraphDebugDotPrint",
    "cuGraphDestroy", "cuGraphDestroyNode", "cuGraphEventRecordNodeGetEvent",
    "cuGraphEventWaitNodeGetEvent", "cuGraphExecBatchMemOpNodeSetParams",
    "cuGraphExecChildGraphNodeSetParams", "cuGraphExecExternalSemaphoresSignalNodeSetParams",
    "cuGraphExecExternalSemaphoresWaitNodeSetParams", "cuGraphExecGetFlags", "cuGraphExecGetId",
    "cuGraphExecHostNodeSetParams", "cuGraphExecKernelNodeSetParams",
    "cuGraphExecMemcpyNodeSetParams", "cuGraphExecMemsetNodeSetParams", "cuGraphExecUpdate",
    "cuGraphExternalSemaphoresSignalNodeGetParams", "cuGraphExternalSemaphoresSignalNodeSetParams",
    "cuGraphExternalSemaphoresWaitNodeGetParams", "cuGraphExternalSemaphoresWaitNodeSetParams",
    "cuGraphGetEdges", "cuGraphGetId", "cuGraphHostNodeGetParams", "cuGraphHostNodeSetParams",
    "cuGraphInstantiate", "cuGraphInstantiateWithFlags", "cuGraphInstantiateWithParams",
    "cuGraphKernelNodeCopyAttributes", "cuGraphKernelNodeGetAttribute",
    "cuGraphKernelNodeSetAttribute", "cuGraphKernelNodeSetParams", "cuGraphMemAllocNodeGetParams",
    "cuGraphMemFreeNodeGetParams", "cuGraphMemcpyNodeGetParams", "cuGraphMemcpyNodeSetParams",
    "cuGraphMemsetNodeGetParams", "cuGraphMemsetNodeSetParams", "cuGraphNodeFindInClone",
    "cuGraphNodeGetContainingGraph", "cuGraphNodeGetDependencies", "cuGraphNodeGetDependentNodes",
    "cuGraphNodeGetEnabled", "cuGraphNodeGetLocalId", "cuGraphNodeGetParams",
    "cuGraphNodeGetToolsId", "cuGraphNodeSetEnabled", "cuGraphReleaseUserObject",
    "cuGraphRemoveDependencies", "cuGraphRetainUserObject", "cuGreenCtxCreate",
    "cuGreenCtxGetDevResource", "cuGreenCtxGetId", "cuGreenCtxStreamCreate",
    "cuImportExternalMemory", "cuImportExternalSemaphore", "cuInit", "cuIpcGetEventHandle",
    "cuIpcGetMemHandle", "cuIpcOpenEventHandle", "cuIpcOpenMemHandle", "cuKernelGetAttribute",
    "cuKernelGetParamCount", "cuKernelGetParamInfo", "cuKernelSetCacheConfig",
    "cuLibraryEnumerateKernels", "cuLibraryGetGlobal", "cuLibraryGetManaged", "cuLibraryGetModule",
    "cuLibraryGetUnifiedFunction", "cuLinkAddData", "cuLinkAddFile", "cuLinkComplete",
    "cuLinkCreate", "cuLinkDestroy", "cuLogsCurrent", "cuLogsDumpToFile", "cuLogsDumpToMemory",
    "cuLogsRegisterCallback", "cuLogsUnregisterCallback", "cuMemAddressFree", "cuMemAddressReserve",
    "cuMemAdvise", "cuMemExportToShareableHandle", "cuMemGetAccess",
    "cuMemGetAllocationGranularity", "cuMemGetAllocationPropertiesFromHandle", "cuMemGetAttribute",
    "cuMemGetDefaultMemPool", "cuMemGetHandleForAddressRange", "cuMemGetInfo", "cuMemGetMemPool",
    "cuMemImportFromShareableHandle", "cuMemPoolCreate", "cuMemPoolDestroy",
    "cuMemPoolExportPointer", "cuMemPoolExportToShareableHandle", "cuMemPoolGetAccess",
    "cuMemPoolGetAttribute", "cuMemPoolImportFromShareableHandle", "cuMemPoolImportPointer",
    "cuMemPoolSetAccess", "cuMemPoolSetAttribute", "cuMemPoolTrimTo", "cuMemRangeGetAttribute",
    "cuMemRangeGetAttributes", "cuMemRetainAllocationHandle", "cuMemSetMemPool",
    "cuMipmappedArrayCreate", "cuMipmappedArrayGetLevel", "cuMipmappedArrayGetMemoryRequirements",
    "cuMipmappedArrayGetSparseProperties", "cuModuleEnumerateFunctions", "cuModuleGetGlobal",
    "cuModuleGetSurfRef", "cuModuleGetTexRef", "cuMulticastAddDevice", "cuMulticastBindAddr",
    "cuMulticastBindMem", "cuMulticastCreate", "cuMulticastGetGranularity",
    "cuOccupancyAvailableDynamicSMemPerBlock", "cuOccupancyMaxActiveBlocksPerMultiprocessor",
    "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", "cuOccupancyMaxActiveClusters",
    "cuOccupancyMaxPotentialBlockSize", "cuOccupancyMaxPotentialBlockSizeWithFlags",
    "cuOccupancyMaxPotentialClusterSize", "cuPointerSetAttribute", "cuProfilerInitialize",
    "cuProfilerStart", "cuProfilerStop", "cuSurfObjectCreate", "cuSurfObjectDestroy",
    "cuSurfObjectGetResourceDesc", "cuSurfRefGetArray", "cuTexObjectCreate", "cuTexObjectDestroy",
    "cuTexObjectGetResourceDesc", "cuTexObjectGetResourceViewDesc", "cuTexObjectGetTextureDesc",
    "cuTexRefGetAddress", "cuTexRefGetAddressMode", "cuTexRefGetArray", "cuTexRefGetBorderColor",
    "cuTexRefGetFilterMode", "cuTexRefGetFlags", "cuTexRefGetFormat", "cuTexRefGetMaxAnisotropy",
    "cuTexRefGetMipmapFilterMode", "cuTexRefGetMipmapLevelBias", "cuTexRefGetMipmapLevelClamp",
    "cuTexRefGetMipmappedArray", "cuUserObjectCreate", "cuUserObjectRelease", "cuUserObjectRetain"};
// clang-format on

struct FunctionGroup {
  std::span<const std::string_view> names;
  Traits traits;
};

inline constexpr FunctionGroup kFunctionGroups[] = {
    {kQueries, {Kind::kQuery, Follows::kNothing}},
    {kBesideTheQueue, {Kind::kOther, Follows::kNothing}},
    {kKernelLookUps, {Kind::kLoad, Follows::kNothing}},
    {kLaunches, {Kind::kLaunch, Follows::kNothing}},
    {kOldLaunches, {Kind::kOldLaunch, Follows::kEverything}},
    {kHostFunctions, {Kind::kHostFunction, Follows::kItsStream}},
    {kCopies, {Kind::kCopy, Follows::kItsStream}},
    {kPeerCopies, {Kind::kCopy, Follows::kEverything}},
    {kAsyncCopies, {Kind::kAsyncCopy, Follows::kItsStream}},
    {kMemsets, {Kind::kMemset, Follows::kItsStream}},
    {kStreamWaits, {Kind::kWait, Follows::kItsStream}},
    {kOtherWaits, {Kind::kWait, Follows::kEverything}},
    {kAllocations, {Kind::kAllocation, Follows::kItsStream}},
    {kFrees, {Kind::kAllocation, Follows::kEverything}},
    {kMappings, {Kind::kMapping, Follows::kItsStream}},
    {kLoads, {Kind::kLoad, Follows::kItsStream}},
    {kLoadsThatWait, {Kind::kLoad, Follows::kEverything}},
    {kEventNodes, {Kind::kEventNode, Follows::kItsStream}},
    {kOutsideStreams, {Kind::kOther, Follows::kItsStream}},
};

}  // namespace internal

// "cuMemcpy" for "cuMemcpy_v2_ptds", and "__cudaLaunchKernel" for "__cudaLaunchKernel_ptsz".
constexpr std::string_view BaseName(std::string_view function) {
  return function.substr(0, function.find('_', 2));
}

// A function that is not listed may block. It follows its stream if it takes one, and otherwise
// everything, which is safe for one that is new.
constexpr Traits TraitsOf(std::string_view function, bool takes_stream = false) {
  const std::string_view name = BaseName(function);
  for (const auto& [names, traits] : internal::kFunctionGroups) {
    if (std::binary_search(names.begin(), names.end(), name)) return traits;
  }
  return {Kind::kOther, takes_stream ? Follows::kItsStream : Follows::kEverything};
}

}  // namespace mycudart::driver
