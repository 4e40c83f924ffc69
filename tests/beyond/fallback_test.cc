// What our runtime does on a GPU that NVIDIA's does not.
#include "support/cuda.h"
#include "support/fixtures.h"
#include "support/registered.h"

namespace mycudart::test {
namespace {

TEST(Fallback, ACubinThatTheDriverRefusesGivesWayToPtx) {
  SKIP_WITHOUT_GPU();
  if (GpuArchitecture() != 90) GTEST_SKIP() << "The fixture is for sm_90.";
  int* compiled_for = nullptr;
  ASSERT_OK(cudaMallocManaged(&compiled_for, sizeof(int)));
  for (const bool as_library : {false, true}) {
    const Registered binary(MislabelledCubinAndPtx());
    cudaKernel_t kernel = nullptr;
    if (as_library) {
      EXPECT_OK(cudaGetKernel(&kernel, binary.stub()));
    }
    *compiled_for = 0;
    EXPECT_OK(binary.Launch(compiled_for));
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_EQ(*compiled_for, 80);
  }
}

}  // namespace
}  // namespace mycudart::test
