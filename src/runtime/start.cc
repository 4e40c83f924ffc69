#include "runtime/start.h"

#include <pthread.h>

#include <cstdlib>
#include <memory>
#include <string>

#include "base/log.h"
#include "driver/functions.h"
#include "layers/interface.h"
#include "runtime/device.h"
#include "runtime/eager.h"
#include "runtime/process.h"
#include "runtime/versions.h"

namespace mycudart {

namespace {

struct Outcome {
  Status status = cudaSuccess;
  std::string why = "the driver started, but cannot list the GPUs";
  std::atomic<bool> explained{false};
};
constinit std::atomic<Outcome*> outcome{nullptr};

Status StartDriver(std::string* why) {
  WarnOfOtherMajor();
  RETURN_IF_ERROR(driver::Load(why));
  RETURN_IF_ERROR(FindDevices());
  RETURN_IF_ERROR(layers::StartForRuntime());
  if (layers::wants_calls) slow_path |= kReportCalls;
  CUmoduleLoadingMode mode{};
  RETURN_IF_ERROR(driver::cuModuleGetLoadingMode(&mode));
  if (mode == CU_MODULE_EAGER_LOADING) BeginEagerLoading();
  pthread_atfork(nullptr, nullptr, [] { slow_path |= kForked; });
  return cudaSuccess;
}

bool UserHidEveryGpu() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && (*visible == '\0' || *visible == '-');
}

}  // namespace

// Threads that arrive together each do the work, which is harmless, and one outcome wins. A lock
// here would deadlock with a plug-in's constructor, which holds the lock that dlopen needs.
Status Start() {
  Outcome* known = outcome;
  if (known != nullptr) return known->status;
  auto mine = std::make_unique<Outcome>();
  mine->status = StartDriver(&mine->why);
  if (outcome.compare_exchange_strong(known, mine.get())) known = mine.release();
  if (known->status.ok()) slow_path &= ~kNotStarted;
  return known->status;
}

void ExplainFailedStart() {
  Outcome& known = *outcome;
  if (known.explained.exchange(true) || known.why.empty()) return;
  const bool intended = known.status == cudaErrorNoDevice && UserHidEveryGpu();
  Log(intended ? LogLevel::kInfo : LogLevel::kError, known.why);
}

}  // namespace mycudart
