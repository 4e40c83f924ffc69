// Library management: code that a program loads itself. The handles are the driver's.
#include "runtime/entry.h"
#include "runtime/function_attributes.h"

using namespace mycudart;

static_assert(Same(cudaJitOverrideDirectiveValues, CU_JIT_OVERRIDE_DIRECTIVE_VALUES) &&
              Same(cudaLibraryBinaryIsPreserved, CU_LIBRARY_BINARY_IS_PRESERVED));

MYCUDART_EXPORT cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code,
                                                cudaJitOption* jit_options, void** jit_values,
                                                unsigned jit_count, cudaLibraryOption* options,
                                                void** values, unsigned count) {
  return Entry<Needs::kDriver>(
      Args(library, code, jit_options, jit_values, jit_count, options, values, count), [=] {
        return driver::cuLibraryLoadData(library, code, Mirror<CUjit_option>(jit_options),
                                         jit_values, jit_count, Mirror<CUlibraryOption>(options),
                                         values, count);
      });
}

MYCUDART_EXPORT cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* path,
                                                    cudaJitOption* jit_options, void** jit_values,
                                                    unsigned jit_count, cudaLibraryOption* options,
                                                    void** values, unsigned count) {
  return Entry<Needs::kDriver>(
      Args(library, path, jit_options, jit_values, jit_count, options, values, count), [=] {
        return driver::cuLibraryLoadFromFile(library, path, Mirror<CUjit_option>(jit_options),
                                             jit_values, jit_count,
                                             Mirror<CUlibraryOption>(options), values, count);
      });
}

MYCUDART_EXPORT cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return Entry<Needs::kDriver>(Args(library), [=] { return driver::cuLibraryUnload(library); });
}

MYCUDART_EXPORT cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library,
                                                 const char* name) {
  return Entry<Needs::kDriver>(Args(kernel, library, name),
                               [=] { return driver::cuLibraryGetKernel(kernel, library, name); });
}

MYCUDART_EXPORT cudaError_t cudaLibraryGetKernelCount(unsigned* count, cudaLibrary_t library) {
  return Entry<Needs::kDriver>(Args(count, library),
                               [=] { return driver::cuLibraryGetKernelCount(count, library); });
}

MYCUDART_EXPORT cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t* kernels, unsigned count,
                                                        cudaLibrary_t library) {
  return Entry<Needs::kDriver>(Args(kernels, count, library), [=] {
    return driver::cuLibraryEnumerateKernels(kernels, count, library);
  });
}

MYCUDART_EXPORT cudaError_t cudaLibraryGetGlobal(void** pointer, size_t* size,
                                                 cudaLibrary_t library, const char* name) {
  return Entry(Args(pointer, size, library, name), [=] {
    return driver::cuLibraryGetGlobal(Mirror<CUdeviceptr>(pointer), size, library, name);
  });
}

MYCUDART_EXPORT cudaError_t cudaLibraryGetManaged(void** pointer, size_t* size,
                                                  cudaLibrary_t library, const char* name) {
  return Entry(Args(pointer, size, library, name), [=] {
    return driver::cuLibraryGetManaged(Mirror<CUdeviceptr>(pointer), size, library, name);
  });
}

MYCUDART_EXPORT cudaError_t cudaLibraryGetUnifiedFunction(void** function, cudaLibrary_t library,
                                                          const char* name) {
  return Entry(Args(function, library, name),
               [=] { return driver::cuLibraryGetUnifiedFunction(function, library, name); });
}

MYCUDART_EXPORT cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel,
                                                            cudaFuncAttribute attribute, int value,
                                                            int device) {
  return Entry<Needs::kDriver>(Args(kernel, attribute, value, device),
                               [=] { return SetAttribute(kernel, attribute, value, device); });
}
