// The checks of the driver and its GPUs.
#include <absl/cleanup/cleanup.h>
#include <dlfcn.h>

#include <array>
#include <cstdlib>

#include "base/text.h"
#include "cli/doctor/checks.h"
#include "driver/architecture.h"
#include "driver/functions.h"
#include "driver/inner_driver.h"
#include "image/target.h"
#include "versions/major.h"

namespace mycudart::cli {
namespace {

struct Gpu {
  CUdevice device = 0;
  std::array<char, 256> name{};
  int architecture = 0;
  size_t memory = 0;
};

std::string ErrorText(Status status) { return Concat("error ", static_cast<int>(status.code())); }

Status Describe(Gpu& gpu) {
  RETURN_IF_ERROR(driver::cuDeviceGetName(gpu.name.data(), gpu.name.size() - 1, gpu.device));
  RETURN_IF_ERROR(driver::cuDeviceTotalMem(&gpu.memory, gpu.device));
  return GetArchitecture(gpu.device, &gpu.architecture);
}

// Loads are lazy, so one has worked only when a function has been found in it.
Status CompilePtx(CUcontext context) {
  const std::string ptx = Concat(".version 8.0\n.target sm_", major::kOldestGpu,
                                 "\n.address_size 64\n.visible .entry probe() { ret; }\n");
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  RETURN_IF_ERROR(driver::cuCtxSetCurrent(context));
  RETURN_IF_ERROR(driver::cuModuleLoadData(&module, ptx.c_str()));
  const absl::Cleanup unload = [module] { driver::cuModuleUnload(module).IgnoreError(); };
  return driver::cuModuleGetFunction(&function, module, "probe");
}

Diagnosis CheckJit(const std::string& label, CUcontext context) {
  const Status status = CompilePtx(context);
  if (status.ok()) return {Health::kOk, Concat(label, " can run PTX: the JIT compiler works")};
  std::string why = Concat("the JIT compiler gives ", ErrorText(status));
  if (status == cudaErrorJitCompilationDisabled) why = "unset CUDA_DISABLE_PTX_JIT";
  if (status == cudaErrorJitCompilerNotFound) why = "install the driver's libnvidia-ptxjitcompiler";
  return {Health::kWarning, Concat(label, " can run only cubins, not PTX: ", why)};
}

// Returns whether programs can use the GPU.
bool CheckGpu(CUdevice device, Diagnoses& diagnoses) {
  const std::string label = Concat("GPU ", device);
  const auto unusable = [&](const std::string& why) {
    diagnoses.push_back({Health::kWarning, Concat(label, " cannot be used: ", why)});
    return false;
  };
  Gpu gpu{.device = device};
  if (const Status status = Describe(gpu); !status.ok()) {
    return unusable(Concat("asking about it gives ", ErrorText(status)));
  }
  const int sm = gpu.architecture;
  diagnoses.push_back({Health::kOk, Concat(label, " is ", gpu.name.data(), ", sm_", sm, ", ",
                                           gpu.memory >> 20, " MiB")});
  if (sm < major::kOldestGpu)
    return unusable(Concat("CUDA ", major::kNumber, " needs sm_", major::kOldestGpu, " or newer"));

  CUcontext context = nullptr;
  if (const Status status = driver::cuDevicePrimaryCtxRetain(&context, device); !status.ok()) {
    return unusable(Concat("making a context gives ", ErrorText(status),
                           ". nvidia-smi shows if it is full, or reserved by its compute mode"));
  }
  diagnoses.push_back({Health::kOk, Concat(label, " runs code built with ", image::Gencode(sm))});
  diagnoses.push_back(CheckJit(label, context));
  driver::cuDevicePrimaryCtxRelease(device).IgnoreError();
  return true;
}

Diagnosis CheckVersion() {
  const std::string text = Concat(FindLibrary("libcuda.so.1"), " supports CUDA ",
                                  driver::VersionText(driver::Version()));
  if (driver::Version() >= CUDA_VERSION) return {Health::kOk, text};
  return {Health::kWarning, Concat(text, ": calls that came later will fail, as will PTX from the ",
                                   driver::VersionText(CUDA_VERSION), " toolkit")};
}

}  // namespace

Diagnoses CheckDriver() {
  setenv("CUDA_CACHE_DISABLE", "1", 1);  // A cached result would hide a missing JIT compiler.
  std::string why;
  if (!driver::Load(&why).ok()) return {{Health::kFailure, why}};
  Diagnoses diagnoses = {CheckVersion()};
  if (driver::FindInnerDriver(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) == nullptr) {
    diagnoses.push_back(
        {Health::kWarning,
         "the shim can only forward to this driver, whose cuGetProcAddress does not give any "
         "library's exports. So --fast, debug and profile do not work, and only calls on our "
         "runtime are explained"});
  }
  int count = 0;
  driver::cuDeviceGetCount(&count).IgnoreError();  // It then stays 0.
  bool usable = false;
  for (CUdevice device = 0; device < count; ++device) usable |= CheckGpu(device, diagnoses);
  if (!usable) diagnoses.push_back({Health::kFailure, "no GPU can be used"});
  return diagnoses;
}

}  // namespace mycudart::cli
