// Initialisation and devices.
#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>

#include "base/log.h"
#include "base/number_setting.h"
#include "cpu/driver/attributes.h"
#include "cpu/driver/memory.h"
#include "image/target.h"

using namespace mycudart;
using namespace mycudart::standin;

namespace {

constexpr size_t kMostGpus = 64;

// As NVIDIA's driver reads CUDA_VISIBLE_DEVICES, which ends at the first entry that is no device.
CUresult KeepVisible(std::vector<int>& architectures) {
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr) return CUDA_SUCCESS;
  const std::vector<int> all = std::exchange(architectures, {});
  std::set<size_t> seen;
  for (std::string_view list = visible; !list.empty();) {
    const std::string_view entry = Trim(TakeUntil(list, ','));
    size_t index = all.size();
    std::from_chars(entry.begin(), entry.end(), index);
    if (index >= all.size()) break;
    if (!seen.insert(index).second) return CUDA_ERROR_INVALID_DEVICE;
    architectures.push_back(all[index]);
  }
  return CUDA_SUCCESS;
}

CUresult CreateGpus() {
  const Setting& setting = Executes() ? settings::kCpu : settings::kDryRunGpus;
  const bool is_default = std::getenv(setting.name) == nullptr || (Executes() && setting.IsOn());
  std::vector<int> architectures;
  for (std::string_view list = is_default ? "90" : setting.Value(); !list.empty();) {
    const std::optional<int> architecture = image::ParseArchitecture(TakeUntil(list, ','));
    if (!architecture || architectures.size() == kMostGpus) {
      Log(LogLevel::kError, setting.Complaint());
      return CUDA_ERROR_INVALID_DEVICE;
    }
    architectures.push_back(*architecture);
  }
  if (Executes()) {
    RETURN_IF_FAILED(KeepVisible(architectures));
    RefuseForkedChildren();
  }
  State().gpus.clear();
  for (const int architecture : architectures) {
    const auto device = static_cast<int>(State().gpus.size());
    State().gpus.push_back({architecture, {.device = device, .primary = true}});
  }
  return architectures.empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

}  // namespace

size_t mycudart::standin::TotalMemory() {
  constexpr size_t kMost = size_t{16} << 30;
  static const size_t installed = size_t{1} * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return Executes() ? std::min(kMost, installed) : kMost;
}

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
    if (name == nullptr || length <= 0) return CUDA_ERROR_INVALID_VALUE;
    std::snprintf(name, length, Executes() ? "mycudart CPU device" : "Dry-run GPU");
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return CallOnDevice(device,
                      [=](Gpu&) { return Answer(uuid, CUuuid{{static_cast<char>(device)}}); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return CallOnDevice(device, [=](Gpu&) { return Answer(bytes, TotalMemory()); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return CallOnDevice(device, [=](Gpu&) {
    return attribute > 0 ? Answer(value, Attribute(attribute, device)) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  return CallOnDevice(device, [=](Gpu& gpu) {
    RETURN_IF_FAILED(Answer(major, gpu.architecture / 10));
    return Answer(minor, gpu.architecture % 10);
  });
}

CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice device) {
  return CallOnDevice(device, [=](Gpu&) {
    if (id == nullptr || length <= 0) return CUDA_ERROR_INVALID_VALUE;
    std::snprintf(id, length, "0000:%02X:00.0", Attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device));
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetByPCIBusId(CUdevice* device, const char* id) {
  return Call(Needs::kInit, [=] {
    const char* const colon = id != nullptr ? std::strchr(id, ':') : nullptr;
    if (colon == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const bool has_domain = std::strchr(colon + 1, ':') != nullptr;
    const auto found = static_cast<int>(std::strtol(has_domain ? colon + 1 : id, nullptr, 16)) - 1;
    return IsDevice(found) ? Answer(device, found) : CUDA_ERROR_INVALID_DEVICE;
  });
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t* width, CUarray_format /*format*/,
                                            unsigned /*channels*/, CUdevice device) {
  return CallOnDevice(device, [=](Gpu&) {
    return Answer(width, Attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH, device));
  });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return Call(Needs::kContext, [=] {
    Answer(free, FreeMemory(CurrentContext()->device));
    Answer(total, TotalMemory());
    return CUDA_SUCCESS;
  });
}
