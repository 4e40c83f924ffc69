// Streams and events. Work is done, or left undone, by the time its call returns.
#include <chrono>
#include <optional>

#include "driver/mirror.h"
#include "dryrun/machine.h"
#include "dryrun/memory.h"

using namespace mycudart::dryrun;

namespace {

struct Stream : Object {
  ~Stream() override { State().captures.erase(reinterpret_cast<CUstream>(this)); }
  unsigned flags = 0;
  std::map<CUstreamAttrID, CUstreamAttrValue> attributes;
};

struct Event : Object {
  std::optional<std::chrono::steady_clock::time_point> recorded;
};

CUresult NothingToDo(CUcontext /*context*/) { return CUDA_SUCCESS; }

CUresult CheckEvent(CUevent event) {
  return Find<Event>(event) != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

}  // namespace

CUresult mycudart::dryrun::CallOnStream(CUstream stream,
                                        absl::FunctionRef<CUresult(CUcontext)> body,
                                        const char* name) {
  return Call(
      Needs::kContext,
      [=] {
        if (stream == CU_STREAM_PER_THREAD) Note("[per-thread stream]");
        if (stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
          return body(CurrentContext());
        }
        const auto* found = Find<Stream>(stream);
        return found != nullptr ? body(found->context) : CUDA_ERROR_INVALID_HANDLE;
      },
      name);
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return Call(Needs::kContext, [=] {
    auto* made = Create<Stream>(CurrentContext());
    made->flags = flags;
    return Answer(stream, made);
  });
}

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return CallOnStream(stream, [=](CUcontext) {
    const auto* found = Find<Stream>(stream);
    return Answer(flags, found != nullptr ? found->flags : 0);
  });
}

CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID name, CUstreamAttrValue* value) {
  return CallOnStream(stream, [=](CUcontext) {
    auto* found = Find<Stream>(stream);
    return Answer(value, found != nullptr ? found->attributes[name] : CUstreamAttrValue{});
  });
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID name,
                              const CUstreamAttrValue* value) {
  return CallOn<Stream>(stream,
                        [=](Stream& found) { return Answer(&found.attributes[name], *value); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return Call(Needs::kInit, [=] { return Destroy<Stream>(stream); });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return CallOnStream(stream, [=](CUcontext owner) { return Answer(context, owner); });
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* context, CUgreenCtx* green) {
  return CallOnStream(stream, [=](CUcontext owner) {
    Answer(green, nullptr);
    return Answer(context, owner);
  });
}

CUresult cuStreamQuery(CUstream stream) { return CallOnStream(stream, NothingToDo); }

CUresult cuStreamSynchronize(CUstream stream) { return CallOnStream(stream, NothingToDo); }

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned /*flags*/) {
  return CallOnStream(stream, [=](CUcontext) {
    return IsAllocated(mycudart::Pointer(address), sizeof value)
               ? Answer(reinterpret_cast<cuuint32_t*>(address), value)
               : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return CallOnStream(stream, [=](CUcontext) { return CheckEvent(event); });
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data,
                             unsigned /*flags*/) {
  const CUresult result = CallOnStream(stream, NothingToDo);
  if (result == CUDA_SUCCESS) callback(stream, CUDA_SUCCESS, data);
  return result;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  const CUresult result = CallOnStream(stream, NothingToDo);
  if (result == CUDA_SUCCESS) function(data);
  return result;
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return Call(Needs::kContext, [=] { return Answer(event, Create<Event>(CurrentContext())); });
}

CUresult cuEventDestroy(CUevent event) {
  return Call(Needs::kInit, [=] { return Destroy<Event>(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return CallOnStream(stream, [=](CUcontext context) {
    auto* found = Find<Event>(event);
    if (found == nullptr || found->context != context) return CUDA_ERROR_INVALID_HANDLE;
    found->recorded = std::chrono::steady_clock::now();
    return CUDA_SUCCESS;
  });
}

CUresult cuEventQuery(CUevent event) {
  return Call(Needs::kInit, [=] { return CheckEvent(event); });
}

CUresult cuEventSynchronize(CUevent event) {
  return Call(Needs::kInit, [=] { return CheckEvent(event); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return Call(Needs::kInit, [=] {
    const auto* from = Find<Event>(start);
    const auto* to = Find<Event>(end);
    if (from == nullptr || to == nullptr || !from->recorded || !to->recorded) {
      return CUDA_ERROR_INVALID_HANDLE;
    }
    const std::chrono::duration<float, std::milli> elapsed = *to->recorded - *from->recorded;
    return Answer(milliseconds, elapsed.count());
  });
}

CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx* green) {
  return CallOnStream(stream, [=](CUcontext) { return Answer(green, nullptr); });
}
