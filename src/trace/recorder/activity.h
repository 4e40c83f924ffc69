// CUPTI's records of what the GPU has done, turned into ours.
#pragma once
#include <cupti.h>

#include <atomic>

#include "trace/hooks.h"
#include "trace/recorder/early_records.h"

namespace mycudart::recorder {

inline constexpr CUpti_ActivityKind kActivityKinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_JIT};

// False for work that had not ended when CUPTI gave it up, or whose context has faulted.
bool HasTimes(const CUpti_Activity& activity);

RecordFields FieldsOf(const CUpti_Activity& activity);
bool HasReadableName(const RecordFields& record);

// The highest that a call which gives the GPU work has had.
inline constinit std::atomic<uint32_t> last_correlation{0};

// It must have times.
void WriteActivity(const CUpti_Activity& activity);

// Tells which stream stands behind the number by which those records name it.
void NoteStream(CUcontext context, trace::Stream stream);

}  // namespace mycudart::recorder
