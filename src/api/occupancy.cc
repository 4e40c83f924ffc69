// Occupancy.
#include "convert/launch_config.h"
#include "runtime/entry.h"
#include "runtime/kernel.h"

using namespace mycudart;

namespace {

static_assert(Same(cudaOccupancyDisableCachingOverride, CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE));

Status AskAboutClusters(auto ask, int* answer, const void* func, const cudaLaunchConfig_t* launch) {
  if (launch == nullptr) return cudaErrorInvalidValue;
  const CUlaunchConfig config = MakeConfig(*launch);
  CUfunction function = nullptr;
  RETURN_IF_ERROR(GetFunction(func, config.hStream, &function));
  return ask(answer, function, &config);
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* blocks, const void* func, int block_size, size_t shared_bytes, unsigned flags) {
  return Entry<Needs::kKernel>(
      Args(blocks, func, block_size, shared_bytes, flags), [=]() -> Status {
        CUfunction function = nullptr;
        RETURN_IF_ERROR(GetFunction(func, nullptr, &function));
        return driver::cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
            blocks, function, block_size, shared_bytes, flags);
      });
}

MYCUDART_EXPORT cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks,
                                                                          const void* func,
                                                                          int block_size,
                                                                          size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, func, block_size,
                                                                shared_bytes, cudaOccupancyDefault);
}

MYCUDART_EXPORT cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* shared_bytes,
                                                                      const void* func, int blocks,
                                                                      int block_size) {
  return Entry<Needs::kKernel>(Args(shared_bytes, func, blocks, block_size), [=]() -> Status {
    CUfunction function = nullptr;
    RETURN_IF_ERROR(GetFunction(func, nullptr, &function));
    return driver::cuOccupancyAvailableDynamicSMemPerBlock(shared_bytes, function, blocks,
                                                           block_size);
  });
}

MYCUDART_EXPORT cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void* func,
                                                                 const cudaLaunchConfig_t* config) {
  return Entry(Args(size, func, config), [=] {
    return AskAboutClusters(driver::cuOccupancyMaxPotentialClusterSize, size, func, config);
  });
}

MYCUDART_EXPORT cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* func,
                                                           const cudaLaunchConfig_t* config) {
  return Entry(Args(clusters, func, config), [=] {
    return AskAboutClusters(driver::cuOccupancyMaxActiveClusters, clusters, func, config);
  });
}
