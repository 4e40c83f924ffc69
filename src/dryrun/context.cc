// Primary and user contexts, and each thread's stack of them.
#include <cudaProfiler.h>

#include <array>
#include <vector>

#include "dryrun/machine.h"

using namespace mycudart::dryrun;

namespace {

constinit thread_local std::array<CUcontext, 32> stack{};
constinit thread_local size_t depth = 0;

void Activate(CUcontext context) {
  if (!context->active) context->id = ++State().last_id;
  context->active = true;
}

void Deactivate(CUcontext context) {
  std::vector<const void*> handles;
  for (const auto& [handle, object] : State().objects) {
    if (object->context == context) handles.push_back(handle);
  }
  for (const void* handle : handles) Destroy<Object>(handle);
  context->active = false;
  context->flags = 0;
}

CUresult Push(CUcontext context) {
  if (context == nullptr || depth == stack.size()) return CUDA_ERROR_INVALID_VALUE;
  stack[depth++] = context;
  return CUDA_SUCCESS;
}

}  // namespace

CUcontext mycudart::dryrun::CurrentContext() { return depth != 0 ? stack[depth - 1] : nullptr; }

CUresult cuProfilerStart() { return CUDA_SUCCESS; }

CUresult cuProfilerStop() { return CUDA_SUCCESS; }

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return CallOnDevice(device, [=](Gpu& gpu) {
    Activate(&gpu.primary);
    ++gpu.primary.retains;
    return Answer(context, &gpu.primary);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return CallOnDevice(device, [](Gpu& gpu) {
    if (gpu.primary.retains == 0) return CUDA_ERROR_INVALID_CONTEXT;
    if (--gpu.primary.retains == 0) Deactivate(&gpu.primary);
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return CallOnDevice(device, [](Gpu& gpu) {
    Deactivate(&gpu.primary);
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

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned flags,
                     CUdevice device) {
  return CallOnDevice(device, [=](Gpu&) {
    *context = &State().user_contexts.emplace_back(CUctx_st{.device = device, .flags = flags});
    Activate(*context);
    return Push(*context);
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return Call(Needs::kInit, [=] {
    if (context == nullptr || context->primary) return CUDA_ERROR_INVALID_CONTEXT;
    Deactivate(context);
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

// CUDA 12's header lacks it.
extern "C" CUresult cuCtxSynchronize_v2(CUcontext context) {
  return Call(context != nullptr ? Needs::kInit : Needs::kContext, [] { return CUDA_SUCCESS; });
}

CUresult cuCtxSetLimit(CUlimit /*limit*/, size_t /*value*/) {
  return Call(Needs::kContext, [] { return CUDA_SUCCESS; });
}

CUresult cuCtxSynchronize() {
  return Call(Needs::kContext, [] { return CUDA_SUCCESS; });
}
