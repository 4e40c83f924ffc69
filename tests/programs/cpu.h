// What the tests of the CPU device share.
#pragma once
#include "programs/toolchain.h"

namespace mycudart::test {

// So that the command finds the build's nvcc, and keeps its files out of the user's cache.
inline Words ForCommand(const TemporaryFolder& folder) {
  const std::filesystem::path toolkit =
      std::filesystem::path(MYCUDART_NVCC).parent_path().parent_path();
  return {"CUDA_HOME=" + toolkit.string(), "XDG_CACHE_HOME=" + folder / "cache"};
}

class CpuDevice : public testing::Test {
 protected:
  Outcome Command(const Words& words, const Words& environment = {}) const {
    return Execute(Words{kCommand} + words, ForCommand(folder_) + environment);
  }
  // Makes `app_`.
  testing::AssertionResult Build(const Words& arguments) const {
    const Outcome outcome = Command(Words{"nvcc", "-o", app_} + arguments);
    return outcome.status == 0 ? testing::AssertionSuccess()
                               : testing::AssertionFailure() << outcome;
  }

  TemporaryFolder folder_;
  std::string app_ = folder_ / "app";
};

}  // namespace mycudart::test
