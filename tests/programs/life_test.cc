// Life in a real process. On a GPU, each program must do on our runtime what it does on NVIDIA's.
#include <sstream>

#include "programs/toolchain.h"
#include "support/heap.h"

namespace mycudart::test {
namespace {

class Life : public testing::Test {
 protected:
  std::string Make(const std::string& source, const Words& flags = {}) {
    const std::string program = folder_ / ("app" + std::to_string(++count_));
    EXPECT_TRUE(Nvcc(Words{"-cudart", "shared", TestSource(source), "-o", program} + flags));
    return program;
  }

  Words MakePluginHost() {
    const Words plugin = {"-shared", "-Xcompiler=-fPIC"};
    return {kCommand, "run", Make("plugin_host.cu"), Make("plugin.cu", plugin + Words{"-DID=1"}),
            Make("plugin.cu", plugin + Words{"-DID=2", "-DWITH_STATE"})};
  }

  static std::string OutputOnOurs(const std::string& program, const Words& environment = {}) {
    const Outcome outcome = Execute({kCommand, "run", program}, OnGpu() + environment);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
  }

  TemporaryFolder folder_;
  int count_ = 0;
};

struct Rounds {
  explicit Rounds(const Outcome& outcome) {
    EXPECT_EQ(outcome.status, 0) << outcome;
    std::istringstream(outcome.out) >> right >> host_growth >> device_growth;
  }
  int right = -1;
  long long host_growth = -1;
  long long device_growth = -1;
};

TEST_F(Life, BeforeAndAfterMain) {
  SKIP_WITHOUT_GPU();
  const std::string program = Make("lifetime.cu");
  const std::string ours = OutputOnOurs(program);
  EXPECT_EQ(ours, Execute({program}, OnGpu()).out);
  const std::string late =
      "older exit handler: cudaErrorCudartUnloading cudaErrorCudartUnloading\n"
      "destructor function: cudaErrorCudartUnloading cudaErrorCudartUnloading\n";
  EXPECT_EQ(ours,
            "constructor: cudaSuccess cudaSuccess 1 GPU\n"
            "managed: 5\n"
            "thread's destructor: cudaSuccess cudaSuccess 1 GPU\n"
            "exit handler: cudaSuccess cudaSuccess 1 GPU\n"
            "global's destructor: cudaErrorCudartUnloading cudaErrorCudartUnloading 0 GPU\n" +
                late);
  EXPECT_EQ(OutputOnOurs(program, {"ONLY_AT_EXIT=1"}),
            "global's destructor: cudaSuccess cudaSuccess 1 GPU\n" + late);
  // If these are its first calls, NVIDIA's runtime does not get as far as printing. Ours also
  // explains the invalid handle.
  EXPECT_EQ(OutputOnOurs(program, {"ONLY_AT_EXIT=1", "ONLY_LATE=1", "MYCUDART_LOG=off"}),
            "older exit handler: cudaErrorInvalidDeviceFunction cudaErrorInvalidResourceHandle\n"
            "destructor function: cudaErrorCudartUnloading cudaErrorCudartUnloading\n");
}

TEST_F(Life, PlugInsComeAndGoInFlatMemoryOnTheDryRunDriver) {
  const Rounds rounds(
      Execute(MakePluginHost(), OnDryRun() + Words{"MYCUDART_DRYRUN_LOG=0", kExactHeap}));
  EXPECT_EQ(rounds.right, 0);  // No kernel ran.
  EXPECT_LT(rounds.host_growth, 8 << 10);
}

TEST_F(Life, PlugInsComeAndGoOnAGpuAlone) {
  SKIP_WITHOUT_GPU();
  const Outcome outcome = Execute(MakePluginHost(), OnGpu() + Words{kExactHeap});
  const Rounds rounds(outcome);
  EXPECT_EQ(rounds.right, 2000);
  EXPECT_LT(rounds.host_growth, 256 << 10);
  EXPECT_LT(rounds.device_growth, 4 << 20);
  std::cout << "Right results, and the growth of host and device memory: " << outcome.out;
}

TEST_F(Life, ThrustAndCub) {
  SKIP_WITHOUT_GPU();
  EXPECT_EQ(OutputOnOurs(Make("algorithms.cu", {"-arch=native"})),
            "thrust right right right\ncub right right right\n");
}

TEST_F(Life, TmaAndClusters) {
  SKIP_WITHOUT_GPU();
  if (GpuArchitecture() < 90) GTEST_SKIP() << "It needs sm_90.";
  EXPECT_EQ(OutputOnOurs(Make("tma_cluster.cu", {"-arch=native"})), "1024 of 1024\n");
}

TEST_F(Life, CublasAndNcclShareOurStream) {
  SKIP_WITHOUT_GPU();
  if (!Nvcc({"-E", "-x", "cu", "/dev/null", "-include", "nccl.h", "-include", "cublas_v2.h"})) {
    GTEST_SKIP() << "It needs cuBLAS and NCCL.";
  }
  EXPECT_EQ(OutputOnOurs(Make("neighbours.cu", {"-lcublas", "-lnccl"}), {"NCCL_DEBUG=NONE"}),
            "30\n");
}

}  // namespace
}  // namespace mycudart::test
