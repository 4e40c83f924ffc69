// Subscribes to CUPTI. Its callbacks give only the id by which its records name a call's work.
#include <dlfcn.h>
#include <pthread.h>

#include <utility>

#include "driver/traits.h"
#include "trace/cupti_search.h"
#include "trace/recorder/activity.h"
#include "trace/recorder/cupti.h"
#include "trace/recorder/cupti_library.h"
#include "trace/recorder/recorder.h"

namespace mycudart::recorder {
namespace {

// The thread's latest call that has given the GPU work.
struct Submitted {
  CUcontext context = nullptr;
  uint32_t context_id = 0;
  uint32_t correlation = 0;
};
constinit thread_local Submitted submitted;

// A child that is forked after cuInit has no GPU, and may have the recorder's locks in any state.
constinit std::atomic<bool> is_forked_child{false};

void OnCallback(void* /*user_data*/, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
                const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (is_forked_child || domain != CUPTI_CB_DOMAIN_DRIVER_API ||
      call.callbackSite != CUPTI_API_ENTER)
    return;
  submitted = {call.context, call.contextUid, call.correlationId};
  uint32_t last = last_correlation;
  while (last < call.correlationId &&
         !last_correlation.compare_exchange_weak(last, call.correlationId)) {
  }
  Guarded([&] { Recorder::Get()->NoteSubmitted(trace::Now(), call.correlationId); });
}

void EnableCallbacks(CUpti_SubscriberHandle subscriber) {
  const auto get_name = CUPTI_FUNCTION(cuptiGetCallbackName);
  const auto enable = CUPTI_FUNCTION(cuptiEnableCallback);
  for (CUpti_CallbackId id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; ++id) {
    const char* name = nullptr;
    get_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
    // It refuses those that it has retired.
    if (name != nullptr && driver::TraitsOf(name).GivesGpuWork())
      enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
}

}  // namespace

uint32_t TakeCorrelation(std::optional<trace::Stream> stream) {
  // As a rule it is the thread's last stream again, which CUPTI need not be asked about.
  static constinit thread_local std::optional<std::pair<uint32_t, uint64_t>> noted;
  if (submitted.correlation != 0 && stream) {
    const std::pair now(submitted.context_id, stream->id);
    if (std::exchange(noted, now) != now) NoteStream(submitted.context, *stream);
  }
  return std::exchange(submitted.correlation, 0);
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
  if (result == CUPTI_SUCCESS) {
    EnableCallbacks(subscriber);
    result = StartGpuTiming();
    if (result == CUPTI_SUCCESS) return {};
    CUPTI_FUNCTION(cuptiUnsubscribe)(subscriber);
  }
  const char* name = "an unknown error";
  CUPTI_FUNCTION(cuptiGetResultString)(result, &name);
  return Concat("it gives ", name);
}

}  // namespace mycudart::recorder
