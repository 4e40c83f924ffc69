// Stock PyTorch under mycudart run. The scenarios are in sources/torch_scenarios.py.
#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

class PyTorch : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    const char* check =
        "import importlib.metadata as m; m.version('torch'); assert "
        "m.version('nvidia-cuda-runtime').startswith('13.')";
    if (Execute({"python3", "-c", check}).status != 0)
      GTEST_SKIP() << "It needs PyTorch for CUDA 13.";
  }

  static std::string Play(const std::string& scenario, bool ours, const Words& environment = {}) {
    const Words python = {"python3", TestSource("torch_scenarios.py"), ours ? "mycudart" : "nvidia",
                          scenario};
    const Outcome outcome = Execute(ours ? Words{kCommand, "run"} + python : python, environment);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, Not(HasSubstr("mycudart:")));
    std::cerr << outcome.err;
    return outcome.out;
  }

  static void ExpectWorks(const std::string& scenario, const Words& environment = {}) {
    EXPECT_EQ(Play(scenario, true, environment), scenario + " passed\n");
  }
};

TEST_F(PyTorch, TrainingGivesNvidiasLossesToTheBit) {
  const Words deterministic = {"CUBLAS_WORKSPACE_CONFIG=:4096:8"};
  const std::string ours = Play("training", true, deterministic);
  EXPECT_EQ(ours, Play("training", false, deterministic));
  std::cout << ours;
}

// A scenario, and a setting of PyTorch's allocator.
class FastPyTorch : public PyTorch,
                    public testing::WithParamInterface<std::tuple<std::string, std::string>> {};

// The wait has every call queued that can be.
TEST_P(FastPyTorch, GivesWhatItGivesWithoutTheQueue) {
  const auto& [scenario, allocator] = GetParam();
  const Words environment = {"CUBLAS_WORKSPACE_CONFIG=:4096:8",
                             "PYTORCH_CUDA_ALLOC_CONF=" + allocator};
  const Outcome outcome = Execute({kCommand, "run", "--fast", "python3",
                                   TestSource("torch_scenarios.py"), "mycudart", scenario},
                                  environment + Words{"MYCUDART_BATCH_WAIT_US=50"});
  EXPECT_EQ(outcome.out,
            scenario == "training" ? Play(scenario, false, environment) : scenario + " passed\n")
      << outcome;
  EXPECT_THAT(outcome.err, testing::ContainsRegex("mycudart: queued [1-9]"));
  std::cout << outcome.err;
}

INSTANTIATE_TEST_SUITE_P(Scenario, FastPyTorch,
                         testing::ValuesIn(std::vector<FastPyTorch::ParamType>{
                             {"training", ""},
                             {"graphs", ""},
                             {"compiled", ""},
                             {"streams", ""},
                             {"loader", ""},
                             {"sharing", ""},
                             {"allocator", ""},
                             {"allocator", "backend:cudaMallocAsync"},
                             {"allocator", "expandable_segments:True"}}),
                         [](const auto& test) {
                           // The other allocators fill the GPU before they give up on 4 TiB.
                           const bool is_alone = !std::get<1>(test.param).empty();
                           return std::get<0>(test.param) +
                                  (is_alone ? std::to_string(test.index) + "Alone" : "");
                         });

// torch.profiler counts the kernels of one step, which two marker kernels set apart in the trace.
TEST_F(PyTorch, ATraceHasAsManyLaunchesAsTheProfilerBesideItCounts) {
  const TemporaryFolder folder;
  const Outcome traced = Execute({kCommand, "trace", "-o", folder / "trace", "python3",
                                  TestSource("torch_scenarios.py"), "mycudart", "count_step"});
  ASSERT_EQ(traced.status, 0) << traced;
  const int counted = std::stoi(traced.out);
  const std::string lines = Execute({kCommand, "report", folder / "trace"}).out;
  const size_t start = lines.find('\n', lines.find("spin_kernel"));
  const std::string step = lines.substr(start + 1, lines.rfind("spin_kernel") - start);
  EXPECT_EQ(Launches(step).size(), counted);
  EXPECT_THAT(step, AllOf(HasSubstr("[via the driver]"), HasSubstr("cubin sm_")));
  std::cout << counted << " kernels\n";
}

TEST_F(PyTorch, HasOneRuntime) { ExpectWorks("one_runtime"); }
TEST_F(PyTorch, ACheckpointIsNotTorn) { ExpectWorks("checkpoint", {"MYCUDART_COPY_THREADS=4"}); }
TEST_F(PyTorch, Graphs) { ExpectWorks("graphs"); }
TEST_F(PyTorch, Compile) { ExpectWorks("compiled"); }
TEST_F(PyTorch, StreamsEventsAndPinnedMemory) { ExpectWorks("streams"); }
TEST_F(PyTorch, DataLoaderWithWorkers) { ExpectWorks("loader"); }
TEST_F(PyTorch, TensorsSharedBetweenProcesses) { ExpectWorks("sharing"); }
TEST_F(PyTorch, Profiler) { ExpectWorks("profiler"); }
TEST_F(PyTorch, NativeAllocator) { ExpectWorks("allocator"); }
TEST_F(PyTorch, AsyncAllocatorAlone) {
  ExpectWorks("allocator", {"PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync"});
}
TEST_F(PyTorch, ExpandableSegmentsAlone) {
  ExpectWorks("allocator", {"PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"});
}

}  // namespace
}  // namespace mycudart::test
