#include "cpu/driver/machine.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <utility>

#include "base/guarded.h"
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

constinit bool is_forked_child = false;
constinit thread_local bool is_in_host_function = false;

Record& TheRecord() {
  static auto* const record = new Record;
  return *record;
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

}  // namespace

Machine& State() {
  static auto* const machine = new Machine;
  return *machine;
}

CUresult RunHook(std::string_view function) {
  std::unique_lock lock(TheRecord().mutex);
  const auto hook = TheRecord().hook;
  lock.unlock();
  return hook ? (*hook)(function) : CUDA_SUCCESS;
}

CUresult Call(Needs needs, absl::FunctionRef<CUresult()> body, const char* name) try {
  if (is_forked_child) return CUDA_ERROR_NOT_INITIALIZED;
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

void RefuseForkedChildren() {
  pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
}

void Defer(Work work) { TheRecord().deferred.push_back(std::move(work)); }

void RunHostFunction(absl::FunctionRef<void()> function) {
  cpu::checks::NoteSeen(cpu::checks::RunningJob::Get().get());  // It may tell other threads.
  is_in_host_function = true;
  function();
  is_in_host_function = false;
}

void SayOnce(const std::string& message) {
  static Mutex mutex;
  static auto& said = *new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  if (said.insert(message).second) Log(LogLevel::kError, message);
}

CUresult Lacks(std::string_view what) noexcept {
  Guarded([=] {
    SayOnce(Concat(Executes() ? "the CPU device" : "the dry-run driver", " lacks ", what));
  });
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
