// What CUPTI reports of driver calls, turned into records.
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "driver/mirror.h"
#include "recorder/activity.h"
#include "recorder/calls.h"
#include "recorder/cupti.h"
#include "recorder/cupti_library.h"
#include "recorder/layouts.h"
#include "trace/cupti_search.h"

namespace mycudart::recorder {
namespace {

using trace::Now;

// What happened inside the driver call that this thread is in.
struct InCall {
  uint64_t start = 0;
  CUcontext context = nullptr;
  uint32_t context_id = 0;
  uint32_t correlation = 0;      // Only if the GPU's work is timed.
  bool made_graph_node = false;  // So the stream was capturing.
  uint32_t loaded_module = 0;
};
constinit thread_local InCall in_call;

constinit std::atomic<bool> timing_gpu{false};

constinit std::atomic<uint64_t> destroyed_streams{0};

// Under the shim, the layers report every call, and only need its correlation id.
constinit std::atomic<bool> reports_calls{false};

// A child that is forked after cuInit has no GPU, and may have the callbacks' locks in any state.
constinit std::atomic<bool> is_forked_child{false};

Layouts& TheLayouts() {
  static auto* const layouts = new Layouts;
  return *layouts;
}

// A driver call that has returned.
class Call {
 public:
  explicit Call(const CUpti_CallbackData& data) : data_(data) {}

  template <typename Parameters>
  const Parameters& Get() const {
    return *static_cast<const Parameters*>(data_.functionParams);
  }
  CUresult result() const { return *static_cast<const CUresult*>(data_.functionReturnValue); }

  void Launch(CUfunction function, CUlaunchConfig config, void** arguments, void** extra) const {
    config.hStream = MeantStream(config.hStream);
    if (this_thread.in_launch) return;
    trace::LaunchReport report = Report(config);
    report.kernel = TheLayouts().Find(function, data_.symbolName ?: "(unknown kernel)");
    report.arguments = arguments;
    report.extra = extra;
    // Not the call's start, which lies before the kernel's definition.
    const uint64_t end = Now();
    RecordLaunch(end, end - in_call.start, report, result(), trace::Launch::kTimedAtEnd);
  }

  void Launch(const auto& p, void** extra, unsigned cooperative = 0) const {
    CUlaunchAttribute attribute{
        .id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .pad = {}, .value = {.cooperative = 1}};
    Launch(p.f,
           {p.gridDimX, p.gridDimY, p.gridDimZ, p.blockDimX, p.blockDimY, p.blockDimZ,
            p.sharedMemBytes, p.hStream, &attribute, cooperative},
           p.kernelParams, extra);
  }

  void GraphLaunch(CUgraphExec graph, CUstream stream) const {
    CUlaunchConfig config{};
    config.hStream = MeantStream(stream);
    if (this_thread.in_launch) return;
    trace::LaunchReport report = Report(config);
    report.graph = graph;
    RecordLaunch(in_call.start, Now() - in_call.start, report, result());
  }

  // Memory from a pool, or that is mapped by hand, outlasts the context.
  template <typename T>
  void Allocated(const T* address, size_t size, bool in_context) const {
    if (result() != CUDA_SUCCESS || size == 0) return;
    RecordAllocation({std::bit_cast<uint64_t>(*address), size,
                      in_context ? Address(data_.context) : 0,
                      std::is_pointer_v<T> ? trace::Allocation::kOnHost : 0});
  }

  void Freed(uint64_t address) const {
    if (result() == CUDA_SUCCESS && address != 0)
      Recorder::Get()->Write(in_call.start, trace::Free{address});
  }

 private:
  CUstream MeantStream(CUstream stream) const {
    const bool is_per_thread = std::string_view(data_.functionName).ends_with("_ptsz");
    return stream == nullptr && is_per_thread ? CU_STREAM_PER_THREAD : stream;
  }

