// The samples, built in each way that nvcc offers, and linked shared and static.
#include <algorithm>

#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

struct Build {
  std::string name;
  Words flags;
  std::string runs;  // On sm_90.

  bool rdc() const { return std::ranges::count(flags, "-rdc=true") != 0; }
  friend std::ostream& operator<<(std::ostream& stream, const Build& b) { return stream << b.name; }
};

std::vector<Build> Builds() {
  return {
      {"defaults", {}, "PTX compute_75"},
      {"sm_90", {"-arch=sm_90"}, "cubin sm_90"},
      {"sm_90a", {"-arch=sm_90a"}, "cubin sm_90"},
      {"all_architectures", {"-arch=all"}, "cubin sm_90"},
      {"compress_none", {"--compress-mode=none"}, "PTX compute_75"},
      {"compress_speed", {"--compress-mode=speed"}, "PTX compute_75"},
      {"compress_balance", {"--compress-mode=balance"}, "PTX compute_75"},
      {"compress_size", {"--compress-mode=size", "-arch=sm_90"}, "cubin sm_90"},
      {"debug", {"-G"}, "PTX compute_75"},
      {"debug_sm_90", {"-G", "-arch=sm_90"}, "cubin sm_90"},
      {"rdc", {"-rdc=true", "-arch=sm_90"}, "cubin sm_90"},
      {"rdc_defaults", {"-rdc=true"}, "cubin sm_90"},
      {"rdc_ptx_only", {"-rdc=true", "-gencode=arch=compute_80,code=compute_80"}, "cubin sm_90"},
      {"per_thread", {"--default-stream", "per-thread"}, "PTX compute_75"},
  };
}

class Samples : public testing::TestWithParam<Build> {
 protected:
  // The shared and the static program.
  Words Make(const Words& sources) {
    const Build& build = GetParam();
    Words objects;
    for (const std::string& source : sources) {
      objects.push_back(folder_ / (std::to_string(objects.size()) + ".o"));
      EXPECT_TRUE(
          Nvcc(build.flags + Words{"-c", Source("samples/" + source), "-o", objects.back()}));
    }
    if (build.rdc()) {
      EXPECT_TRUE(Nvcc(build.flags + objects + Words{"-dlink", "-o", folder_ / "linked.o"}));
      objects = objects + Words{folder_ / "linked.o", "-lcudadevrt"};
    }
    EXPECT_TRUE(Nvcc(objects + LinkShared() + Words{"-o", folder_ / "shared"}));
    EXPECT_TRUE(Nvcc(objects + LinkStatic() + Words{"-o", folder_ / "static"}));
    return {folder_ / "shared", folder_ / "static"};
  }

  TemporaryFolder folder_;
};

TEST_P(Samples, ReachTheDryRunDriver) {
  for (const std::string& program : Make({"vector_add.cu"})) {
    const Outcome outcome = Execute({program}, OnDryRun());
    // The dry-run driver's linker drops parameters, so it may refuse cuFuncGetParamInfo.
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("_Z10vector_addPKfS0_Pfi<<<4, 256, 0>>> " + GetParam().runs),
                      Not(testing::ContainsRegex("[^o] -> error")), Not(HasSubstr("mycudart:"))));
    EXPECT_EQ(outcome.err.find("[per-thread stream]") != std::string::npos,
              GetParam().name == "per_thread");
    EXPECT_EQ(outcome.out, "vector_add: 0 of 1024 results are right\n");  // No kernel ran.
  }
}

TEST_P(Samples, GiveRightResultsWithoutNvidiasRuntime) {
  SKIP_WITHOUT_GPU();
  if (GetParam().runs == "cubin sm_90" && GpuArchitecture() != 90)
    GTEST_SKIP() << "It needs sm_90.";
  std::vector<Words> samples = {{"vector_add.cu"}, {"variables.cu"}, {"streams.cu"}};
  if (GetParam().rdc()) samples.push_back({"nested/main.cu", "nested/triangle.cu"});
  for (const Words& sources : samples) {
    for (const std::string& program : Make(sources)) {
      SCOPED_TRACE(sources[0] + " as " + program);
      // The dynamic linker writes what it loads to files of its own.
      const TemporaryFolder log;
      const Outcome outcome =
          Execute({program}, OnGpu() + Words{"LD_DEBUG=files", "LD_DEBUG_OUTPUT=" + log / "ld"});
      EXPECT_EQ(outcome.status, 0) << outcome;
      EXPECT_EQ(outcome.err, "");
      EXPECT_THAT(ReadFile(*std::filesystem::directory_iterator(log / "")),
                  AllOf(HasSubstr("libcuda.so.1"), Not(HasSubstr("libcudart"))));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Built, Samples, testing::ValuesIn(Builds()),
                         testing::PrintToStringParamName());

class ByClang : public testing::Test {
 protected:
  static constexpr const char* kSample = MYCUDART_BUILD_DIR "/samples/streams_clang";
  void SetUp() override {
    if (!std::filesystem::exists(kSample)) GTEST_SKIP() << "It needs clang 22 or newer.";
  }
};

TEST_F(ByClang, ASampleReachesTheDryRunDriver) {
  EXPECT_THAT(
      Execute({kSample}, OnDryRun()).err,
      AllOf(HasSubstr(">>> cubin sm_90"), Not(HasSubstr("error")), Not(HasSubstr("mycudart:"))));
}

TEST_F(ByClang, ASampleGivesRightResults) {
  if (GpuArchitecture() != 90) GTEST_SKIP() << "It needs sm_90.";
  const Outcome outcome = Execute({kSample}, OnGpu());
  EXPECT_EQ(outcome.status, 0) << outcome;
}

void ExpectSm80OnlyIsExplained(const Words& environment) {
  const TemporaryFolder folder;
  ASSERT_TRUE(Nvcc(Words{"-gencode=arch=compute_80,code=sm_80", Source("samples/vector_add.cu"),
                         "-o", folder / "app"} +
                   LinkShared()));
  const Outcome outcome = Execute({folder / "app"}, environment);
  EXPECT_THAT(
      outcome.err,
      AllOf(HasSubstr("cannot load vector_add(float const*, float const*, float*, int) from " +
                      folder / "app"),
            HasSubstr("cubin sm_80: runs only on sm_80 to sm_89"),
            HasSubstr("-gencode arch=compute_"),
            HasSubstr("cudaGetLastError() failed: no kernel image is available for execution "
                      "on the device (209)")));
}

TEST(Sm80Only, IsExplainedOnTheDryRunDriver) { ExpectSm80OnlyIsExplained(OnDryRun()); }

TEST(Sm80Only, IsExplainedOnAGpu) {
  SKIP_WITHOUT_GPU();
  if (GpuArchitecture() / 10 == 8) GTEST_SKIP() << "It runs on this GPU.";
  ExpectSm80OnlyIsExplained(OnGpu());
}

}  // namespace
}  // namespace mycudart::test
