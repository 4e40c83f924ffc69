// The driver functions that the runtime and the layers call, as driver::cuName.
#pragma once
#include <cudaEGLTypedefs.h>
#include <cudaGLTypedefs.h>
#include <cudaProfilerTypedefs.h>
#include <cudaTypedefs.h>
#include <cudaVDPAUTypedefs.h>

#include "driver/function.h"

namespace mycudart::driver {

DRIVER_FUNCTION(cuArray3DCreate, 3020);
DRIVER_FUNCTION(cuArray3DGetDescriptor, 3020);
DRIVER_FUNCTION(cuArrayDestroy, 2000);
DRIVER_FUNCTION(cuArrayGetMemoryRequirements, 11060);
DRIVER_FUNCTION(cuArrayGetPlane, 11020);
DRIVER_FUNCTION(cuArrayGetSparseProperties, 11010);
DRIVER_FUNCTION(cuCtxDisablePeerAccess, 4000);
DRIVER_FUNCTION(cuCtxEnablePeerAccess, 4000);
DRIVER_FUNCTION(cuCtxFromGreenCtx, 12040);
DRIVER_FUNCTION(cuCtxGetCacheConfig, 3020);
DRIVER_FUNCTION(cuCtxGetCurrent, 4000);
DRIVER_FUNCTION(cuCtxGetDevice, 2000);
DRIVER_FUNCTION(cuCtxGetFlags, 7000);
DRIVER_FUNCTION(cuCtxGetId, 12000);
DRIVER_FUNCTION(cuCtxGetLimit, 3010);
DRIVER_FUNCTION(cuCtxGetSharedMemConfig, 4020);
DRIVER_FUNCTION(cuCtxGetStreamPriorityRange, 5050);
DRIVER_FUNCTION(cuCtxPopCurrent, 4000);
DRIVER_FUNCTION(cuCtxPushCurrent, 4000);
DRIVER_FUNCTION(cuCtxResetPersistingL2Cache, 11000);
DRIVER_FUNCTION(cuCtxSetCacheConfig, 3020);
DRIVER_FUNCTION(cuCtxSetCurrent, 4000);
DRIVER_FUNCTION(cuCtxSetLimit, 3010);
DRIVER_FUNCTION(cuCtxSetSharedMemConfig, 4020);
DRIVER_FUNCTION(cuCtxSynchronize, 2000);
DRIVER_FUNCTION(cuDestroyExternalMemory, 10000);
DRIVER_FUNCTION(cuDestroyExternalSemaphore, 10000);
DRIVER_FUNCTION(cuDeviceCanAccessPeer, 4000);
DRIVER_FUNCTION(cuDeviceGetAttribute, 2000);
DRIVER_FUNCTION(cuDeviceGetByPCIBusId, 4010);
DRIVER_FUNCTION(cuDeviceGetCount, 2000);
DRIVER_FUNCTION(cuDeviceGetDefaultMemPool, 11020);
DRIVER_FUNCTION(cuDeviceGetGraphMemAttribute, 11040);
DRIVER_FUNCTION(cuDeviceGetMemPool, 11020);
DRIVER_FUNCTION(cuDeviceGetName, 2000);
DRIVER_FUNCTION(cuDeviceGetNvSciSyncAttributes, 10020);
DRIVER_FUNCTION(cuDeviceGetP2PAttribute, 8000);
DRIVER_FUNCTION(cuDeviceGetPCIBusId, 4010);
DRIVER_FUNCTION(cuDeviceGetTexture1DLinearMaxWidth, 11010);
DRIVER_FUNCTION(cuDeviceGetUuid, 11040);
DRIVER_FUNCTION(cuDeviceGraphMemTrim, 11040);
DRIVER_FUNCTION(cuDevicePrimaryCtxGetState, 7000);
DRIVER_FUNCTION(cuDevicePrimaryCtxRelease, 11000);
DRIVER_FUNCTION(cuDevicePrimaryCtxReset, 11000);
DRIVER_FUNCTION(cuDevicePrimaryCtxRetain, 7000);
DRIVER_FUNCTION(cuDevicePrimaryCtxSetFlags, 11000);
DRIVER_FUNCTION(cuDeviceRegisterAsyncNotification, 12040);
DRIVER_FUNCTION(cuDeviceSetGraphMemAttribute, 11040);
DRIVER_FUNCTION(cuDeviceSetMemPool, 11020);
DRIVER_FUNCTION(cuDeviceTotalMem, 3020);
DRIVER_FUNCTION(cuDeviceUnregisterAsyncNotification, 12040);
DRIVER_FUNCTION(cuEGLStreamConsumerAcquireFrame, 7000);
DRIVER_FUNCTION(cuEGLStreamConsumerConnect, 7000);
DRIVER_FUNCTION(cuEGLStreamConsumerConnectWithFlags, 8000);
DRIVER_FUNCTION(cuEGLStreamConsumerDisconnect, 7000);
DRIVER_FUNCTION(cuEGLStreamConsumerReleaseFrame, 7000);
DRIVER_FUNCTION(cuEGLStreamProducerConnect, 7000);
DRIVER_FUNCTION(cuEGLStreamProducerDisconnect, 7000);
DRIVER_FUNCTION(cuEGLStreamProducerPresentFrame, 7000);
DRIVER_FUNCTION(cuEGLStreamProducerReturnFrame, 7000);
DRIVER_FUNCTION(cuEventCreate, 2000);
DRIVER_FUNCTION(cuEventCreateFromEGLSync, 9000);
DRIVER_FUNCTION(cuEventDestroy, 4000);
DRIVER_FUNCTION(cuEventElapsedTime, 12080);
DRIVER_FUNCTION(cuEventQuery, 2000);
DRIVER_FUNCTION(cuEventRecord, 2000);
DRIVER_FUNCTION(cuEventRecordWithFlags, 11010);
DRIVER_FUNCTION(cuEventSynchronize, 2000);
DRIVER_FUNCTION(cuExternalMemoryGetMappedBuffer, 10000);
DRIVER_FUNCTION(cuExternalMemoryGetMappedMipmappedArray, 10000);
DRIVER_FUNCTION(cuFlushGPUDirectRDMAWrites, 11030);
DRIVER_FUNCTION(cuFuncGetAttribute, 2020);
DRIVER_FUNCTION(cuFuncGetName, 12030);
DRIVER_FUNCTION(cuFuncGetParamInfo, 12040);
DRIVER_FUNCTION(cuFuncSetSharedMemConfig, 4020);
DRIVER_FUNCTION(cuGLGetDevices, 6050);
DRIVER_FUNCTION(cuGLMapBufferObject, 3020);
DRIVER_FUNCTION(cuGLMapBufferObjectAsync, 3020);
DRIVER_FUNCTION(cuGLRegisterBufferObject, 2000);
DRIVER_FUNCTION(cuGLSetBufferObjectMapFlags, 2030);
DRIVER_FUNCTION(cuGLUnmapBufferObject, 2000);
DRIVER_FUNCTION(cuGLUnmapBufferObjectAsync, 2030);
DRIVER_FUNCTION(cuGLUnregisterBufferObject, 2000);
DRIVER_FUNCTION(cuGetExportTable, 3000);
DRIVER_FUNCTION(cuGetProcAddress, 12000);
DRIVER_FUNCTION(cuGraphAddBatchMemOpNode, 11070);
DRIVER_FUNCTION(cuGraphAddChildGraphNode, 10000);
DRIVER_FUNCTION(cuGraphAddDependencies, 12030);
DRIVER_FUNCTION(cuGraphAddEmptyNode, 10000);
DRIVER_FUNCTION(cuGraphAddEventRecordNode, 11010);
DRIVER_FUNCTION(cuGraphAddEventWaitNode, 11010);
DRIVER_FUNCTION(cuGraphAddExternalSemaphoresSignalNode, 11020);
DRIVER_FUNCTION(cuGraphAddExternalSemaphoresWaitNode, 11020);
DRIVER_FUNCTION(cuGraphAddHostNode, 10000);
DRIVER_FUNCTION(cuGraphAddKernelNode, 12000);
DRIVER_FUNCTION(cuGraphAddMemAllocNode, 11040);
DRIVER_FUNCTION(cuGraphAddMemFreeNode, 11040);
DRIVER_FUNCTION(cuGraphAddMemcpyNode, 10000);
DRIVER_FUNCTION(cuGraphAddMemsetNode, 10000);
DRIVER_FUNCTION(cuGraphAddNode, 12030);
DRIVER_FUNCTION(cuGraphChildGraphNodeGetGraph, 10000);
DRIVER_FUNCTION(cuGraphClone, 10000);
DRIVER_FUNCTION(cuGraphConditionalHandleCreate, 12030);
DRIVER_FUNCTION(cuGraphCreate, 10000);
DRIVER_FUNCTION(cuGraphDebugDotPrint, 11030);
DRIVER_FUNCTION(cuGraphDestroy, 10000);
DRIVER_FUNCTION(cuGraphDestroyNode, 10000);
DRIVER_FUNCTION(cuGraphEventRecordNodeGetEvent, 11010);
DRIVER_FUNCTION(cuGraphEventRecordNodeSetEvent, 11010);
DRIVER_FUNCTION(cuGraphEventWaitNodeGetEvent, 11010);
DRIVER_FUNCTION(cuGraphEventWaitNodeSetEvent, 11010);
DRIVER_FUNCTION(cuGraphExecChildGraphNodeSetParams, 11010);
DRIVER_FUNCTION(cuGraphExecDestroy, 10000);
DRIVER_FUNCTION(cuGraphExecEventRecordNodeSetEvent, 11010);
DRIVER_FUNCTION(cuGraphExecEventWaitNodeSetEvent, 11010);
DRIVER_FUNCTION(cuGraphExecExternalSemaphoresSignalNodeSetParams, 11020);
DRIVER_FUNCTION(cuGraphExecExternalSemaphoresWaitNodeSetParams, 11020);
DRIVER_FUNCTION(cuGraphExecGetFlags, 12000);
DRIVER_FUNCTION(cuGraphExecHostNodeSetParams, 10020);
DRIVER_FUNCTION(cuGraphExecKernelNodeSetParams, 12000);
DRIVER_FUNCTION(cuGraphExecMemcpyNodeSetParams, 10020);
DRIVER_FUNCTION(cuGraphExecMemsetNodeSetParams, 10020);
DRIVER_FUNCTION(cuGraphExecNodeSetParams, 12020);
DRIVER_FUNCTION(cuGraphExecUpdate, 12000);
DRIVER_FUNCTION(cuGraphExternalSemaphoresSignalNodeGetParams, 11020);
DRIVER_FUNCTION(cuGraphExternalSemaphoresSignalNodeSetParams, 11020);
DRIVER_FUNCTION(cuGraphExternalSemaphoresWaitNodeGetParams, 11020);
DRIVER_FUNCTION(cuGraphExternalSemaphoresWaitNodeSetParams, 11020);
DRIVER_FUNCTION(cuGraphGetEdges, 12030);
DRIVER_FUNCTION(cuGraphGetNodes, 10000);
DRIVER_FUNCTION(cuGraphGetRootNodes, 10000);
DRIVER_FUNCTION(cuGraphHostNodeGetParams, 10000);
DRIVER_FUNCTION(cuGraphHostNodeSetParams, 10000);
DRIVER_FUNCTION(cuGraphInstantiateWithFlags, 11040);
DRIVER_FUNCTION(cuGraphInstantiateWithParams, 12000);
DRIVER_FUNCTION(cuGraphKernelNodeCopyAttributes, 11000);
DRIVER_FUNCTION(cuGraphKernelNodeGetAttribute, 11000);
DRIVER_FUNCTION(cuGraphKernelNodeGetParams, 12000);
DRIVER_FUNCTION(cuGraphKernelNodeSetAttribute, 11000);
DRIVER_FUNCTION(cuGraphKernelNodeSetParams, 12000);
DRIVER_FUNCTION(cuGraphLaunch, 10000);
DRIVER_FUNCTION(cuGraphMemAllocNodeGetParams, 11040);
DRIVER_FUNCTION(cuGraphMemFreeNodeGetParams, 11040);
DRIVER_FUNCTION(cuGraphMemcpyNodeGetParams, 10000);
DRIVER_FUNCTION(cuGraphMemcpyNodeSetParams, 10000);
DRIVER_FUNCTION(cuGraphMemsetNodeGetParams, 10000);
DRIVER_FUNCTION(cuGraphMemsetNodeSetParams, 10000);
DRIVER_FUNCTION(cuGraphNodeFindInClone, 10000);
DRIVER_FUNCTION(cuGraphNodeGetDependencies, 12030);
DRIVER_FUNCTION(cuGraphNodeGetDependentNodes, 12030);
DRIVER_FUNCTION(cuGraphNodeGetEnabled, 11060);
DRIVER_FUNCTION(cuGraphNodeGetType, 10000);
DRIVER_FUNCTION(cuGraphNodeSetEnabled, 11060);
DRIVER_FUNCTION(cuGraphNodeSetParams, 12020);
DRIVER_FUNCTION(cuGraphReleaseUserObject, 11030);
DRIVER_FUNCTION(cuGraphRemoveDependencies, 12030);
DRIVER_FUNCTION(cuGraphRetainUserObject, 11030);
DRIVER_FUNCTION(cuGraphUpload, 11010);
DRIVER_FUNCTION(cuGraphicsEGLRegisterImage, 7000);
DRIVER_FUNCTION(cuGraphicsGLRegisterBuffer, 3000);
DRIVER_FUNCTION(cuGraphicsGLRegisterImage, 3000);
DRIVER_FUNCTION(cuGraphicsMapResources, 3000);
DRIVER_FUNCTION(cuGraphicsResourceGetMappedEglFrame, 7000);
DRIVER_FUNCTION(cuGraphicsResourceGetMappedMipmappedArray, 5000);
DRIVER_FUNCTION(cuGraphicsResourceGetMappedPointer, 3020);
DRIVER_FUNCTION(cuGraphicsResourceSetMapFlags, 6050);
DRIVER_FUNCTION(cuGraphicsSubResourceGetMappedArray, 3000);
DRIVER_FUNCTION(cuGraphicsUnmapResources, 3000);
DRIVER_FUNCTION(cuGraphicsUnregisterResource, 3000);
DRIVER_FUNCTION(cuGraphicsVDPAURegisterOutputSurface, 3010);
DRIVER_FUNCTION(cuGraphicsVDPAURegisterVideoSurface, 3010);
DRIVER_FUNCTION(cuGreenCtxStreamCreate, 12050);
DRIVER_FUNCTION(cuImportExternalMemory, 10000);
DRIVER_FUNCTION(cuImportExternalSemaphore, 10000);
DRIVER_FUNCTION(cuIpcCloseMemHandle, 4010);
DRIVER_FUNCTION(cuIpcGetEventHandle, 4010);
DRIVER_FUNCTION(cuIpcGetMemHandle, 4010);
DRIVER_FUNCTION(cuIpcOpenEventHandle, 4010);
DRIVER_FUNCTION(cuIpcOpenMemHandle, 11000);
DRIVER_FUNCTION(cuKernelGetAttribute, 12000);
DRIVER_FUNCTION(cuKernelGetFunction, 12000);
DRIVER_FUNCTION(cuKernelGetName, 12030);
DRIVER_FUNCTION(cuKernelGetParamInfo, 12040);
DRIVER_FUNCTION(cuKernelSetAttribute, 12000);
DRIVER_FUNCTION(cuKernelSetCacheConfig, 12000);
DRIVER_FUNCTION(cuLaunchHostFunc, 10000);
DRIVER_FUNCTION(cuLaunchKernelEx, 11060);
DRIVER_FUNCTION(cuLibraryEnumerateKernels, 12040);
DRIVER_FUNCTION(cuLibraryGetGlobal, 12000);
DRIVER_FUNCTION(cuLibraryGetKernel, 12000);
DRIVER_FUNCTION(cuLibraryGetKernelCount, 12040);
DRIVER_FUNCTION(cuLibraryGetManaged, 12000);
DRIVER_FUNCTION(cuLibraryGetModule, 12000);
DRIVER_FUNCTION(cuLibraryGetUnifiedFunction, 12000);
DRIVER_FUNCTION(cuLibraryLoadData, 12000);
DRIVER_FUNCTION(cuLibraryLoadFromFile, 12000);
DRIVER_FUNCTION(cuLibraryUnload, 12000);
DRIVER_FUNCTION(cuLinkAddData, 6050);
DRIVER_FUNCTION(cuLinkComplete, 5050);
DRIVER_FUNCTION(cuLinkCreate, 6050);
DRIVER_FUNCTION(cuLinkDestroy, 5050);
DRIVER_FUNCTION(cuMemAdvise, 12020);
DRIVER_FUNCTION(cuMemAlloc, 3020);
DRIVER_FUNCTION(cuMemAllocAsync, 11020);
DRIVER_FUNCTION(cuMemAllocFromPoolAsync, 11020);
DRIVER_FUNCTION(cuMemAllocManaged, 6000);
DRIVER_FUNCTION(cuMemAllocPitch, 3020);
DRIVER_FUNCTION(cuMemFree, 3020);
DRIVER_FUNCTION(cuMemFreeAsync, 11020);
DRIVER_FUNCTION(cuMemFreeHost, 2000);
DRIVER_FUNCTION(cuMemGetInfo, 3020);
DRIVER_FUNCTION(cuMemHostAlloc, 2020);
DRIVER_FUNCTION(cuMemHostGetDevicePointer, 3020);
DRIVER_FUNCTION(cuMemHostGetFlags, 2030);
DRIVER_FUNCTION(cuMemHostRegister, 6050);
DRIVER_FUNCTION(cuMemHostUnregister, 4000);
DRIVER_FUNCTION(cuMemPoolCreate, 11020);
DRIVER_FUNCTION(cuMemPoolDestroy, 11020);
DRIVER_FUNCTION(cuMemPoolExportPointer, 11020);
DRIVER_FUNCTION(cuMemPoolExportToShareableHandle, 11020);
DRIVER_FUNCTION(cuMemPoolGetAccess, 11020);
DRIVER_FUNCTION(cuMemPoolGetAttribute, 11020);
DRIVER_FUNCTION(cuMemPoolImportFromShareableHandle, 11020);
DRIVER_FUNCTION(cuMemPoolImportPointer, 11020);
DRIVER_FUNCTION(cuMemPoolSetAccess, 11020);
DRIVER_FUNCTION(cuMemPoolSetAttribute, 11020);
DRIVER_FUNCTION(cuMemPoolTrimTo, 11020);
DRIVER_FUNCTION(cuMemPrefetchAsync, 12020);
DRIVER_FUNCTION(cuMemRangeGetAttribute, 8000);
DRIVER_FUNCTION(cuMemRangeGetAttributes, 8000);
DRIVER_FUNCTION(cuMemcpy, 4000);
DRIVER_FUNCTION(cuMemcpy2DAsync, 3020);
DRIVER_FUNCTION(cuMemcpy2DUnaligned, 3020);
DRIVER_TWIN(cuMemcpy2DUnaligned, 7000, ptds);
DRIVER_FUNCTION(cuMemcpy3D, 3020);
DRIVER_FUNCTION(cuMemcpy3DAsync, 3020);
DRIVER_FUNCTION(cuMemcpy3DPeer, 4000);
DRIVER_FUNCTION(cuMemcpy3DPeerAsync, 4000);
DRIVER_TWIN(cuMemcpy3DPeer, 7000, ptds);
DRIVER_TWIN(cuMemcpy3D, 7000, ptds);
DRIVER_FUNCTION(cuMemcpyAsync, 4000);
DRIVER_FUNCTION(cuMemcpyDtoD, 3020);
DRIVER_FUNCTION(cuMemcpyDtoDAsync, 3020);
DRIVER_TWIN(cuMemcpyDtoD, 7000, ptds);
DRIVER_FUNCTION(cuMemcpyDtoH, 3020);
DRIVER_FUNCTION(cuMemcpyDtoHAsync, 3020);
DRIVER_TWIN(cuMemcpyDtoH, 7000, ptds);
DRIVER_FUNCTION(cuMemcpyHtoD, 3020);
DRIVER_FUNCTION(cuMemcpyHtoDAsync, 3020);
DRIVER_TWIN(cuMemcpyHtoD, 7000, ptds);
DRIVER_FUNCTION(cuMemcpyPeer, 4000);
DRIVER_FUNCTION(cuMemcpyPeerAsync, 4000);
DRIVER_TWIN(cuMemcpy, 7000, ptds);
DRIVER_FUNCTION(cuMemsetD2D8, 3020);
DRIVER_FUNCTION(cuMemsetD2D8Async, 3020);
DRIVER_TWIN(cuMemsetD2D8, 7000, ptds);
DRIVER_FUNCTION(cuMemsetD8, 3020);
DRIVER_FUNCTION(cuMemsetD8Async, 3020);
DRIVER_TWIN(cuMemsetD8, 7000, ptds);
DRIVER_FUNCTION(cuMipmappedArrayCreate, 5000);
DRIVER_FUNCTION(cuMipmappedArrayDestroy, 5000);
DRIVER_FUNCTION(cuMipmappedArrayGetLevel, 5000);
DRIVER_FUNCTION(cuMipmappedArrayGetMemoryRequirements, 11060);
DRIVER_FUNCTION(cuMipmappedArrayGetSparseProperties, 11010);
DRIVER_FUNCTION(cuModuleEnumerateFunctions, 12040);
DRIVER_FUNCTION(cuModuleGetFunction, 2000);
DRIVER_FUNCTION(cuModuleGetFunctionCount, 12040);
DRIVER_FUNCTION(cuModuleGetLoadingMode, 11070);
DRIVER_FUNCTION(cuModuleLoadData, 2000);
DRIVER_FUNCTION(cuModuleLoadDataEx, 2010);
DRIVER_FUNCTION(cuModuleUnload, 2000);
DRIVER_FUNCTION(cuOccupancyAvailableDynamicSMemPerBlock, 10020);
DRIVER_FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 7000);
DRIVER_FUNCTION(cuOccupancyMaxActiveClusters, 11070);
DRIVER_FUNCTION(cuOccupancyMaxPotentialClusterSize, 11070);
DRIVER_FUNCTION(cuPointerGetAttributes, 7000);
DRIVER_FUNCTION(cuProfilerStart, 4000);
DRIVER_FUNCTION(cuProfilerStop, 4000);
DRIVER_FUNCTION(cuSignalExternalSemaphoresAsync, 10000);
DRIVER_FUNCTION(cuStreamAddCallback, 5000);
DRIVER_FUNCTION(cuStreamAttachMemAsync, 6000);
DRIVER_FUNCTION(cuStreamBeginCapture, 10010);
DRIVER_FUNCTION(cuStreamBeginCaptureToGraph, 12030);
DRIVER_FUNCTION(cuStreamCopyAttributes, 11000);
DRIVER_FUNCTION(cuStreamCreate, 2000);
DRIVER_FUNCTION(cuStreamCreateWithPriority, 5050);
DRIVER_FUNCTION(cuStreamDestroy, 4000);
DRIVER_FUNCTION(cuStreamEndCapture, 10000);
DRIVER_FUNCTION(cuStreamGetAttribute, 11000);
DRIVER_FUNCTION(cuStreamGetCaptureInfo, 12030);
DRIVER_FUNCTION(cuStreamGetCtx, 12050);
DRIVER_FUNCTION(cuStreamGetDevice, 12080);
DRIVER_FUNCTION(cuStreamGetFlags, 5050);
DRIVER_FUNCTION(cuStreamGetGreenCtx, 12040);
DRIVER_FUNCTION(cuStreamGetId, 12000);
DRIVER_FUNCTION(cuStreamGetPriority, 5050);
DRIVER_FUNCTION(cuStreamIsCapturing, 10000);
DRIVER_FUNCTION(cuStreamQuery, 2000);
DRIVER_FUNCTION(cuStreamSetAttribute, 11000);
DRIVER_FUNCTION(cuStreamSynchronize, 2000);
DRIVER_FUNCTION(cuStreamUpdateCaptureDependencies, 12030);
DRIVER_FUNCTION(cuStreamWaitEvent, 3020);
DRIVER_FUNCTION(cuSurfObjectCreate, 5000);
DRIVER_FUNCTION(cuSurfObjectDestroy, 5000);
DRIVER_FUNCTION(cuSurfObjectGetResourceDesc, 5000);
DRIVER_FUNCTION(cuTexObjectCreate, 5000);
DRIVER_FUNCTION(cuTexObjectDestroy, 5000);
DRIVER_FUNCTION(cuTexObjectGetResourceDesc, 5000);
DRIVER_FUNCTION(cuTexObjectGetResourceViewDesc, 5000);
DRIVER_FUNCTION(cuTexObjectGetTextureDesc, 5000);
DRIVER_FUNCTION(cuThreadExchangeStreamCaptureMode, 10010);
DRIVER_FUNCTION(cuUserObjectCreate, 11030);
DRIVER_FUNCTION(cuUserObjectRelease, 11030);
DRIVER_FUNCTION(cuUserObjectRetain, 11030);
DRIVER_FUNCTION(cuVDPAUCtxCreate, 3020);
DRIVER_FUNCTION(cuVDPAUGetDevice, 3010);
DRIVER_FUNCTION(cuWaitExternalSemaphoresAsync, 10000);