  trace::LaunchReport Report(const CUlaunchConfig& config) const {
    static const auto get_device = CUPTI_FUNCTION(cuptiGetDeviceId);
    uint32_t device = 0;
    const bool known = get_device(data_.context, &device) == CUPTI_SUCCESS;
    return {.config = config,
            .device = known ? static_cast<int>(device) : -1,
            .captured = in_call.made_graph_node,
            .via_driver = true};
  }

  const CUpti_CallbackData& data_;
};

struct Handler {
  CUpti_CallbackId id;
  void (*handle)(const Call& call);
};

// `p` is the call's parameters. A per-thread twin has the same ones.
#define ON(name, ...)                                      \
  Handler {                                                \
    CUPTI_DRIVER_TRACE_CBID_##name, [](const Call& call) { \
      const auto& p = call.Get<name##_params>();           \
      __VA_ARGS__;                                         \
    }                                                      \
  }
#define ON_TWINS(name, ...) ON(name, __VA_ARGS__), ON(name##_ptsz, __VA_ARGS__)

void NameModule(const Call& call, const CUmodule* module) {
  if (call.result() == CUDA_SUCCESS) TheLayouts().NameModule(*module, in_call.loaded_module);
}

constexpr Handler kHandlers[] = {
    ON_TWINS(cuLaunchKernel, call.Launch(p, p.extra)),
    ON_TWINS(cuLaunchCooperativeKernel, call.Launch(p, nullptr, /*cooperative=*/1)),
    ON_TWINS(cuLaunchKernelEx,
             if (p.config != nullptr) call.Launch(p.f, *p.config, p.kernelParams, p.extra)),
    ON(cuGraphLaunch, call.GraphLaunch(p.hGraph, p.hStream)),
    ON(cuGraphLaunch_ptsz, call.GraphLaunch(p.hGraphExec, p.hStream)),
    ON(cuMemAlloc_v2, call.Allocated(p.dptr, p.bytesize, true)),
    ON(cuMemAllocManaged, call.Allocated(p.dptr, p.bytesize, true)),
    ON(cuMemAllocPitch_v2,
       if (call.result() == CUDA_SUCCESS) call.Allocated(p.dptr, *p.pPitch* p.Height, true)),
    ON(cuMemAllocHost_v2, call.Allocated(p.pp, p.bytesize, true)),
    ON(cuMemHostAlloc, call.Allocated(p.pp, p.bytesize, true)),
    ON_TWINS(cuMemAllocAsync, call.Allocated(p.dptr, p.bytesize, false)),
    ON_TWINS(cuMemAllocFromPoolAsync, call.Allocated(p.dptr, p.bytesize, false)),
    ON(cuMemFree_v2, call.Freed(p.dptr)),
    ON(cuMemFreeHost, call.Freed(Address(p.p))),
    ON_TWINS(cuMemFreeAsync, call.Freed(p.dptr)),
    {CUPTI_DRIVER_TRACE_CBID_cuProfilerStart,
     [](const Call&) { Recorder::Get()->SetProfiling(true); }},
    {CUPTI_DRIVER_TRACE_CBID_cuProfilerStop,
     [](const Call&) { Recorder::Get()->SetProfiling(false); }},
    ON(cuModuleLoad, NameModule(call, p.module)),
    ON(cuModuleLoadData, NameModule(call, p.module)),
    ON(cuModuleLoadDataEx, NameModule(call, p.module)),
    ON(cuModuleLoadFatBinary, NameModule(call, p.module)),
    ON(cuModuleGetFunction,
       if (call.result() == CUDA_SUCCESS) TheLayouts().NameFunction(*p.hfunc, p.hmod)),
};

void OnDriverCall(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  // Only the GPU's times have any use for a launch that the layers report.
  if (this_thread.in_launch && !timing_gpu) return;
  if (data.callbackSite == CUPTI_API_ENTER) {
    in_call = {Now(), data.context, data.contextUid, timing_gpu ? data.correlationId : 0};
    if (!timing_gpu) return;
    for (uint32_t last = last_correlation;
         last < data.correlationId &&
         !last_correlation.compare_exchange_weak(last, data.correlationId);) {
    }
    Recorder::Get()->NoteSubmitted(in_call.start, data.correlationId);
    return;
  }
  if (!reports_calls) return;
  const Handler* handler = std::ranges::find(kHandlers, id, &Handler::id);
  if (handler != std::end(kHandlers)) handler->handle(Call(data));
}

constexpr CUpti_CallbackId kResourceEvents[] = {
    CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING};

void OnResource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  const auto* module = static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    in_call.loaded_module = module->moduleId;
    TheLayouts().AddModule(module->moduleId, {module->pCubin, module->cubinSize});
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    TheLayouts().RemoveModule(module->moduleId);
  } else if (id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING) {
    ++destroyed_streams;
  } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
    in_call.made_graph_node = true;
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    Recorder::Get()->Write(Now(), trace::ContextEnd{Address(data.context)});
  }
}

