#include "runtime/function_attributes.h"

#include <cstddef>
#include <cstring>
#include <optional>

#include "convert/function_attribute.h"
#include "runtime/kernel.h"

namespace mycudart {
namespace {

Status Gather(const auto& get, cudaFuncAttributes* attributes) {
  cudaFuncAttributes a{};
  Status status = cudaSuccess;
  const auto read = [&]<typename Field>(Field& field, CUfunction_attribute attribute) {
    int value = 0;
    if (status.ok()) status = get(&value, attribute);
    field = static_cast<Field>(value);
  };
  read(a.sharedSizeBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  read(a.constSizeBytes, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES);
  read(a.localSizeBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  read(a.maxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  read(a.numRegs, CU_FUNC_ATTRIBUTE_NUM_REGS);
  read(a.ptxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION);
  read(a.binaryVersion, CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  read(a.cacheModeCA, CU_FUNC_ATTRIBUTE_CACHE_MODE_CA);
  read(a.maxDynamicSharedSizeBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  read(a.preferredShmemCarveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  read(a.clusterDimMustBeSet, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
  read(a.requiredClusterWidth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  read(a.requiredClusterHeight, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
  read(a.requiredClusterDepth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  read(a.clusterSchedulingPolicyPreference, CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE);
  read(a.nonPortableClusterSizeAllowed, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
  // An older driver refuses these, and they stay 0.
#if CUDA_VERSION >= 13030
  if (driver::Version() >= 13030)
    read(a.deviceNodeUpdateStatus, CU_FUNC_ATTRIBUTE_DEVICE_NODE_UPDATE_SUPPORTED);
#endif
#if CUDA_VERSION >= 13040
  if (driver::Version() >= 13040) read(a.sharedMemoryMode, CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE);
#endif
  RETURN_IF_ERROR(status);
  // The reserved words are the caller's.
  std::memcpy(attributes, &a, offsetof(cudaFuncAttributes, reserved));
  return cudaSuccess;
}

}  // namespace

Status GetAttributes(const void* func, cudaFuncAttributes* attributes) {
  Loaded loaded;
  RETURN_IF_ERROR(LoadKernel(func, &loaded));
  // While a kernel is only in a module, nothing can have been set on it.
  CUkernel kernel = loaded.in_library;
  if (kernel == nullptr) {
    return Gather(
        [=](int* value, auto name) {
          return driver::cuFuncGetAttribute(value, name, loaded.function);
        },
        attributes);
  }
  int device = 0;
  RETURN_IF_ERROR(GetContextDevice(&device));
  return Gather(
      [=](int* value, auto name) {
        return driver::cuKernelGetAttribute(value, name, kernel, device);
      },
      attributes);
}

Status SetAttribute(CUkernel kernel, cudaFuncAttribute attribute, int value, int device) {
  const std::optional<CUfunction_attribute> name = ToDriver(attribute);
  if (!name) return cudaErrorInvalidValue;
  return driver::cuKernelSetAttribute(*name, value, kernel, device);
}

}  // namespace mycudart