#if CUDA_VERSION >= 13020
DRIVER_FUNCTION(cuStreamBeginCaptureToCig, 13010);
DRIVER_TWIN(cuStreamBeginCaptureToCig, 13010, ptsz);
#endif
#if CUDA_VERSION >= 13030
DRIVER_FUNCTION(cuStreamBeginRecaptureToGraph, 13030);
DRIVER_TWIN(cuStreamBeginRecaptureToGraph, 13030, ptsz);
#endif

// Declared by hand, so that a shim that is built with CUDA 12's headers wraps it too.
inline constexpr Function<CUresult (*)(CUcontext), "cuCtxSynchronize", 13000,
                          CU_GET_PROC_ADDRESS_LEGACY_STREAM>
    cuCtxSynchronize_v2;

// Likewise.
template <cuuint64_t flags>
using LaunchHostFuncWithMode =
    Function<CUresult (*)(CUstream, CUhostFn, void*, unsigned), "cuLaunchHostFunc", 13010, flags>;
inline constexpr LaunchHostFuncWithMode<CU_GET_PROC_ADDRESS_LEGACY_STREAM> cuLaunchHostFunc_v2;
inline constexpr LaunchHostFuncWithMode<CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM>
    cuLaunchHostFunc_v2_ptsz;

// What programs for CUDA 10.0 call.
template <cuuint64_t flags>
using BeginCaptureWithoutMode =
    Function<CUresult (*)(CUstream), "cuStreamBeginCapture", 10000, flags>;
