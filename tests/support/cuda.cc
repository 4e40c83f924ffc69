#include "support/cuda.h"

#include <dlfcn.h>

#include "base/settings.h"

namespace mycudart::test {

void* FindInDriver(const char* name) {
  constexpr const char* kCpuDevice = MYCUDART_BUILD_DIR "/lib/mycudart/dry-run/libcuda.so.1";
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD)
                                  ?: dlopen(IsOnCpu() ? kCpuDevice : "libcuda.so.1", RTLD_NOW);
  return driver != nullptr ? dlsym(driver, name) : nullptr;
}

int GpuArchitecture() {
  if (CU(cuInit) == nullptr || CU(cuInit)(0) != CUDA_SUCCESS) {
    EXPECT_FALSE(MeansOn(std::getenv("MYCUDART_TEST_NEEDS_GPU") ?: ""))
        << "This machine has no GPU.";
    return 0;
  }
  int major = 0;
  int minor = 0;
  CU(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
  CU(cuDeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
  return 10 * major + minor;
}

}  // namespace mycudart::test
