#pragma once
#include <cuda.h>
#include <cuda_runtime_api.h>

namespace mycudart::major {

// Calls `visit(field, attribute)` for each field that the other major version lacks.
void ForEachOwnAttribute(cudaDeviceProp& p, const auto& visit) {
#if CUDART_VERSION < 13000
  visit(p.clockRate, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  visit(p.memoryClockRate, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  visit(p.computeMode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
  visit(p.deviceOverlap, CU_DEVICE_ATTRIBUTE_GPU_OVERLAP);
  visit(p.kernelExecTimeoutEnabled, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT);
  visit(p.maxTexture1DLinear, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH);
  visit(p.singleToDoublePrecisionPerfRatio,
        CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
  visit(p.cooperativeMultiDeviceLaunch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH);
#else
  visit(p.deviceNumaConfig, CU_DEVICE_ATTRIBUTE_NUMA_CONFIG);
  visit(p.deviceNumaId, CU_DEVICE_ATTRIBUTE_NUMA_ID);
  visit(p.mpsEnabled, CU_DEVICE_ATTRIBUTE_MPS_ENABLED);
  visit(p.hostNumaId, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID);
  visit(p.gpuPciDeviceID, CU_DEVICE_ATTRIBUTE_GPU_PCI_DEVICE_ID);
  visit(p.gpuPciSubsystemID, CU_DEVICE_ATTRIBUTE_GPU_PCI_SUBSYSTEM_ID);
  visit(p.hostNumaMultinodeIpcSupported, CU_DEVICE_ATTRIBUTE_HOST_NUMA_MULTINODE_IPC_SUPPORTED);
#endif
}

}  // namespace mycudart::major