inline constexpr BeginCaptureWithoutMode<CU_GET_PROC_ADDRESS_LEGACY_STREAM> cuStreamBeginCapture_v1;
inline constexpr BeginCaptureWithoutMode<CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM>
    cuStreamBeginCapture_v1_ptsz;

// The first versions of these two, which the driver still offers.
inline constexpr Function<CUresult (*)(CUdevice), "cuDevicePrimaryCtxRelease", 7000,
                          CU_GET_PROC_ADDRESS_LEGACY_STREAM>
    cuDevicePrimaryCtxRelease_v1;
inline constexpr Function<CUresult (*)(CUdevice), "cuDevicePrimaryCtxReset", 7000,
                          CU_GET_PROC_ADDRESS_LEGACY_STREAM>
    cuDevicePrimaryCtxReset_v1;

// What programs for CUDA 11 call.
inline constexpr Function<CUresult (*)(CUgraphExec*, CUgraph, CUgraphNode*, char*, size_t),
                          "cuGraphInstantiate", 11000, CU_GET_PROC_ADDRESS_LEGACY_STREAM>
    cuGraphInstantiate_v2;

// CUDA 12.8's headers lack it.
inline constexpr Function<CUresult (*)(unsigned*, char*, size_t*, unsigned), "cuLogsDumpToMemory",
                          12090, CU_GET_PROC_ADDRESS_LEGACY_STREAM>
    cuLogsDumpToMemory;

