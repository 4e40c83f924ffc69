#include "driver/loader.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>

#include "base/guarded.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/text.h"
#include "dl/libc_dlsym.h"
#include "driver/mismatch.h"
#include "versions/major.h"

namespace mycudart::driver {
namespace {

constinit std::atomic<PFN_cuGetProcAddress_v12000> get_proc_address{nullptr};
constinit std::atomic<int> driver_version{0};

// What the shim's layers ask for is no concern of the program's.
constinit std::atomic<LogLevel> lack_level{LogLevel::kError};

// These are found by name, because a driver may be too old to have cuGetProcAddress.
CUresult Attach(void* library, Dlsym* find) {
  const auto get_version =
      reinterpret_cast<PFN_cuDriverGetVersion_v2020>(find(library, "cuDriverGetVersion"));
  int version = 0;
  const CUresult result = get_version != nullptr ? get_version(&version) : kLacking;
  driver_version = version;
  get_proc_address =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(find(library, "cuGetProcAddress_v2"));
  return result;
}

Status Initialise() {
  void* init = nullptr;
  RETURN_IF_ERROR(Lookup("cuInit", 2000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &init));
  return reinterpret_cast<PFN_cuInit_v2000>(init)(0);
}

constexpr const char* kWithoutGpu = ". To run without a GPU: mycudart run --cpu PROGRAM";

std::string DriverNeeded() {
  return Concat("CUDA ", major::kNumber, " needs NVIDIA's driver ", major::kOldestDriverRelease,
                " or newer");
}

std::string WhyInitFailed(Status status) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string filter =
      visible == nullptr ? "" : Concat(" (CUDA_VISIBLE_DEVICES is \"", Printable(visible), "\")");
  if (status == cudaErrorNoDevice)
    return Concat("the driver finds no GPU", filter, IsCpuDeviceChosen() ? "" : kWithoutGpu);
  if (IsMismatch(status.result())) return ExplainMismatch(status.result());
  return Concat("the driver does not start: cuInit gives error ", static_cast<int>(status.code()),
                filter, ". Check that nvidia-smi works");
}

// `way` leads to the CPU device from the folder in which that file really is.
void* OpenCpuDeviceNear(const char* file, const char* way) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(file, nullptr), std::free);
  if (real == nullptr) return nullptr;
  const std::string_view path = real.get();
  const std::string device =
      Concat(path.substr(0, path.rfind('/')), way, "/mycudart/dry-run/libcuda.so.1");
  return dlopen(device.c_str(), RTLD_NOW | RTLD_LOCAL);
}

// Under the command, the shim or the library path leads to it. Otherwise it lies beside the shared
// runtime, and for the static one under the same prefix as the command.
void* OpenCpuDevice() {
  void* device = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (Dl_info self{};
      device == nullptr && dladdr(reinterpret_cast<void*>(&OpenCpuDevice), &self) != 0)
    device =
        OpenCpuDeviceNear(self.dli_fname, "") ?: OpenCpuDeviceNear("/proc/self/exe", "/../lib");
  for (std::string_view path = secure_getenv("PATH") ?: ""; device == nullptr && !path.empty();) {
    const std::string command = Concat(TakeUntil(path, ':'), "/mycudart");
    if (command.starts_with('/')) device = OpenCpuDeviceNear(command.c_str(), "/../lib");
  }
  return device;
}

bool IsCpuDevice() {
  void* get_name = nullptr;
  std::array<char, 64> name{};
  return Lookup("cuDeviceGetName", 2000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &get_name) ==
             CUDA_SUCCESS &&
         reinterpret_cast<PFN_cuDeviceGetName_v2000>(get_name)(name.data(), name.size(), 0) ==
             CUDA_SUCCESS &&
         std::string_view(name.data()).starts_with("mycudart");
}

}  // namespace

Status Load(std::string* why) {
  constexpr const char* kNoCpuDevice =
      "MYCUDART_CPU is set, but this program cannot find the CPU device by itself. Start it with "
      "mycudart run --cpu";
  void* library = IsCpuDeviceChosen() ? OpenCpuDevice() : nullptr;  // Never closed.
  if (library == nullptr) library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    *why = Concat("no NVIDIA driver was found (", Printable(dlerror()), "). ", DriverNeeded(),
                  kWithoutGpu);
    if (IsCpuDeviceChosen()) *why = kNoCpuDevice;
    return cudaErrorInsufficientDriver;
  }

  if (Attach(library, dlsym) == CUDA_ERROR_STUB_LIBRARY) {
    *why = Concat(
        "libcuda.so.1 is the toolkit's stub, which is only for linking: take its folder "
        "out of LD_LIBRARY_PATH. ",
        DriverNeeded());
    return cudaErrorStubLibrary;
  }
  if (Version() < major::kOldestDriverVersion || get_proc_address == nullptr) {
    *why = Concat("the installed driver supports only CUDA ", VersionText(Version()), ". ",
                  DriverNeeded());
    return cudaErrorInsufficientDriver;
  }

  const Status status = Initialise();
  if (status.ok() && IsCpuDeviceChosen() && !IsCpuDevice()) {
    *why = kNoCpuDevice;
    return cudaErrorNoDevice;
  }
  if (status.ok()) return status;
  const bool has_shim = dlsym(library, "mycudartShimPathFor") != nullptr;
  const bool is_sanitizers = IsSanitizersFault(status.result());
  if (has_shim && (is_sanitizers || IsMismatch(status.result()))) {
    why->clear();  // The shim has said it.
  } else {
    *why = is_sanitizers ? kSanitizerRemedy : WhyInitFailed(status);
  }
  return status;
}

bool IsSanitizersFault(CUresult init) {
  const bool has_sanitizer = dlsym(RTLD_DEFAULT, "__asan_init") != nullptr;
  dlerror();  // The program must not find the error of a look-up of ours.
  return has_sanitizer && init == CUDA_ERROR_OUT_OF_MEMORY;
}

bool Adopt(void* library) {
  lack_level = LogLevel::kInfo;
  // An interposer's dlsym could answer with a function that calls the shim.
  return Attach(library, LibcDlsym()) == CUDA_SUCCESS && get_proc_address != nullptr;
}

int Version() { return driver_version; }

std::string VersionText(int version) { return Concat(version / 1000, ".", version % 1000 / 10); }

CUresult Lookup(const char* name, int version, cuuint64_t flags, void** function) {
  // The driver would refuse the question, and compute-sanitizer would report that as an error.
  if (version > Version()) return kLacking;
  CUdriverProcAddressQueryResult found{};
  const CUresult result = get_proc_address.load()(name, function, version, flags, &found);
  return result == CUDA_SUCCESS && *function == nullptr ? kLacking : result;
}

void ReportLacking(const char* name, int version) noexcept {
  Guarded([=] {
    if (IsCpuDeviceChosen()) return Log(lack_level, Concat("the CPU device lacks ", name));
    Log(lack_level, Concat("the installed driver (for CUDA ", VersionText(Version()), ") lacks ",
                           name, ", which came with CUDA ", VersionText(version)));
  });
}

}  // namespace mycudart::driver
