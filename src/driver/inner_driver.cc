#include "driver/inner_driver.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>

#include "dl/libc_dlsym.h"

namespace mycudart::driver {

void* FindInnerDriver(void* library) {
  const auto look_up =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(LibcDlsym()(library, "cuGetProcAddress_v2"));
  void* launch = nullptr;
  Dl_info holder{};
  CUdriverProcAddressQueryResult found{};
  if (look_up == nullptr ||
      look_up("cuLaunchKernel", &launch, 4000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &found) !=
          CUDA_SUCCESS ||
      dladdr(launch, &holder) == 0) {
    return nullptr;
  }
  if (LibcDlsym()(library, "cuLaunchKernel") == launch) return library;
  // Not dlopen, which the loader may lead to the shim.
  void* inner = dlmopen(LM_ID_BASE, holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return inner != nullptr && LibcDlsym()(inner, "cuLaunchKernel") == launch ? inner : nullptr;
}

}  // namespace mycudart::driver
