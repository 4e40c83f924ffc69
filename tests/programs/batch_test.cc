// mycudart run --batch, on whole programs.
#include <fstream>

#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

constexpr const char* kBatched = MYCUDART_BUILD_DIR "/tests/batched";

// So that the counts do not depend on how busy the machine is.
constexpr const char* kPatient = "MYCUDART_BATCH_WAIT_US=60000000";

Outcome Batched(const Words& command, const Words& environment) {
  return Execute(Words{kCommand, "run", "--batch"} + command, environment);
}

Words QuietDryRun() { return OnDryRun() + Words{"MYCUDART_DRYRUN_LOG=0", kPatient}; }

TEST(Batching, HoldsTheLaunchesOfAProgramThatOnlyUsesTheRuntime) {
  const Outcome outcome = Batched({kBatched, "loop"}, QuietDryRun());
  EXPECT_THAT(outcome.out, EndsWith("\n999 840\n"));
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(Execute({kCommand, "run", kBatched, "loop"}, QuietDryRun()).out, EndsWith("\n0 0\n"));
}

TEST(Batching, SubmitsWhatIsHeldAtExit) {
  EXPECT_EQ(Batched({kBatched, "exit"}, QuietDryRun() + Words{"MYCUDART_LOG=info"}).err,
            "mycudart: 999 launches were held, and 840 of them ran in graphs\n");
}

TEST(Batching, TurnsItselfOffWithOneLineIfALibraryCouldReachTheDriver) {
  const TemporaryFolder folder;
  for (const std::string import : {"dlopen", "cuLaunchKernel", "cudaGetDriverEntryPoint"}) {
    std::ofstream(folder / "user.c")
        << "void " << import << "(void); void use(void) { " << import << "(); }";
    ASSERT_TRUE(
        Succeeds({"cc", "-shared", "-fPIC", "-w", folder / "user.c", "-o", folder / "libuser.so"}));
    const Words environment = OnDryRun({kLibraries, folder / ""}) +
                              Words{"MYCUDART_DRYRUN_LOG=0", "LD_PRELOAD=libuser.so", kPatient};
    const Outcome outcome = Batched({kBatched, "loop"}, environment);
    EXPECT_THAT(outcome.out, EndsWith("\n0 0\n"));
    EXPECT_THAT(outcome.err, AllOf(StartsWith("mycudart: batching is off, because "),
                                   HasSubstr("libuser.so imports " + import)));
    EXPECT_EQ(outcome.err.find("-DNVTX_DISABLE") != std::string::npos, import == "dlopen");
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1);
    EXPECT_THAT(Batched({kBatched, "scope"}, environment).out, EndsWith("\n999 840\n"));
  }
}

TEST(Batching, SaysWhyItIsOffForOtherReasons) {
  const auto complaint = [](const std::string& setting) {
    const Outcome outcome = Execute({kCommand, "run", kBatched, "loop"},
                                    QuietDryRun() + Words{"MYCUDART_BATCH=True", setting});
    EXPECT_THAT(outcome.out, EndsWith("\n0 0\n"));
    return outcome.err;
  };
  EXPECT_THAT(complaint("CUDA_LAUNCH_BLOCKING=1"), HasSubstr("off, because CUDA_LAUNCH_BLOCKING"));
  EXPECT_THAT(complaint("MYCUDART_TRACE=1"), HasSubstr("off, because a trace"));
  EXPECT_THAT(complaint("MYCUDART_BATCH=2"),
              HasSubstr("MYCUDART_BATCH is \"2\", but must be 0, 1 or force"));
}

TEST(Batching, NeverHoldsAKernelThatLaunchesOthers) {
  const TemporaryFolder folder;
  ASSERT_TRUE(Nvcc({"-rdc=true", "-arch=sm_90", "-cudart=shared", TestSource("parent_loop.cu"),
                    "-o", folder / "app"}));
  EXPECT_EQ(Batched({folder / "app"}, QuietDryRun() + Words{"MYCUDART_LOG=info"}).err,
            "mycudart: 0 launches were held, and 0 of them ran in graphs\n");
}

class BatchingOnAGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (GpuArchitecture() < 90) GTEST_SKIP() << "It needs a GPU with clusters.";
  }
};

TEST_F(BatchingOnAGpu, RandomProgramsGiveTheSameBytes) {
  for (const char* seed : {"1", "2", "3", "4"}) {
    const Words command = {kBatched, "random", seed};
    const std::string expected = Execute(command, OnGpu()).out;
    ASSERT_THAT(expected, testing::MatchesRegex("[0-9]+\n"));
    EXPECT_EQ(Execute(Words{kCommand, "run"} + command).out, expected + "0 0\n");
    for (const Words& wait : {Words{}, Words{kPatient}}) {
      const Outcome outcome = Batched(command, wait);
      ASSERT_THAT(outcome.out, StartsWith(expected)) << "seed " << seed;
      EXPECT_EQ(outcome.err, "");
      const int replayed = std::stoi(outcome.out.substr(outcome.out.rfind(' ')));
      EXPECT_GT(replayed, wait.empty() ? 0 : 10'000);
      std::cout << "Seed " << seed
                << ", held and replayed: " << outcome.out.substr(expected.size());
    }
  }
}

TEST_F(BatchingOnAGpu, RandomProgramsWhoseThreadsShareStreamsGiveTheSameBytes) {
  for (const char* seed : {"1", "2", "3"}) {
    const Words command = {kBatched, "shared", seed};
    const std::string expected = Execute(command, OnGpu()).out;
    ASSERT_THAT(expected, testing::MatchesRegex("[0-9]+\n"));
    for (const char* batching : {"MYCUDART_BATCH=0", "MYCUDART_BATCH=1"}) {
      const Outcome outcome =
          Execute(Words{kCommand, "run"} + command, {batching, "MYCUDART_COPY_THREADS=3"});
      EXPECT_THAT(outcome.out, StartsWith(expected)) << "seed " << seed << ", " << batching;
      EXPECT_THAT(outcome.err, testing::MatchesRegex("[1-9][0-9]+ staged\n"));
    }
  }
}

TEST_F(BatchingOnAGpu, AHostThatPollsMappedMemoryMakesProgress) {
  EXPECT_THAT(Batched({kBatched, "poll"}, {}).out,
              AllOf(StartsWith("1000\n"), Not(HasSubstr("\n0 "))));
  EXPECT_EQ(Batched({kBatched, "poll"}, {"MYCUDART_BATCH_WAIT_US=2000000"}).out, "1000\n999 840\n");
}

TEST_F(BatchingOnAGpu, AKernelCanPrint) {
  EXPECT_EQ(Batched({kBatched, "print"}, {kPatient}).out, "printed 0\n999 840\n");
}

TEST_F(BatchingOnAGpu, AGridThatDoesNotSuitItsClustersFailsAtItsOwnCall) {
  const std::string expected = Execute({kBatched, "clusters"}, OnGpu()).out;
  EXPECT_THAT(expected, AllOf(StartsWith("cudaError"), EndsWith(" 1998\n")));
  EXPECT_EQ(Batched({kBatched, "clusters"}, {kPatient}).out, expected + "0 0\n");
}

TEST_F(BatchingOnAGpu, AScopeBatchesOnOurRuntimeAndDoesNothingOnNvidias) {
  EXPECT_EQ(Execute({kCommand, "run", kBatched, "scope"}, {kPatient}).out, "1000\n999 840\n");
  EXPECT_EQ(Execute({kBatched, "scope"}, OnGpu()).out, "1000\n");
}

}  // namespace
}  // namespace mycudart::test
