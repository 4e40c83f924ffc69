#pragma once
#include <cuda.h>
#include <driver_types.h>

#include <optional>

namespace mycudart {

// Not a cast: the two enums have gone separate ways since CUDA 13.3.
inline std::optional<CUfunction_attribute> ToDriver(cudaFuncAttribute attribute) {
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      return CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      return CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
    case cudaFuncAttributeClusterDimMustBeSet:
      return CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET;
    case cudaFuncAttributeRequiredClusterWidth:
      return CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;
    case cudaFuncAttributeRequiredClusterHeight:
      return CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT;
    case cudaFuncAttributeRequiredClusterDepth:
      return CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH;
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      return CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      return CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE;
#if CUDA_VERSION >= 13040
    case cudaFuncAttributeSharedMemoryMode:
      return CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE;
#endif
    case cudaFuncAttributeMax:
      break;
  }
  return std::nullopt;
}

}  // namespace mycudart
