// The driver's error log, and profiler control.
#include "runtime/entry.h"

using namespace mycudart;

static_assert(Same(cudaLogLevelWarning, CU_LOG_LEVEL_WARNING));

MYCUDART_EXPORT cudaError_t cudaLogsRegisterCallback(cudaLogsCallback_t callback, void* data,
                                                     cudaLogsCallbackHandle* handle) {
  return Entry<Needs::kDriver>(Args(callback, data, handle), [=] {
    return driver::cuLogsRegisterCallback(reinterpret_cast<CUlogsCallback>(callback), data, handle);
  });
}

MYCUDART_EXPORT cudaError_t cudaLogsUnregisterCallback(cudaLogsCallbackHandle handle) {
  return Entry<Needs::kDriver>(Args(handle),
                               [=] { return driver::cuLogsUnregisterCallback(handle); });
}

MYCUDART_EXPORT cudaError_t cudaLogsCurrent(cudaLogIterator* iterator, unsigned flags) {
  return Entry<Needs::kDriver>(Args(iterator, flags),
                               [=] { return driver::cuLogsCurrent(iterator, flags); });
}

MYCUDART_EXPORT cudaError_t cudaLogsDumpToFile(cudaLogIterator* iterator, const char* path,
                                               unsigned flags) {
  return Entry<Needs::kDriver>(Args(iterator, path, flags),
                               [=] { return driver::cuLogsDumpToFile(iterator, path, flags); });
}

MYCUDART_EXPORT cudaError_t cudaLogsDumpToMemory(cudaLogIterator* iterator, char* buffer,
                                                 size_t* size, unsigned flags) {
  return Entry<Needs::kDriver>(Args(iterator, buffer, size, flags), [=] {
    return driver::cuLogsDumpToMemory(iterator, buffer, size, flags);
  });
}

MYCUDART_EXPORT cudaError_t cudaProfilerStart() {
  return Entry(Args(), [] { return driver::cuProfilerStart(); });
}

// Without a context, nothing is being profiled.
MYCUDART_EXPORT cudaError_t cudaProfilerStop() {
  return Entry<Needs::kDriver>(Args(), []() -> Status {
    CUcontext current = nullptr;
    RETURN_IF_ERROR(driver::cuCtxGetCurrent(&current));
    return current != nullptr ? driver::cuProfilerStop() : cudaSuccess;
  });
}