// Only the layers use these.
DRIVER_FUNCTION(cuArrayCreate, 3020);
DRIVER_FUNCTION(cuCtxDestroy, 4000);
DRIVER_FUNCTION(cuCtxSetFlags, 12010);
DRIVER_TWIN(cuEventRecord, 7000, ptsz);
DRIVER_TWIN(cuEventRecordWithFlags, 11010, ptsz);
DRIVER_FUNCTION(cuFuncLoad, 12040);
DRIVER_FUNCTION(cuFuncSetAttribute, 9000);
DRIVER_TWIN(cuGraphInstantiateWithParams, 12000, ptsz);
DRIVER_TWIN(cuGraphLaunch, 10000, ptsz);
DRIVER_TWIN(cuGraphUpload, 11010, ptsz);
DRIVER_FUNCTION(cuKernelGetLibrary, 12050);
DRIVER_FUNCTION(cuLaunchCooperativeKernel, 9000);
DRIVER_TWIN(cuLaunchCooperativeKernel, 9000, ptsz);
DRIVER_TWIN(cuLaunchHostFunc, 10000, ptsz);
DRIVER_FUNCTION(cuLaunchKernel, 4000);
DRIVER_TWIN(cuLaunchKernel, 7000, ptsz);
DRIVER_TWIN(cuLaunchKernelEx, 11060, ptsz);
DRIVER_TWIN(cuMemAllocAsync, 11020, ptsz);
DRIVER_TWIN(cuMemAllocFromPoolAsync, 11020, ptsz);
DRIVER_FUNCTION(cuCtxRecordEvent, 12050);
DRIVER_FUNCTION(cuFuncSetCacheConfig, 3000);
DRIVER_FUNCTION(cuMemAllocHost, 3020);
DRIVER_FUNCTION(cuMemCreate, 10020);
DRIVER_TWIN(cuMemFreeAsync, 11020, ptsz);
DRIVER_FUNCTION(cuMemMap, 10020);
DRIVER_FUNCTION(cuMemUnmap, 10020);
DRIVER_FUNCTION(cuMemcpy2D, 3020);
DRIVER_TWIN(cuMemcpy2D, 7000, ptds);
DRIVER_TWIN(cuMemcpy2DAsync, 7000, ptsz);
DRIVER_TWIN(cuMemcpy3DAsync, 7000, ptsz);
DRIVER_TWIN(cuMemcpyAsync, 7000, ptsz);
DRIVER_TWIN(cuMemcpyDtoDAsync, 7000, ptsz);
DRIVER_TWIN(cuMemcpyDtoHAsync, 7000, ptsz);
DRIVER_TWIN(cuMemcpyHtoDAsync, 7000, ptsz);
DRIVER_FUNCTION(cuMemsetD16Async, 3020);
DRIVER_TWIN(cuMemsetD16Async, 7000, ptsz);
DRIVER_FUNCTION(cuMemsetD32Async, 3020);
DRIVER_TWIN(cuMemsetD32Async, 7000, ptsz);
DRIVER_TWIN(cuMemsetD8Async, 7000, ptsz);
DRIVER_FUNCTION(cuModuleGetGlobal, 3020);
DRIVER_FUNCTION(cuModuleLoad, 2000);
DRIVER_FUNCTION(cuModuleLoadFatBinary, 2000);
DRIVER_FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050);
DRIVER_FUNCTION(cuOccupancyMaxPotentialBlockSize, 6050);
DRIVER_TWIN(cuStreamAddCallback, 7000, ptsz);
DRIVER_TWIN(cuStreamBeginCapture, 10010, ptsz);
DRIVER_TWIN(cuStreamBeginCaptureToGraph, 12030, ptsz);
DRIVER_TWIN(cuStreamEndCapture, 10000, ptsz);
DRIVER_TWIN(cuStreamQuery, 7000, ptsz);
DRIVER_TWIN(cuStreamSynchronize, 7000, ptsz);
DRIVER_TWIN(cuStreamWaitEvent, 7000, ptsz);
DRIVER_FUNCTION(cuStreamWaitValue32, 11070);
DRIVER_FUNCTION(cuStreamWriteValue32, 11070);

}  // namespace mycudart::driver
