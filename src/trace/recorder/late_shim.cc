#include "trace/recorder/late_shim.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <filesystem>

#include "base/log.h"
#include "dl/driver_users.h"
#include "dl/dynamic_section.h"
#include "dl/loaded_object.h"
#include "driver/search.h"
#include "preload/interpose.h"
#include "shim/linking.h"
#include "trace/recorder/recorder.h"

namespace mycudart::recorder {
namespace {

void* LoadedDriver() { return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD); }

// The imports of what is linked to the driver can be rebound, but not what was looked up in it.
bool IsDriverLinked() {
  const auto is_linked = [](const dl_phdr_info& object) {
    const auto is_driver = [](std::string_view name) { return name == "libcuda.so.1"; };
    return DynamicSection(object).FindLibrary(is_driver) != nullptr;
  };
  return FindObject(is_linked).has_value();
}

// Returns why it cannot, or nothing.
std::string OpenShim(void* driver) {
  if (settings::kShim.IsOff()) return "the shim is turned off";
  if (driver != nullptr && (HasDriverStarted() || !IsDriverLinked()))
    return "the driver was opened before mycudart. Use `mycudart trace`";
  const std::filesystem::path folder = std::filesystem::path(RecorderPath()).parent_path();
  const auto open = [&](const char* name) {
    return dlopen((folder / name).c_str(), RTLD_NOW | RTLD_GLOBAL);
  };
  void* shim = open("libmycudart_shim.so");
  void* loader =
      shim != nullptr ? open("libmycudart_loader.so") : nullptr;  // It refers to the shim.
  if (loader == nullptr) return dlerror();
  reinterpret_cast<decltype(&mycudartShimJoinLate)>(dlsym(shim, "mycudartShimJoinLate"))(driver);
  reinterpret_cast<decltype(&mycudartInterpose)>(dlsym(loader, "mycudartInterpose"))();
  return {};
}

}  // namespace

void ArrangeShim() {
  void* driver = LoadedDriver();
  const bool has_shim = driver != nullptr && dlsym(driver, "mycudartShimPathFor") != nullptr;
  // Without a driver, the shim would pass for one. NVIDIA's libraries do not run on the CPU device.
  const bool has_gpu =
      driver != nullptr || (!IsCpuDeviceChosen() && !driver::FindCandidates().empty());
  const bool is_needed = !has_shim && has_gpu && !FindOtherDriverUser().empty();
  const std::string why_not = is_needed ? OpenShim(driver) : "";
  dlerror();  // The program must not find the error of a look-up of ours.
  if (why_not.empty() || (settings::kShim.IsOff() && !Recorder::Get()->IsRoot())) return;
  Log(LogLevel::kError,
      Concat("launches that bypass our runtime will go unseen, such as those of a static cudart, "
             "cuBLAS, cuDNN, NCCL or Triton, because ",
             Printable(why_not)));
}

bool HasDriverStarted() {
  void* driver = LoadedDriver();
  if (driver == nullptr) return false;
  const auto get_count =
      reinterpret_cast<PFN_cuDeviceGetCount_v2000>(dlsym(driver, "cuDeviceGetCount"));
  int count = 0;
  return get_count != nullptr && get_count(&count) == CUDA_SUCCESS;
}

}  // namespace mycudart::recorder
