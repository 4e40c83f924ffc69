// Execution control: a kernel's attributes and handles.
#include "runtime/entry.h"
#include "runtime/function_attributes.h"
#include "runtime/kernel.h"

using namespace mycudart;

namespace {

// Unlike most, the calls that return a handle do not accept one.
Status GetRegisteredKernel(const void* stub, CUkernel* handle) {
  Kernel* kernel = FindKernel(stub);
  return kernel != nullptr ? GetLibraryKernel(*kernel, handle) : cudaErrorInvalidDeviceFunction;
}

}  // namespace

MYCUDART_EXPORT cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes,
                                                  const void* func) {
  return Entry(Args(attributes, func), [=] {
    return attributes != nullptr ? GetAttributes(func, attributes) : cudaErrorInvalidValue;
  });
}

MYCUDART_EXPORT cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attribute,
                                                 int value) {
  return Entry(Args(func, attribute, value), [=]() -> Status {
    CUkernel kernel = nullptr;
    int device = 0;
    RETURN_IF_ERROR(GetLibraryKernel(func, &kernel));
    RETURN_IF_ERROR(GetContextDevice(&device));
    return SetAttribute(kernel, attribute, value, device);
  });
}

MYCUDART_EXPORT cudaError_t cudaFuncSetCacheConfig(const void* func, cudaFuncCache config) {
  return Entry(Args(func, config), [=]() -> Status {
    CUkernel kernel = nullptr;
    int device = 0;
    RETURN_IF_ERROR(GetLibraryKernel(func, &kernel));
    RETURN_IF_ERROR(GetContextDevice(&device));
    return driver::cuKernelSetCacheConfig(kernel, static_cast<CUfunc_cache>(config), device);
  });
}

MYCUDART_EXPORT cudaError_t cudaFuncSetSharedMemConfig(const void* func,
                                                       cudaSharedMemConfig config) {
  return Entry(Args(func, config), [=]() -> Status {
    Loaded loaded;
    RETURN_IF_ERROR(LoadKernel(func, &loaded));
    return driver::cuFuncSetSharedMemConfig(loaded.function, static_cast<CUsharedconfig>(config));
  });
}

MYCUDART_EXPORT cudaError_t cudaFuncGetName(const char** name, const void* func) {
  return Entry<Needs::kDriver>(Args(name, func), [=]() -> Status {
    if (name == nullptr) return cudaErrorInvalidValue;
    CUkernel kernel = nullptr;
    RETURN_IF_ERROR(GetLibraryKernel(func, &kernel));
    return driver::cuKernelGetName(name, kernel);
  });
}

MYCUDART_EXPORT cudaError_t cudaFuncGetParamInfo(const void* func, size_t index, size_t* offset,
                                                 size_t* size) {
  return Entry(Args(func, index, offset, size), [=]() -> Status {
    CUkernel kernel = nullptr;
    RETURN_IF_ERROR(GetLibraryKernel(func, &kernel));
    return driver::cuKernelGetParamInfo(kernel, index, offset, size);
  });
}

MYCUDART_EXPORT cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  return Entry<Needs::kDriver>(Args(kernel, stub), [=] {
    return kernel != nullptr ? GetRegisteredKernel(stub, kernel) : cudaErrorInvalidValue;
  });
}

MYCUDART_EXPORT cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* stub) {
  return Entry(Args(function, stub), [=]() -> Status {
    CUkernel kernel = nullptr;
    CUfunction unwanted = nullptr;
    RETURN_IF_ERROR(GetRegisteredKernel(stub, &kernel));
    return driver::cuKernelGetFunction(function != nullptr ? function : &unwanted, kernel);
  });
}