void OnCallback(void* /*user_data*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                const void* data) {
  if (is_forked_child) return;
  Guarded([=] {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
      OnDriverCall(id, *static_cast<const CUpti_CallbackData*>(data));
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
      OnResource(id, *static_cast<const CUpti_ResourceData*>(data));
  });
}

bool GivesGpuWork(CUpti_CallbackId id) {
  const char* name = nullptr;
  CUPTI_FUNCTION(cuptiGetCallbackName)(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
  return name != nullptr &&
         HasAny(name, {"cuLaunchKernel", "cuLaunchCoop", "cuGraphLaunch", "cuMemcpy", "cuMemset"});
}

}  // namespace

uint32_t TakeCorrelation(std::optional<CUstream> stream) {
  // As a rule it is the thread's last stream again, unless a new one may have got its handle.
  static constinit thread_local std::tuple<uint32_t, CUstream, uint64_t> noted;
  if (in_call.correlation != 0 && stream) {
    const std::tuple now(in_call.context_id, *stream,
                         destroyed_streams.load(std::memory_order_relaxed) + 1);
    if (std::exchange(noted, now) != now) NoteStream(in_call.context, *stream);
  }
  return std::exchange(in_call.correlation, 0);
}

void* FindInCupti(const char* name) {
  static void* const library =
      trace::OpenCupti(std::filesystem::path(RecorderPath()).parent_path(), MYCUDART_CUPTI_PATH);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

std::string Subscribe() {
  const auto subscribe = CUPTI_FUNCTION(cuptiSubscribe);
  if (subscribe == nullptr) return "libcupti.so was not found; add its folder to LD_LIBRARY_PATH";
  pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
  CUpti_SubscriberHandle subscriber = nullptr;
  CUptiResult result = subscribe(&subscriber, OnCallback, nullptr);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    return "a profiler or debugger has it";
  const auto enable = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (result == CUPTI_SUCCESS)
      result = CUPTI_FUNCTION(cuptiEnableCallback)(1, subscriber, domain, id);
  };
  reports_calls = !HasShim();
  if (reports_calls) {
    for (const Handler& handler : kHandlers) enable(CUPTI_CB_DOMAIN_DRIVER_API, handler.id);
    for (const CUpti_CallbackId id : kResourceEvents) enable(CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  timing_gpu = Recorder::Get()->settings().IsProfile();
  if (timing_gpu) enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING);
  for (CUpti_CallbackId id = 1; timing_gpu && id < CUPTI_DRIVER_TRACE_CBID_SIZE; ++id) {
    // It refuses those that it has retired.
    if (subscriber != nullptr && GivesGpuWork(id))
      CUPTI_FUNCTION(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  if (result == CUPTI_SUCCESS && timing_gpu) result = StartGpuTiming();
  if (result == CUPTI_SUCCESS) return {};
  if (subscriber != nullptr) CUPTI_FUNCTION(cuptiUnsubscribe)(subscriber);
  const char* name = "an unknown error";
  CUPTI_FUNCTION(cuptiGetResultString)(result, &name);
  return Concat("it gives ", name);
}

}  // namespace mycudart::recorder
