// Primary and user contexts, and each thread's stack of them.
#include <array>
#include <vector>

#include "cpu/checks/allocations.h"
#include "cpu/driver/capture.h"
#include "cpu/driver/memory.h"

using namespace mycudart::standin;

namespace {

constinit thread_local std::array<CUcontext, 32> stack{};
constinit thread_local size_t depth = 0;

CUcontext Primary(CUdevice device) { return &State().gpus[device].primary; }

void Activate(CUcontext context) {
  if (context->active) return;
  context->activity = std::make_shared<Activity>();
  context->id = ++State().last_id;
  context->reachable_devices = uint64_t{1} << context->device;
  context->cache_config = CU_FUNC_CACHE_PREFER_NONE;
  context->limits = {{CU_LIMIT_STACK_SIZE, 1024},
                     {CU_LIMIT_PRINTF_FIFO_SIZE, 1 << 20},
                     {CU_LIMIT_MALLOC_HEAP_SIZE, context->activity->heap.limit},
                     {CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT, 2048},
                     {CU_LIMIT_MAX_L2_FETCH_GRANULARITY, 64},
                     {CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0}};
  context->active = true;
}

void Deactivate(CUcontext context) {
  std::vector<const void*> handles;
  for (const auto& [handle, object] : State().objects) {
    if (object->context == context) handles.push_back(handle);
  }
  if (context->active && context->activity->fault != CUDA_SUCCESS)
    State().gpus[context->device].is_lost = true;
  ForgetDefaultStreams(context);
  for (const void* handle : handles) Destroy<Object>(handle);
  for (Gpu& gpu : State().gpus) {
    if (context->primary) gpu.primary.reachable_devices &= ~(uint64_t{1} << context->device);
  }
  context->active = false;
  context->flags = 0;
}

// The program itself has asked for its memory to go, which it has not at a runtime's exit.
void EndOnRequest(CUcontext context) {
  for (const Allocation* allocation : All<Allocation>()) {
    if (allocation->context == context) mycudart::cpu::checks::ExcuseLeak(allocation->region);
  }
  Deactivate(context);
}

// The context's work has to end before what it uses goes. `end` then runs under the lock again.
CUresult CallToEnd(absl::FunctionRef<CUcontext()> ending, absl::FunctionRef<CUresult()> end,
                   const char* name = __builtin_FUNCTION()) {
  if (Executes()) {
    Call(
        Needs::kInit,
        [=] {
          if (CUcontext context = ending(); context != nullptr && context->active)
            AwaitContext(context);
          return CUDA_SUCCESS;
        },
        name);
  }
  return Call(Needs::kInit, end, name);
}

CUresult Synchronize(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (!context->active) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  RETURN_IF_FAILED(RefuseIfCapturingIn(context));
  AwaitContext(context);
  return CUDA_SUCCESS;
}

CUresult Push(CUcontext context) {
  if (context == nullptr || depth == stack.size()) return CUDA_ERROR_INVALID_VALUE;
  stack[depth++] = context;
  return CUDA_SUCCESS;
}

}  // namespace

CUcontext mycudart::standin::CurrentContext() { return depth != 0 ? stack[depth - 1] : nullptr; }

CUresult cuProfilerStart() { return CUDA_SUCCESS; }

