#include "cpu/driver/capture.h"

using namespace mycudart;
using namespace mycudart::standin;

namespace {

CUresult CheckReadable(Event& event) {
  if (event.captured.capture == nullptr) return event.context->activity->fault;
  if (event.captured.capture->graph != nullptr) event.captured.capture->is_invalid = true;
  return CUDA_ERROR_CAPTURED_EVENT;
}

CUresult RecordOn(Stream& stream, CUevent handle, unsigned flags) {
  auto* event = Find<Event>(handle);
  if (event == nullptr || event->context != stream.context) return CUDA_ERROR_INVALID_HANDLE;
  if (flags > CU_EVENT_RECORD_EXTERNAL) return CUDA_ERROR_INVALID_VALUE;
  const bool is_capturing = stream.capturing.capture != nullptr;
  if (flags == CU_EVENT_RECORD_EXTERNAL && !is_capturing) return CUDA_ERROR_ILLEGAL_STATE;
  if (flags == CU_EVENT_RECORD_EXTERNAL || !is_capturing) {
    NodeParameters record(CU_GRAPH_NODE_TYPE_EVENT_RECORD);
    record.eventRecord.event = handle;
    return Enqueue(stream, record);
  }
  if (stream.capturing.capture->is_invalid) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  event->captured = stream.capturing;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return Call(Needs::kContext, [=] {
    const bool is_timed = (flags & CU_EVENT_DISABLE_TIMING) == 0;
    if (event == nullptr || flags > 7 || ((flags & CU_EVENT_INTERPROCESS) != 0 && is_timed))
      return CUDA_ERROR_INVALID_VALUE;
    auto* made = Create<Event>(CurrentContext());
    made->flags = flags;
    return Answer(event, made);
  });
}

CUresult cuEventDestroy(CUevent event) {
  return Call(Needs::kInit, [=] { return Destroy<Event>(event); });
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  return CallOnStream(handle, [=](Stream& stream) { return RecordOn(stream, event, 0); });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream handle, unsigned flags) {
  return CallOnStream(handle, [=](Stream& stream) { return RecordOn(stream, event, flags); });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent handle) {
  return CallOn<Event>(handle, [=](Event& event) {
    if (event.context != context) return CUDA_ERROR_INVALID_HANDLE;
    std::vector<Marker> ends;
    for (const Stream* stream : AllStreams()) {
      if (stream->context == context && stream->last != nullptr) ends.push_back(stream->last);
    }
    Stream after_all;
    after_all.context = context;
    after_all.flags = CU_STREAM_NON_BLOCKING;
    for (const Marker& end : ends) Submit(after_all, nullptr, Caller::kGoesOn, end);
    RecordEvent(event, after_all);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent awaited, unsigned flags) {
  return CallOnStream(handle, [=](Stream& stream) {
    const auto* event = Find<Event>(awaited);
    if (event == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    if (flags > CU_EVENT_WAIT_EXTERNAL) return CUDA_ERROR_INVALID_VALUE;
    if (flags == 0 && event->captured.capture != nullptr)
      return JoinCapture(stream, event->captured);
    if (Capture* capture = stream.capturing.capture.get(); capture != nullptr && flags == 0) {
      if (event->recorded == nullptr) return CUDA_SUCCESS;
      capture->is_invalid = true;
      return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;
    }
    NodeParameters wait(CU_GRAPH_NODE_TYPE_WAIT_EVENT);
    wait.eventWait.event = awaited;
    return Enqueue(stream, wait);
  });
}

CUresult cuEventQuery(CUevent handle) {
  return CallOn<Event>(handle, [](Event& event) {
    RETURN_IF_FAILED(CheckReadable(event));
    if (event.recorded != nullptr && !event.recorded->IsReached()) return CUDA_ERROR_NOT_READY;
    if (event.recorded != nullptr) cpu::checks::NoteSeen(event.recorded->job.get());
    Await({}, event.context);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  return CallOn<Event>(handle, [](Event& event) {
    RETURN_IF_FAILED(CheckReadable(event));
    if (event.recorded != nullptr) Await({event.recorded}, event.context);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  return Call(Needs::kInit, [=] {
    if (milliseconds == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const std::array events = {Find<Event>(start), Find<Event>(end)};
    for (Event* event : events) {
      if (event == nullptr) return CUDA_ERROR_INVALID_HANDLE;
      RETURN_IF_FAILED(CheckReadable(*event));
      if (event->recorded == nullptr || (event->flags & CU_EVENT_DISABLE_TIMING) != 0)
        return CUDA_ERROR_INVALID_HANDLE;
    }
    const Completion &from = *events[0]->recorded, &to = *events[1]->recorded;
    if (!from.IsReached() || !to.IsReached()) return CUDA_ERROR_NOT_READY;
    cpu::checks::NoteSeen(from.job.get());
    cpu::checks::NoteSeen(to.job.get());
    return Answer(milliseconds,
                  std::chrono::duration<float, std::milli>(to.time() - from.time()).count());
  });
}
