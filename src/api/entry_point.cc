// Driver entry point access.
#include <algorithm>

#include "runtime/entry.h"

using namespace mycudart;

namespace {

static_assert(Same(cudaEnablePerThreadDefaultStream,
                   CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) &&
              Same(cudaDriverEntryPointVersionNotSufficent,
                   CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT));

unsigned long long PerThreadByDefault(unsigned long long flags) {
  if (flags == cudaEnableDefault) return cudaEnablePerThreadDefaultStream;
  return flags;
}

Status FindEntryPoint(const char* name, void** function, unsigned version, unsigned long long flags,
                      cudaDriverEntryPointQueryResult* found) {
  if (name == nullptr || function == nullptr || version > static_cast<unsigned>(driver::Version()))
    return cudaErrorInvalidValue;
  return driver::cuGetProcAddress(name, function, static_cast<int>(version), flags,
                                  Mirror<CUdriverProcAddressQueryResult>(found));
}

}  // namespace

MYCUDART_EXPORT cudaError_t
cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                 unsigned long long flags, cudaDriverEntryPointQueryResult* found) {
  return Entry<Needs::kDriver>(Args(name, function, version, flags, found), [=] {
    return FindEntryPoint(name, function, version, flags, found);
  });
}

MYCUDART_EXPORT cudaError_t cudaGetDriverEntryPointByVersion_ptsz(
    const char* name, void** function, unsigned version, unsigned long long flags,
    cudaDriverEntryPointQueryResult* found) {
  return cudaGetDriverEntryPointByVersion(name, function, version, PerThreadByDefault(flags),
                                          found);
}

// The program may be from an older toolkit than this build, and run on that toolkit's driver.
MYCUDART_EXPORT cudaError_t cudaGetDriverEntryPoint(const char* name, void** function,
                                                    unsigned long long flags,
                                                    cudaDriverEntryPointQueryResult* found) {
  return Entry<Needs::kDriver>(Args(name, function, flags, found), [=] {
    return FindEntryPoint(name, function, std::min(CUDART_VERSION, driver::Version()), flags,
                          found);
  });
}

MYCUDART_EXPORT cudaError_t cudaGetDriverEntryPoint_ptsz(const char* name, void** function,
                                                         unsigned long long flags,
                                                         cudaDriverEntryPointQueryResult* found) {
  return cudaGetDriverEntryPoint(name, function, PerThreadByDefault(flags), found);
}

// Passed on for NVIDIA's own libraries. This runtime uses none of these tables.
MYCUDART_EXPORT cudaError_t cudaGetExportTable(const void** table, const cudaUUID_t* id) {
  return Entry<Needs::kDriver>(Args(table, id),
                               [=] { return driver::cuGetExportTable(table, id); });
}
