// The driver functions for streams.
#include "cpu/driver/capture.h"

using namespace mycudart::standin;

namespace {

constexpr int kGreatestPriority = -5;

CUresult CreateStream(CUstream* stream, unsigned flags, int priority) {
  if (stream == nullptr || flags > CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
  auto* made = Create<Stream>(CurrentContext());
  made->flags = flags;
  made->attributes[CU_LAUNCH_ATTRIBUTE_PRIORITY].priority =
      std::clamp(priority, kGreatestPriority, 0);
  return Answer(stream, made);
}

}  // namespace

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return Call(Needs::kContext, [=] {
    Answer(least, 0);
    Answer(greatest, kGreatestPriority);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return Call(Needs::kContext, [=] { return CreateStream(stream, flags, 0); });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return Call(Needs::kContext, [=] { return CreateStream(stream, flags, priority); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return Call(Needs::kInit, [=] { return Destroy<Stream>(stream); });
}

CUresult cuStreamGetFlags(CUstream handle, unsigned* flags) {
  return CallOnStream(handle, [=](Stream& stream) { return Answer(flags, stream.flags); });
}

CUresult cuStreamGetPriority(CUstream handle, int* priority) {
  return CallOnStream(handle, [=](Stream& stream) {
    return Answer(priority, stream.attributes[CU_LAUNCH_ATTRIBUTE_PRIORITY].priority);
  });
}

CUresult cuStreamGetId(CUstream handle, unsigned long long* id) {
  return CallOnStream(handle, [=](Stream& stream) { return Answer(id, stream.id); });
}

CUresult cuStreamGetDevice(CUstream handle, CUdevice* device) {
  return CallOnStream(handle,
                      [=](Stream& stream) { return Answer(device, stream.context->device); });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return CallOnStream(handle, [=](Stream& stream) { return Answer(context, stream.context); });
}

CUresult cuStreamGetCtx_v2(CUstream handle, CUcontext* context, CUgreenCtx* green) {
  return CallOnStream(handle, [=](Stream& stream) {
    Answer(green, nullptr);
    return Answer(context, stream.context);
  });
}

CUresult cuStreamGetGreenCtx(CUstream handle, CUgreenCtx* green) {
  return CallOnStream(handle, [=](Stream&) { return Answer(green, nullptr); });
}

CUresult cuStreamGetAttribute(CUstream handle, CUstreamAttrID name, CUstreamAttrValue* value) {
  return CallOnStream(handle,
                      [=](Stream& stream) { return Answer(value, stream.attributes[name]); });
}

CUresult cuStreamSetAttribute(CUstream handle, CUstreamAttrID name,
                              const CUstreamAttrValue* value) {
  return CallOnStream(handle, [=](Stream& stream) {
    return value != nullptr ? Answer(&stream.attributes[name], *value) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuStreamCopyAttributes(CUstream to, CUstream from) {
  std::map<CUstreamAttrID, CUstreamAttrValue> copy;
  RETURN_IF_FAILED(
      CallOnStream(from, [&](Stream& stream) { return Answer(&copy, stream.attributes); }));
  return CallOnStream(to, [&](Stream& stream) { return Answer(&stream.attributes, copy); });
}

CUresult cuStreamQuery(CUstream handle) {
  return CallOnStream(handle, [](Stream& stream) {
    RETURN_IF_FAILED(RefuseIfCapturing(stream));
    const std::vector<Marker> pending = PendingBefore(stream);
    if (!std::ranges::all_of(pending, &Completion::IsReached)) return CUDA_ERROR_NOT_READY;
    Await(pending, stream.context);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return CallOnStream(handle, [](Stream& stream) {
    RETURN_IF_FAILED(RefuseIfCapturing(stream));
    Await(PendingBefore(stream), stream.context);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void* data,
                             unsigned flags) {
  return CallOnStream(handle, [=](Stream& stream) {
    if (callback == nullptr || flags != 0) return CUDA_ERROR_INVALID_VALUE;
    RETURN_IF_FAILED(RefuseIfCapturing(stream));
    Task task;
    task.runs_after_fault = true;
    task.work = [=, activity = stream.context->activity] {
      activity->console.Flush();
      RunHostFunction([&] { callback(handle, activity->fault, data); });
      return CUDA_SUCCESS;
    };
    SubmitTask(stream, std::move(task), Caller::kGoesOn);
    return CUDA_SUCCESS;
  });
}
