// Initialisation and devices.
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "base/number_setting.h"
#include "base/standard_error.h"
#include "dryrun/machine.h"
#include "image/target.h"

using namespace mycudart;
using namespace mycudart::dryrun;

namespace {

constexpr size_t kMemorySize = size_t{16} << 30;

CUresult CreateGpus() {
  std::istringstream list(std::getenv(settings::kDryRunGpus.name) ?: "90");
  State().gpus.clear();
  for (std::string name; std::getline(list, name, ',');) {
    const std::optional<int> architecture = image::ParseArchitecture(name);
    if (!architecture) {
      WriteToStderr(Concat("dry run: \"", Printable(name),
                           "\" in MYCUDART_DRYRUN_GPUS is no architecture, such as 90\n"));
      return CUDA_ERROR_INVALID_DEVICE;
    }
    const auto device = static_cast<int>(State().gpus.size());
    State().gpus.push_back({*architecture, {.device = device, .primary = true}});
  }
  return State().gpus.empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

// The limits that every supported GPU shares. Whatever is not here, this machine lacks.
int Attribute(CUdevice_attribute attribute, int architecture) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return architecture % 10;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
      return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
      return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
      return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
      return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return 99 << 10;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
      return 32;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
      return 1;
    default:
      return 0;
  }
}

}  // namespace

CUresult cuDriverGetVersion(int* version) {
  return Answer(version, ReadNumber(settings::kDryRunVersion).value_or(kCudaVersion));
}

CUresult cuInit(unsigned /*flags*/) {
  return Call(Needs::kNothing, [] {
    const CUresult result = State().initialised ? CUDA_SUCCESS : CreateGpus();
    State().initialised = result == CUDA_SUCCESS;
    return result;
  });
}

CUresult cuDeviceGetCount(int* count) {
  return Call(Needs::kInit, [=] { return Answer(count, State().gpus.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return CallOnDevice(ordinal, [=](Gpu&) { return Answer(device, ordinal); });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return CallOnDevice(device, [=](Gpu&) {
    std::snprintf(name, length, "Dry-run GPU");
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return CallOnDevice(device,
                      [=](Gpu&) { return Answer(uuid, CUuuid{{static_cast<char>(device)}}); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return CallOnDevice(device, [=](Gpu&) { return Answer(bytes, kMemorySize); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return CallOnDevice(
      device, [=](Gpu& gpu) { return Answer(value, Attribute(attribute, gpu.architecture)); });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return Call(Needs::kContext, [=] {
    Answer(free, kMemorySize);
    Answer(total, kMemorySize);
    return CUDA_SUCCESS;
  });
}