CUresult cuProfilerStop() { return CUDA_SUCCESS; }

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return CallOnDevice(device, [=](Gpu& gpu) {
    if (gpu.is_lost) return CUDA_ERROR_DEVICE_UNAVAILABLE;
    Activate(&gpu.primary);
    ++gpu.primary.retains;
    return Answer(context, &gpu.primary);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  const auto ending = [=] {
    return IsDevice(device) && Primary(device)->retains == 1 ? Primary(device) : nullptr;
  };
  return CallToEnd(ending, [=] {
    if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
    if (Primary(device)->retains == 0) return CUDA_ERROR_INVALID_CONTEXT;
    if (--Primary(device)->retains == 0) Deactivate(Primary(device));
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return CallToEnd([=] { return IsDevice(device) ? Primary(device) : nullptr; },
                   [=] {
                     if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
                     EndOnRequest(Primary(device));
                     return CUDA_SUCCESS;
                   });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return CallOnDevice(device, [=](Gpu& gpu) {
    *flags = gpu.primary.flags;
    return Answer(active, gpu.primary.active);
  });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return CallOnDevice(device, [=](Gpu& gpu) { return Answer(&gpu.primary.flags, flags); });
}

CUresult cuCtxCreate_v4(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned flags,
                        CUdevice device) {
  return CallOnDevice(device, [=](Gpu& gpu) {
    if (gpu.is_lost) return CUDA_ERROR_DEVICE_UNAVAILABLE;
    *context = &State().user_contexts.emplace_back(CUctx_st{.device = device, .flags = flags});
    Activate(*context);
    return Push(*context);
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return CallToEnd([=] { return context; },
                   [=] {
                     if (context == nullptr || context->primary) return CUDA_ERROR_INVALID_CONTEXT;
                     EndOnRequest(context);
                     if (CurrentContext() == context) --depth;
                     return CUDA_SUCCESS;
                   });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return Call(Needs::kInit, [=] { return Answer(context, CurrentContext()); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return Call(Needs::kInit, [=] {
    if (depth != 0) --depth;
    return context != nullptr ? Push(context) : CUDA_SUCCESS;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return Call(Needs::kInit, [=] { return Push(context); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return Call(Needs::kInit, [=] {
    if (depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
    Answer(context, stack[--depth]);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return Call(Needs::kInit, [=] {
    return depth != 0 ? Answer(device, CurrentContext()->device) : CUDA_ERROR_INVALID_CONTEXT;
  });
}

CUresult cuCtxGetFlags(unsigned* flags) {
  return Call(Needs::kContext, [=] { return Answer(flags, CurrentContext()->flags); });
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return Call(Needs::kInit, [=] {
    const CUctx_st* meant = context != nullptr ? context : CurrentContext();
    if (meant == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    return meant->active ? Answer(id, meant->id) : CUDA_ERROR_CONTEXT_IS_DESTROYED;
  });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return Call(Needs::kContext, [=] { return Answer(&CurrentContext()->flags, flags); });
}

extern "C" CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return context != nullptr ? Answer(device, context->device) : cuCtxGetDevice(device);
}

CUresult cuCtxGetApiVersion(CUcontext /*context*/, unsigned* version) {
  return Call(Needs::kInit, [=] { return Answer(version, 3020); });
}

CUresult cuCtxSynchronize() {
  return Call(Needs::kInit, [] { return Synchronize(CurrentContext()); });
}

extern "C" CUresult cuCtxSynchronize_v2(CUcontext context) {
  return Call(Needs::kInit, [=] { return Synchronize(context ?: CurrentContext()); });
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return Call(Needs::kContext, [=] {
    const auto& limits = CurrentContext()->limits;
    if (limits.contains(limit)) return Answer(value, limits.at(limit));
    return limit < CU_LIMIT_MAX ? CUDA_ERROR_UNSUPPORTED_LIMIT : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return Call(Needs::kContext, [=] {
    CUctx_st& context = *CurrentContext();
    if (!context.limits.contains(limit))
      return limit < CU_LIMIT_MAX ? CUDA_ERROR_UNSUPPORTED_LIMIT : CUDA_ERROR_INVALID_VALUE;
    if (limit == CU_LIMIT_MALLOC_HEAP_SIZE) context.activity->heap.limit = value;
    return Answer(&context.limits[limit], value);
  });
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* config) {
  return Call(Needs::kContext, [=] { return Answer(config, CurrentContext()->cache_config); });
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config) {
  return Call(Needs::kContext, [=] {
    if (config > CU_FUNC_CACHE_PREFER_EQUAL) return CUDA_ERROR_INVALID_VALUE;
    return Answer(&CurrentContext()->cache_config, config);
  });
}

CUresult cuCtxGetSharedMemConfig(CUsharedconfig* config) {
  return Call(Needs::kContext,
              [=] { return Answer(config, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE); });
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig config) {
  return Call(Needs::kContext, [=] {
    return config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE ? CUDA_SUCCESS
                                                               : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuCtxResetPersistingL2Cache() {
  return Call(Needs::kContext, [] { return CUDA_SUCCESS; });
}
