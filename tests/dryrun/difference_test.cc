// Where NVIDIA's runtime crashes or pretends, and ours gives an error. See docs/compatibility.md.
#include "dryrun/dryrun_test.h"

extern "C" cudaError_t __cudaRegisterHostVar();

namespace mycudart::test {
namespace {

TEST(Difference, NullArgumentsAreRefused) {
  IN_OWN_PROCESS();
  const Registered binary(Fixture("variables"), {.variables = {"counter"}});
  void* pointer = nullptr;
  const cudaError_t errors[] = {cudaGetSymbolAddress(nullptr, binary["counter"]),
                                cudaGetSymbolSize(nullptr, binary["counter"]),
                                cudaIpcGetMemHandle(nullptr, nullptr),
                                cudaStreamGetDevice(nullptr, nullptr),
                                cudaThreadExchangeStreamCaptureMode(nullptr),
                                cudaLaunchKernelExC(nullptr, binary.stub(), nullptr),
                                cudaGetDriverEntryPoint(nullptr, &pointer, 0),
                                cudaGetDriverEntryPoint("cuInit", nullptr, 0)};
  EXPECT_THAT(errors, testing::Each(cudaErrorInvalidValue));
}

TEST(Difference, NothingReportsWorkThatItDidNotDo) {
  IN_OWN_PROCESS();
  char byte = 0;
  const auto unknown = static_cast<cudaMemcpyKind>(5);
  EXPECT_EQ(cudaMemcpyToArray(nullptr, 0, 0, &byte, 1, unknown), cudaErrorInvalidMemcpyDirection);
  EXPECT_THAT(StderrOf([] { EXPECT_EQ(__cudaRegisterHostVar(), cudaErrorNotSupported); }),
              HasSubstr("__cudaRegisterHostVar is not supported"));
}

}  // namespace
}  // namespace mycudart::test
