// The small kinds of operation: host functions, events, and values in memory.
#include <thread>

#include "cpu/checks/transfers.h"
#include "cpu/driver/capture.h"
#include "cpu/driver/memory.h"

namespace mycudart::standin {
namespace {

CUresult PrepareHostFunction(Operation& operation) {
  const CUhostFn function = operation.parameters.host.fn;
  if (function == nullptr) return CUDA_ERROR_INVALID_VALUE;
  operation.start = [function, data = operation.parameters.host.userData](Stream& stream) {
    Submit(stream, [=, activity = stream.context->activity] {
      activity->console.Flush();
      RunHostFunction([&] { function(data); });
      return CUDA_SUCCESS;
    });
  };
  return CUDA_SUCCESS;
}

CUresult PrepareEvent(Operation& operation, CUevent handle, bool records) {
  if (Find<Event>(handle) == nullptr) return CUDA_ERROR_INVALID_VALUE;
  operation.start = [=](Stream& stream) {
    auto* event = Find<Event>(handle);
    if (event == nullptr) return;
    if (records) return RecordEvent(*event, stream);
    Submit(stream, nullptr, Caller::kGoesOn, event->recorded);
  };
  return CUDA_SUCCESS;
}

template <typename T>
void AwaitValue(const std::atomic_ref<T> word, T value, unsigned flags, const Activity& activity) {
  const auto is_met = [&] {
    const T now = word;
    const bool answers[] = {static_cast<std::make_signed_t<T>>(now - value) >= 0, now == value,
                            (now & value) != 0, T(~(now | value)) != 0};
    return answers[flags % 4];
  };
  while (!is_met() && !activity.is_stopping) std::this_thread::yield();
}

template <typename T>
CUresult AddValueStep(const CUstreamBatchMemOpParams& step, bool writes, CUcontext context,
                      std::vector<Work>& steps) {
  // Writes and waits have the same layout.
  const std::optional<Span> span = FindSpan(step.writeValue.address, sizeof(T));
  if (!span || span->IsPageable() || step.writeValue.address % sizeof(T) != 0)
    return CUDA_ERROR_INVALID_VALUE;
  const T value = sizeof(T) == 4 ? step.writeValue.value : step.writeValue.value64;
  steps.emplace_back([=, span = *span, flags = step.waitValue.flags, activity = context->activity] {
    const std::atomic_ref word(*reinterpret_cast<T*>(span.host));
    if (writes) {
      cpu::checks::NoteSignal(span.shadow.get(), span.host, sizeof(T));
      word = value;
    } else {
      AwaitValue(word, value, flags, *activity);
      cpu::checks::NoteHiddenOrder();
    }
    return CUDA_SUCCESS;
  });
  return CUDA_SUCCESS;
}

CUresult PrepareValues(Operation& operation, CUcontext context) {
  auto& batch = operation.parameters.memOp;
  const auto list = std::make_shared<std::vector<CUstreamBatchMemOpParams>>(
      batch.paramArray, batch.paramArray + batch.count);
  batch.paramArray = list->data();
  operation.owned = list;
  std::vector<Work> steps;
  for (const CUstreamBatchMemOpParams& step : *list) {
    const CUstreamBatchMemOpType kind = step.operation;
    const bool writes =
        kind == CU_STREAM_MEM_OP_WRITE_VALUE_32 || kind == CU_STREAM_MEM_OP_WRITE_VALUE_64;
    CUresult result = CUDA_SUCCESS;  // Barriers and flushes have nothing to do here.
    if (kind == CU_STREAM_MEM_OP_WRITE_VALUE_32 || kind == CU_STREAM_MEM_OP_WAIT_VALUE_32)
      result = AddValueStep<uint32_t>(step, writes, context, steps);
    if (kind == CU_STREAM_MEM_OP_WRITE_VALUE_64 || kind == CU_STREAM_MEM_OP_WAIT_VALUE_64)
      result = AddValueStep<uint64_t>(step, writes, context, steps);
    if (result != CUDA_SUCCESS) return result;
  }
  operation.start = [steps](Stream& stream) {
    for (const Work& step : steps) Submit(stream, step);
  };
  return CUDA_SUCCESS;
}

CUresult EnqueueValues(CUstream handle, CUstreamBatchMemOpParams* steps, unsigned count,
                       const char* name) {
  NodeParameters batch(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP);
  batch.memOp.paramArray = steps;
  batch.memOp.count = count;
  return CallOnStream(handle, [&](Stream& stream) { return Enqueue(stream, batch); }, name);
}

CUresult EnqueueValue(CUstream handle, CUstreamBatchMemOpType kind, CUdeviceptr address,
                      uint64_t value, unsigned flags, const char* name = __builtin_FUNCTION()) {
  CUstreamBatchMemOpParams step{};
  step.waitValue = {kind, address, {.value64 = value}, flags, 0};
  return EnqueueValues(handle, &step, 1, name);
}

}  // namespace

CUresult Prepare(Operation& operation, CUcontext context) {
  const NodeParameters& parameters = operation.parameters;
  switch (parameters.type) {
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return PrepareKernel(operation, context);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return PrepareCopy(operation);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return PrepareSet(operation);
    case CU_GRAPH_NODE_TYPE_HOST:
      return PrepareHostFunction(operation);
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return PrepareChildGraph(operation);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return PrepareEvent(operation, parameters.eventWait.event, false);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return PrepareEvent(operation, parameters.eventRecord.event, true);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return PrepareAllocation(operation);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return PrepareFree(operation);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return context != nullptr ? PrepareValues(operation, context) : CUDA_ERROR_INVALID_CONTEXT;
    default:
      return Lacks("conditional nodes and external semaphores");
  }
}

}  // namespace mycudart::standin

using namespace mycudart::standin;

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
  NodeParameters call(CU_GRAPH_NODE_TYPE_HOST);
  call.host.fn = function;
  call.host.userData = data;
  return CallOnStream(handle, [&](Stream& stream) { return Enqueue(stream, call); });
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams* steps,
                            unsigned /*flags*/) {
  return EnqueueValues(stream, steps, count, __func__);
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned flags) {
  return EnqueueValue(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                              unsigned flags) {
  return EnqueueValue(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                             unsigned flags) {
  return EnqueueValue(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                             unsigned flags) {
  return EnqueueValue(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}
