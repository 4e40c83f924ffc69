// The libraries as files: what they export, need and install, and how they take over a program.
#include <set>
#include <sstream>

#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

using testing::Each;
using testing::MatchesRegex;
using testing::StartsWith;

constexpr const char* kShared = MYCUDART_BUILD_DIR "/lib/libmycudart.so";

std::set<std::string> Exports(const std::string& library) {
  std::istringstream lines(
      Execute({"nm", "-D", "--defined-only", "--format=just-symbols", library}).out);
  std::set<std::string> names(std::istream_iterator<std::string>{lines}, {});
  std::erase_if(names, [](const std::string& name) { return name.starts_with("libcudart.so"); });
  return names;
}

TEST(Library, ExportsWhatNvidiasDoesInItsVersionNode) {
  std::set<std::string> ours = Exports(kShared);
  std::erase_if(ours, [](const std::string& name) {
    return name.starts_with("mycudart") || name.starts_with("__gmon_start__");
  });
  EXPECT_THAT(ours, testing::ContainerEq(Exports(MYCUDART_NVIDIA_RUNTIME)));
  EXPECT_GE(ours.size(), 422);
}

TEST(Library, NeedsNeitherNvidiasLibrariesNorAbseilNorLibstdcxx) {
  EXPECT_THAT(Execute({"readelf", "-d", kShared}).out,
              AllOf(HasSubstr("[libmycudart.so.13]"), HasSubstr("NODELETE"),
                    Not(HasSubstr("[libcuda")), Not(HasSubstr("absl")), Not(HasSubstr("stdc++"))));
}

TEST(Library, TheCommandStartsWithoutLoadingLibstdcxx) {
  EXPECT_THAT(Execute({"readelf", "-d", kCommand}).out,
              AllOf(HasSubstr("[libelf"), Not(HasSubstr("stdc++"))));
}

TEST(Library, TheStaticFormIsHiddenInAPlugIn) {
  const TemporaryFolder folder;
  ASSERT_TRUE(Nvcc(Words{"-shared", "-Xcompiler=-fPIC", Source("samples/vector_add.cu"), "-o",
                         folder / "plugin.so"} +
                   LinkStatic()));
  EXPECT_THAT(Exports(folder / "plugin.so"),
              testing::AllOf(testing::Contains("main"),
                             Each(Not(testing::ContainsRegex("^_*cuda|mycudart|ZSTD|LZ4")))));
}

TEST(Library, TheStaticFormReleasesItsContextWithItsPlugIn) {
  const TemporaryFolder folder;
  ASSERT_TRUE(Nvcc(
      Words{"-shared", "-Xcompiler=-fPIC", TestSource("plugin.cu"), "-o", folder / "plugin.so"} +
      LinkStatic()));
  ASSERT_TRUE(Nvcc(Words{TestSource("plugin_host.cu"), "-o", folder / "host"} + LinkShared()));
  const std::string calls =
      Execute({folder / "host", folder / "plugin.so", folder / "plugin.so"}, OnDryRun()).err;
  const auto count = [&](const std::string& call) {
    size_t found = 0;
    for (size_t at = 0; (at = calls.find(call, at + 1)) != std::string::npos;) ++found;
    return found;
  };
  EXPECT_GT(count("cuDevicePrimaryCtxRetain"), 1000);
  EXPECT_EQ(count("cuDevicePrimaryCtxRetain"), count("cuDevicePrimaryCtxRelease"));
}

TEST(Library, ARepeatLaunchTakesNoLockAndAllocatesNothing) {
  const TemporaryFolder folder;
  ASSERT_TRUE(Nvcc(Words{TestSource("repeat_launch.cu"), "-o", folder / "app"} + LinkShared()));
  const Outcome outcome = Execute({folder / "app"}, OnDryRun());
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "first: some\nrepeat: none\n");
}

// NVIDIA's containers have their driver on that path.
TEST(Library, TheSuitesIgnoreOtherCopiesOnTheLibraryPath) {
  const TemporaryFolder folder;
  for (const char* name : {"libcuda.so.1", "libmycudart.so.13"})
    std::filesystem::create_symlink(MYCUDART_NVIDIA_RUNTIME, folder / name);
  EXPECT_THAT(
      Execute({"ldd", MYCUDART_BUILD_DIR "/tests/dryrun_test"}, {LibraryPath({folder / ""})}).out,
      AllOf(HasSubstr("dry-run/libcuda.so.1"), HasSubstr("../lib/libmycudart.so.13")));
}

TEST(Library, WithoutADriverItSaysWhichIsNeeded) {
  if (FindInDriver("cuInit") != nullptr) GTEST_SKIP() << "This machine has a driver.";
  const Outcome outcome = Execute({MYCUDART_BUILD_DIR "/samples/vector_add"});
  EXPECT_THAT(outcome.err, AllOf(StartsWith("mycudart: no NVIDIA driver was found"),
                                 HasSubstr("driver 580 or newer"), HasSubstr("(35)")));
}

// Built for NVIDIA's shared runtime, and run on an installed copy of ours.
class Preload : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(Install(folder_ / "prefix"));
    ASSERT_TRUE(Nvcc({"-cudart", "shared", TestSource("whose_runtime.cu"), "-o", app_}));
  }

  TemporaryFolder folder_;
  std::string app_ = folder_ / "app";
  std::string lib_ = folder_ / "prefix/lib";
};

TEST_F(Preload, TheAliasKeepsNvidiasFileOutOfTheProcess) {
  const Outcome outcome =
      Execute({app_}, {LibraryPath({lib_ + "/mycudart", lib_ + "/mycudart/dry-run"}),
                       "LD_PRELOAD=libcudart.so.13"});
  EXPECT_THAT(outcome.out, MatchesRegex("value 0 from .*/prefix/lib/.*libmycudart.so.13\n"))
      << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Preload, NvccLinksToTheAliasInOneStep) {
  ASSERT_TRUE(
      Nvcc({"-rdc=true", Source("samples/nested/main.cu"), Source("samples/nested/triangle.cu"),
            "-cudart", "shared", "-L", lib_ + "/mycudart", "-o", app_}));
  EXPECT_THAT(Execute({"readelf", "-d", app_}).out,
              AllOf(HasSubstr("[libmycudart.so.13]"), Not(HasSubstr("[libcudart"))));
  EXPECT_THAT(Execute({app_}, OnDryRun({lib_})).err, HasSubstr("fill_tablePi<<<1, 16, 0>>>"));
}

TEST_F(Preload, TakesOverAProgramOnAGpu) {
  SKIP_WITHOUT_GPU();
  const Outcome plain = Execute({app_}, {LibraryPath({lib_}), "LD_PRELOAD=libmycudart.so"});
  EXPECT_THAT(plain.out, MatchesRegex("value 42 from .*/libmycudart.so\n.*")) << plain;
  const Outcome alias =
      Execute({app_}, {LibraryPath({lib_ + "/mycudart"}), "LD_PRELOAD=libcudart.so.13"});
  EXPECT_THAT(alias.out, MatchesRegex("value 42 from .*/libmycudart.so.13\n")) << alias;
  EXPECT_EQ(plain.err + alias.err, "");
}

}  // namespace
}  // namespace mycudart::test
