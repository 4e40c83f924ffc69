// Sharing memory and events between processes.
#include <bit>

#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaIpcMemLazyEnablePeerAccess, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));

MYCUDART_EXPORT cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer) {
  return Entry(Args(handle, pointer), [=] {
    return handle != nullptr
               ? driver::cuIpcGetMemHandle(Mirror<CUipcMemHandle>(handle), Address(pointer))
               : cudaErrorInvalidValue;
  });
}

MYCUDART_EXPORT cudaError_t cudaIpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle,
                                                 unsigned flags) {
  return Entry(Args(pointer, handle, flags), [=] {
    return driver::cuIpcOpenMemHandle(Mirror<CUdeviceptr>(pointer),
                                      std::bit_cast<CUipcMemHandle>(handle), flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaIpcCloseMemHandle(void* pointer) {
  return Entry(Args(pointer), [=] { return driver::cuIpcCloseMemHandle(Address(pointer)); });
}

MYCUDART_EXPORT cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t* handle, cudaEvent_t event) {
  return Entry(Args(handle, event), [=] {
    return handle != nullptr ? driver::cuIpcGetEventHandle(Mirror<CUipcEventHandle>(handle), event)
                             : cudaErrorInvalidValue;
  });
}

MYCUDART_EXPORT cudaError_t cudaIpcOpenEventHandle(cudaEvent_t* event,
                                                   cudaIpcEventHandle_t handle) {
  return Entry(Args(event, handle), [=] {
    return driver::cuIpcOpenEventHandle(event, std::bit_cast<CUipcEventHandle>(handle));
  });
}
