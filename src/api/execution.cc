// Execution control: launching a kernel by its address or handle.
#include "runtime/entry.h"
#include "runtime/launch.h"

using namespace mycudart;

MYCUDART_EXPORT [[gnu::hot]] cudaError_t cudaLaunchKernel(const void* func, dim3 grid, dim3 block,
                                                          void** arguments, size_t shared_bytes,
                                                          cudaStream_t stream) {
  const CUlaunchConfig config = MakeConfig(grid, block, shared_bytes, stream);
  return Entry<Needs::kKernel>(Args(func, grid, block, arguments, shared_bytes, stream),
                               [=, &config] { return Launch(func, config, arguments); });
}

MYCUDART_EXPORT cudaError_t cudaLaunchKernel_ptsz(const void* func, dim3 grid, dim3 block,
                                                  void** arguments, size_t shared_bytes,
                                                  cudaStream_t stream) {
  return cudaLaunchKernel(func, grid, block, arguments, shared_bytes, PerThread(stream));
}

MYCUDART_EXPORT [[gnu::hot]] cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config,
                                                             const void* func, void** arguments) {
  return Entry<Needs::kKernel>(Args(config, func, arguments), [=] {
    return config != nullptr ? Launch(func, MakeConfig(*config), arguments) : cudaErrorInvalidValue;
  });
}

MYCUDART_EXPORT cudaError_t cudaLaunchKernelExC_ptsz(const cudaLaunchConfig_t* config,
                                                     const void* func, void** arguments) {
  if (config == nullptr) return cudaLaunchKernelExC(config, func, arguments);
  cudaLaunchConfig_t per_thread = *config;
  per_thread.stream = PerThread(config->stream);
  return cudaLaunchKernelExC(&per_thread, func, arguments);
}

MYCUDART_EXPORT cudaError_t cudaLaunchCooperativeKernel(const void* func, dim3 grid, dim3 block,
                                                        void** arguments, size_t shared_bytes,
                                                        cudaStream_t stream) {
  return Entry<Needs::kKernel>(Args(func, grid, block, arguments, shared_bytes, stream), [=] {
    CUlaunchAttribute cooperative{};
    cooperative.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    cooperative.value.cooperative = 1;
    CUlaunchConfig config = MakeConfig(grid, block, shared_bytes, stream);
    config.attrs = &cooperative;
    config.numAttrs = 1;
    return Launch(func, config, arguments);
  });
}

MYCUDART_EXPORT cudaError_t cudaLaunchCooperativeKernel_ptsz(const void* func, dim3 grid,
                                                             dim3 block, void** arguments,
                                                             size_t shared_bytes,
                                                             cudaStream_t stream) {
  return cudaLaunchCooperativeKernel(func, grid, block, arguments, shared_bytes, PerThread(stream));
}
