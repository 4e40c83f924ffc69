// For tests of the shipped runtime on the dry-run driver. Each needs IN_OWN_PROCESS.
#pragma once
#include <fcntl.h>

#include "cpu/driver/control.h"
#include "image/container.h"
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
  standin::TakeCalls();
  action();
  Words calls = standin::TakeCalls();
  std::erase_if(calls, [&](const std::string& call) { return call.find(part) >= call.find(' '); });
  return calls;
}

inline std::string StderrOf(const std::function<void()>& action) {
  const int kept = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);  // Which shows that it is on purpose.
  testing::internal::CaptureStderr();
  action();
  close(kept);
  return testing::internal::GetCapturedStderr();
}

inline cudaStream_t NewStream(unsigned flags = cudaStreamDefault) {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

// The lines of a fault report that list launches, without their indent.
inline Words Suspects(const std::string& report) {
  Words suspects;
  std::istringstream lines(report);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("   ")) suspects.push_back(line.substr(line.find_first_not_of(' ')));
  }
  return suspects;
}

inline std::string PtxContainer(const std::string& ptx) {
  const std::string entry = image::WriteEntry({image::Kind::kPtx, 75}, ptx + '\0');
  const image::Bytes entries[] = {entry};
  return image::WriteContainer(entries);
}

// Makes the next call of a driver function fail.
inline void FailOnce(const std::string& function, CUresult result) {
  standin::SetHook([=, done = false](std::string_view called) mutable {
    return called != function || std::exchange(done, true) ? CUDA_SUCCESS : result;
  });
}

// What the driver says that it would have run.
inline std::string Launched(const Registered& binary, cudaStream_t stream = nullptr) {
  const Words calls = CallsOf("Launch", [&] { EXPECT_OK(binary.Launch(nullptr, stream)); });
  return calls.size() == 1 ? calls[0] : "";
}

// The ways in which a capture can come and go, by name.
inline std::map<std::string, std::function<void()>> CaptureEndings() {
  const auto scenario = [](bool by_driver, auto end) {
    return [=] {
      cudaStream_t stream = nullptr;
      cudaGraph_t graph = nullptr;
      ASSERT_OK(cudaStreamCreate(&stream));
      ASSERT_OK(by_driver
                    ? static_cast<int>(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL))
                    : cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
      ASSERT_OK(end(stream, &graph));
    };
  };
  return {
      {"begun and ended", scenario(false, cudaStreamEndCapture)},
      {"begun through the driver", scenario(true, cudaStreamEndCapture)},
      {"ended through the driver", scenario(false, cuStreamEndCapture)},
      {"its stream destroyed", scenario(false, [](auto s, auto) { return cudaStreamDestroy(s); })},
      {"its context reset", scenario(false, [](auto, auto) { return cudaDeviceReset(); })}};
}

}  // namespace mycudart::test
