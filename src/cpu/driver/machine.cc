#include "cpu/driver/machine.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/log.h"
#include "base/mutex.h"
#include "base/settings.h"
#include "base/standard_error.h"

namespace mycudart::standin {
namespace {

using Hook = std::function<CUresult(std::string_view)>;

struct Record {
  Mutex mutex;  // Also guards State().
  bool printing = settings::kDryRunLog.IsOn();
  bool keeping = false;
  std::vector<std::string> calls;
  std::string detail;
  std::vector<Work> deferred;
  std::shared_ptr<const Hook> hook;
};

constinit std::atomic<LookUpHook> look_up_hook{nullptr};
constinit thread_local bool is_in_host_function = false;

Record& TheRecord() {
  static auto* const record = new Record;
  return *record;
}

CUresult RunHook(std::string_view function) {
  std::unique_lock lock(TheRecord().mutex);
  const auto hook = TheRecord().hook;
  lock.unlock();
  return hook ? (*hook)(function) : CUDA_SUCCESS;
}

CUresult Check(Needs needs) {
  if (needs == Needs::kNothing) return CUDA_SUCCESS;
  if (is_in_host_function) return CUDA_ERROR_NOT_PERMITTED;
  if (!State().initialised) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs == Needs::kInit) return CUDA_SUCCESS;
  if (CurrentContext() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (!CurrentContext()->active) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  return CurrentContext()->activity->fault;
}

void Write(Record& record, std::string_view function, CUresult result) {
  std::string line = Concat(function, std::exchange(record.detail, {}));
  if (result != CUDA_SUCCESS) line += Concat(" -> error ", static_cast<int>(result));
  if (record.printing)
    WriteToStderr(Concat(Executes() ? "CPU device: " : "dry run: ", Printable(line), "\n"));
  if (record.keeping) record.calls.push_back(std::move(line));
}

// A function whose parameters have changed, and the first version of CUDA that has them as they are
// here. The older form is here too, under the plain name, or else is not to be had.
struct Change {
  std::string_view name;
  int version;
  bool has_older_form = false;
};
constexpr Change kChanges[] = {{"cuCtxCreate", 12050},
                               {"cuCtxGetDevice", 13000, true},
                               {"cuCtxSynchronize", 13000, true},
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
                               {"cuMemAdvise", 12020, true},
                               {"cuMemPrefetchAsync", 12020, true},
                               {"cuMemcpyBatchAsync", 13000},
                               {"cuStreamGetCaptureInfo", 12030},
                               {"cuStreamGetCtx", 12050, true},
                               {"cuStreamUpdateCaptureDependencies", 12030}};

// Only launches have per-thread twins.
void* FindFunction(std::string name, int version, bool per_thread) {
  if (const Change* change = std::ranges::find(kChanges, name, &Change::name);
      change != std::end(kChanges)) {
    if (version < change->version && !change->has_older_form) return nullptr;
    if (version >= change->version && change->has_older_form) name += "_v2";
  }
  static void* const self = [] {
    Dl_info info{};
    dladdr(reinterpret_cast<void*>(&TakeCalls), &info);
    // Under `mycudart run`, dlopen would give the shim.
    return dlmopen(LM_ID_BASE, info.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  }();
  for (const char* suffix : {per_thread ? "_ptsz" : "", "", "_v2", "_v3", "_v4"}) {
    if (void* function = dlsym(self, Concat(name, suffix).c_str())) return function;
  }
  return nullptr;
}

}  // namespace

Machine& State() {
  static auto* const machine = new Machine;
  return *machine;
}

CUresult Call(Needs needs, absl::FunctionRef<CUresult()> body, const char* name) try {
  std::string_view function = name;
  function = function.substr(0, function.find('_'));
  CUresult result = RunHook(function);
  Record& record = TheRecord();
  std::unique_lock lock(record.mutex);
  if (result == CUDA_SUCCESS) result = Check(needs);
  try {
    if (result == CUDA_SUCCESS) result = body();
  } catch (const std::bad_alloc&) {
    result = CUDA_ERROR_OUT_OF_MEMORY;
  }
  const std::vector<Work> deferred = std::exchange(record.deferred, {});
  if (IsWatched()) Write(record, function, result);
  lock.unlock();
  for (const Work& work : deferred) {
    const CUresult outcome = work();
    if (result == CUDA_SUCCESS) result = outcome;
  }
  return result;
} catch (const std::bad_alloc&) {
  return CUDA_ERROR_OUT_OF_MEMORY;
}

void Defer(Work work) { TheRecord().deferred.push_back(std::move(work)); }

void RunHostFunction(absl::FunctionRef<void()> function) {
  is_in_host_function = true;
  function();
  is_in_host_function = false;
}

CUresult Lacks(std::string_view what) {
  Log(LogLevel::kError,
      Concat(Executes() ? "the CPU device" : "the dry-run driver", " lacks ", what));
  return CUDA_ERROR_NOT_SUPPORTED;
}

bool Executes() {
  static const bool executes = IsCpuDeviceChosen();
  return executes;
}

bool IsWatched() { return TheRecord().printing || TheRecord().keeping; }

void Note(std::string_view detail) {
  if (IsWatched()) TheRecord().detail += Concat(" ", detail);
}

std::vector<std::string> TakeCalls() {
  const std::scoped_lock lock(TheRecord().mutex);
  TheRecord().keeping = true;
  return std::exchange(TheRecord().calls, {});
}

std::vector<Launch> TakeLaunches() {
  const std::scoped_lock lock(TheRecord().mutex);
  return std::exchange(State().launches, std::vector<Launch>()).value_or(std::vector<Launch>());
}

void SetHook(Hook hook) {
  const std::scoped_lock lock(TheRecord().mutex);
  TheRecord().hook = hook ? std::make_shared<const Hook>(std::move(hook)) : nullptr;
}

void SetLookUpHook(LookUpHook hook) { look_up_hook = hook; }

size_t LiveObjects() {
  const std::scoped_lock lock(TheRecord().mutex);
  return State().objects.size();
}

void MoveToContext(const void* handle, CUcontext context) {
  const std::scoped_lock lock(TheRecord().mutex);
  State().objects.at(handle)->context = context;
}

int PrimaryRetains(int device) {
  const std::scoped_lock lock(TheRecord().mutex);
  return State().gpus.at(device).primary.retains;
}

}  // namespace mycudart::standin

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* found) try {
  using namespace mycudart::standin;
  if (const CUresult result = RunHook("cuGetProcAddress")) return result;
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
