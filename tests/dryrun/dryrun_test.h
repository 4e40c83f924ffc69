// For tests of the shipped runtime on the dry-run driver. Each needs IN_OWN_PROCESS.
#pragma once
#include "dryrun/control.h"
#include "support/cuda.h"
#include "support/fixtures.h"
#include "support/registered.h"

namespace mycudart::test {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// The driver calls that `action` makes, of those whose names contain `part`.
inline Words CallsOf(const std::string& part, const std::function<void()>& action) {
  dryrun::TakeCalls();
  action();
  Words calls = dryrun::TakeCalls();
  std::erase_if(calls, [&](const std::string& call) { return call.find(part) >= call.find(' '); });
  return calls;
}

inline std::string StderrOf(const std::function<void()>& action) {
  testing::internal::CaptureStderr();
  action();
  return testing::internal::GetCapturedStderr();
}

// Makes the next call of a driver function fail.
inline void FailOnce(const std::string& function, CUresult result) {
  dryrun::SetHook([=, done = false](std::string_view called) mutable {
    return called != function || std::exchange(done, true) ? CUDA_SUCCESS : result;
  });
}

// What the driver says that it would have run.
inline std::string Launched(const Registered& binary, cudaStream_t stream = nullptr) {
  const Words calls = CallsOf("Launch", [&] { EXPECT_OK(binary.Launch(nullptr, stream)); });
  return calls.size() == 1 ? calls[0] : "";
}

}  // namespace mycudart::test
