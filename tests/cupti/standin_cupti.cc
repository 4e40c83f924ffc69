// A libcupti for the dry-run driver, which makes up a record for each kernel, copy and memset. It
// is to be preloaded, and serves programs with one thread. STANDIN_CUPTI makes it misbehave:
//
//   taken     another tool has subscribed
//   failing   it refuses to record
//   lending   it keeps each buffer until it is forced, as behind a kernel that hangs
//   fickle    likewise, and it then changes the buffer's first record
//   dropping  it has had no room for three records
#include <cupti.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "cpu/driver/control.h"

namespace {

constexpr uint64_t kDuration = 250;
constexpr size_t kRecordBytes = 256;
constexpr uint32_t kGraphStream = 99;

struct Function {
  CUpti_CallbackId id;
  const char* name;
};
constexpr Function kFunctions[] = {
    {CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, "cuCtxSynchronize"},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, "cuGraphLaunch"},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, "cuLaunchKernelEx"},
    {CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoHAsync_v2, "cuMemcpyDtoHAsync_v2"},
    {CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2, "cuMemcpyHtoD_v2"},
    {CUPTI_DRIVER_TRACE_CBID_cuMemsetD8Async, "cuMemsetD8Async"}};

bool Is(std::string_view mode) { return mode == (std::getenv("STANDIN_CUPTI") ?: ""); }

struct State {
  std::recursive_mutex mutex;
  CUpti_CallbackFunc callback = nullptr;
  std::set<CUpti_CallbackId> enabled;
  CUpti_TimestampCallbackFunc now = nullptr;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  uint8_t* buffer = nullptr;
  size_t size = 0;
  size_t used = 0;
  size_t dropped = Is("dropping") ? 3 : 0;
  std::map<CUstream, uint32_t> streams;
  std::set<std::string> names;

  // The latest call, whose work gets its records when the next one comes, or at a flush.
  std::string call;
  uint32_t correlation = 0;
  uint64_t call_time = 0;
  CUstream stream = nullptr;  // The latest that was asked about.
};

State& TheState() {
  static auto* const state = new State;
  return *state;
}

uint32_t IdOf(CUstream stream) {
  auto& streams = TheState().streams;
  return streams.try_emplace(stream, 7 + streams.size()).first->second;
}

void HandBack(State& s) {
  if (s.buffer == nullptr) return;
  if (Is("fickle")) ++reinterpret_cast<CUpti_ActivityJit2*>(s.buffer)->end;
  s.complete(nullptr, 0, std::exchange(s.buffer, nullptr), s.size, std::exchange(s.used, 0));
}

template <typename Record>
Record& Add(State& s, CUpti_ActivityKind kind) {
  static_assert(sizeof(Record) <= kRecordBytes);
  if (s.used + kRecordBytes > s.size) HandBack(s);
  if (size_t most = 0; s.buffer == nullptr) s.request(&s.buffer, &s.size, &most);
  auto& record = *new (s.buffer + std::exchange(s.used, s.used + kRecordBytes)) Record{};
  record.kind = kind;
  record.start = s.call_time;
  record.end = s.call_time + kDuration;
  if constexpr (requires { record.streamId; }) {
    record.correlationId = s.correlation;
    record.streamId = IdOf(s.stream);
  }
  return record;
}

void AddCopy(State& s, uint64_t bytes, CUpti_ActivityMemoryKind from, CUpti_ActivityMemoryKind to) {
  auto& copy = Add<CUpti_ActivityMemcpy6>(s, CUPTI_ACTIVITY_KIND_MEMCPY);
  copy.bytes = bytes;
  copy.srcKind = from;
  copy.dstKind = to;
}

