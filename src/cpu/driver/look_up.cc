// Finding a driver function by its name and a version of CUDA.
#include <dlfcn.h>

#include <atomic>

#include "base/text.h"
#include "cpu/driver/lacking.h"
#include "cpu/driver/machine.h"

namespace mycudart::standin {
namespace {

constinit std::atomic<LookUpHook> look_up_hook{nullptr};

// From that version of CUDA on, the name means that revision, as in cuCtxCreate_v4. Only changes to
// the parameters since CUDA 10 are listed.
struct Change {
  std::string_view name;
  int version;
  int revision = 2;
};
constexpr Change kChanges[] = {{"cuCtxCreate", 11040, 3},
                               {"cuCtxCreate", 12050, 4},
                               {"cuCtxGetDevice", 13000},
                               {"cuCtxSynchronize", 13000},
                               {"cuDevicePrimaryCtxRelease", 11000},
                               {"cuDevicePrimaryCtxReset", 11000},
                               {"cuGraphAddDependencies", 12030},
                               {"cuGraphAddKernelNode", 12000},
                               {"cuGraphAddNode", 12030},
                               {"cuGraphExecKernelNodeSetParams", 12000},
                               {"cuGraphExecUpdate", 12000},
                               {"cuGraphGetEdges", 12030},
                               {"cuGraphKernelNodeGetParams", 12000},
                               {"cuGraphKernelNodeSetParams", 12000},
                               {"cuGraphNodeGetDependencies", 12030},
                               {"cuGraphNodeGetDependentNodes", 12030},
                               {"cuGraphRemoveDependencies", 12030},
                               {"cuMemAdvise", 12020},
                               {"cuMemPrefetchAsync", 12020},
                               {"cuMemcpy3DBatchAsync", 13000},
                               {"cuMemcpyBatchAsync", 13000},
                               {"cuStreamBeginCapture", 10010},
                               {"cuStreamGetCaptureInfo", 11030},
                               {"cuStreamGetCaptureInfo", 12030, 3},
                               {"cuStreamGetCtx", 12050},
                               {"cuStreamUpdateCaptureDependencies", 12030}};

void* FindExport(const std::string& name) {
  static void* const self = [] {
    Dl_info info{};
    dladdr(reinterpret_cast<void*>(&TakeCalls), &info);
    // Under `mycudart run`, dlopen would give the shim.
    return dlmopen(LM_ID_BASE, info.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  }();
  return dlsym(self, name.c_str());
}

void* FindFunction(std::string_view name, int version, bool per_thread) {
  int oldest = 1, newest = 4;
  for (const Change& change : kChanges) {
    if (change.name != name) continue;
    if (version >= change.version) oldest = change.revision;
    if (version < change.version) newest = std::min(newest, change.revision - 1);
  }
  void* refusal = nullptr;
  for (int revision = oldest; revision <= newest; ++revision) {
    const std::string stem = revision == 1 ? Concat(name) : Concat(name, "_v", revision);
    void* const plain = FindExport(stem);
    void* const twin =
        per_thread ? FindExport(stem + "_ptsz") ?: FindExport(stem + "_ptds") : nullptr;
    void* const function = twin ?: plain;
    if (function != nullptr && !IsOnlyRefused(function)) return function;
    refusal = refusal ?: function;
  }
  // A dry run stands for an older driver instead, which tests need.
  return Executes() ? refusal : nullptr;
}

}  // namespace

void SetLookUpHook(LookUpHook hook) { look_up_hook = hook; }

}  // namespace mycudart::standin

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* found) try {
  using namespace mycudart::standin;
  RETURN_IF_FAILED(RunHook("cuGetProcAddress"));
  *function = FindFunction(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  if (const LookUpHook hook = look_up_hook) *function = hook(name, version, flags, *function);
  if (found != nullptr) {
    *found =
        *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  }
  return CUDA_SUCCESS;
} catch (const std::bad_alloc&) {
  return CUDA_ERROR_OUT_OF_MEMORY;
}

// NVIDIA's libraries ask for their private tables, of which there are none here. NVRTC does without
// them, but not without this function.
CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*id*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