void AddKernels(State& s) {
  for (const mycudart::standin::Launch& launch : mycudart::standin::TakeLaunches()) {
    auto& kernel = Add<CUpti_ActivityKernel9>(s, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    kernel.name = s.names.insert(launch.kernel).first->c_str();
    kernel.streamId = launch.in_graph ? kGraphStream : IdOf(launch.stream);
    kernel.graphId = launch.in_graph ? 1 : 0;
  }
}

void AddOtherWork(State& s) {
  const std::string call = std::exchange(s.call, "");
  if (call == "cuMemcpyHtoD")
    AddCopy(s, 1024, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
  if (call == "cuMemcpyDtoHAsync")
    AddCopy(s, 2048, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
  if (call == "cuMemsetD8Async")
    Add<CUpti_ActivityMemset4>(s, CUPTI_ACTIVITY_KIND_MEMSET).bytes = 4096;
  if (call.starts_with("cuModuleLoadData")) {
    Add<CUpti_ActivityJit2>(s, CUPTI_ACTIVITY_KIND_JIT).jitOperationType =
        CUPTI_ACTIVITY_JIT_OPERATION_COMPILE;
  }
}

// NVIDIA's driver does this.
void Inject() {
  if (const char* path = std::getenv("CUDA_INJECTION64_PATH"))
    reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
}

CUresult BeforeCall(std::string_view name) {
  if (name == "cuInit") Inject();
  State& s = TheState();
  const std::scoped_lock lock(s.mutex);
  const auto is_it = [=](const Function& function) {
    return std::string_view(function.name).substr(0, std::strcspn(function.name, "_")) == name;
  };
  const Function* function = std::ranges::find_if(kFunctions, is_it);
  const bool is_listed = function != std::end(kFunctions);
  if (s.request == nullptr || !(is_listed || name.starts_with("cuModuleLoadData")))
    return CUDA_SUCCESS;
  AddKernels(s);
  AddOtherWork(s);
  s.call = name;
  s.call_time = s.now();
  CUpti_CallbackData data{};
  data.correlationId = ++s.correlation;
  if (!is_listed || !s.enabled.contains(function->id)) return CUDA_SUCCESS;
  for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    data.callbackSite = site;
    s.callback(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, function->id, &data);
  }
  return CUDA_SUCCESS;
}

[[gnu::constructor]] void WatchDriver() {
  mycudart::standin::TakeLaunches();
  mycudart::standin::SetHook(BeforeCall);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                           void* /*data*/) {
  if (Is("taken")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  TheState().callback = callback;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&TheState());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  TheState().request = nullptr;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** text) {
  *text = "CUPTI_ERROR_NOT_INITIALIZED";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, uint32_t id, const char** name) {
  const Function* function = std::ranges::find(kFunctions, id, &Function::id);
  if (function == std::end(kFunctions)) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = function->name;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t /*enable*/, CUpti_SubscriberHandle /*subscriber*/,
                                CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id) {
  TheState().enabled.insert(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext /*context*/, CUstream stream, uint8_t /*per_thread*/,
                               uint32_t* id) {
  const std::scoped_lock lock(TheState().mutex);
  *id = IdOf(TheState().stream = stream);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc now) {
  TheState().now = now;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  TheState().request = request;
  TheState().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind /*kind*/) {
  return Is("failing") ? CUPTI_ERROR_NOT_INITIALIZED : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(
    CUpti_ActivityUnifiedMemoryCounterConfig* /*counters*/, uint32_t /*count*/) {
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  State& s = TheState();
  const std::scoped_lock lock(s.mutex);
  const bool is_forced = (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0;
  AddKernels(s);
  if (is_forced) AddOtherWork(s);
  if (is_forced || !(Is("lending") || Is("fickle"))) HandBack(s);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t size, CUpti_Activity** record) {
  uint8_t* next = *record != nullptr ? reinterpret_cast<uint8_t*>(*record) + kRecordBytes : buffer;
  if (next + kRecordBytes > buffer + size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/,
                                              size_t* count) {
  *count = std::exchange(TheState().dropped, 0);
  return CUPTI_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
