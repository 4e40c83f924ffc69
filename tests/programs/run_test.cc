// mycudart run
#include <csignal>
#include <fstream>

#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

using testing::MatchesRegex;

Words Under(const Words& command) { return Words{kCommand, "run"} + command; }

class RunCommand : public testing::Test {
 protected:
  // A program that needs only a library with the name of CUDA 12's runtime.
  void MakeCuda12Program() {
    std::ofstream(folder_ / "main.c") << "int main() { return 7; }";
    ASSERT_TRUE(Succeeds({"cc", "-shared", "-xc", "/dev/null", "-Wl,-soname,libcudart.so.12", "-o",
                          folder_ / "libcudart.so.12"}));
    ASSERT_TRUE(Succeeds({"cc", folder_ / "main.c", "-Wl,--no-as-needed,-rpath,$ORIGIN",
                          folder_ / "libcudart.so.12", "-o", app_}));
  }

  TemporaryFolder folder_;
  std::string app_ = folder_ / "app";
  Words dry_run_ = {LibraryPath({kDryRun})};
};

TEST(KeepRuntime, LeavesOnlyTheShimEvenInsideAnotherRun) {
  const Words inner = {kCommand, "run", "--keep-runtime", "printenv", "LD_PRELOAD"};
  for (const Words& command : {inner, Words{kCommand, "run"} + inner}) {
    EXPECT_THAT(Execute(command, {LibraryPath({kDryRun})}).out,
                AllOf(HasSubstr("libmycudart_shim.so"), Not(HasSubstr("_preload")),
                      Not(HasSubstr("_alias"))));
  }
}

TEST(Commands, RefuseAnOptionOrAWordThatTheyDoNotKnow) {
  for (const Words& words : {Words{"inspect", kCommand, "--sm60"}, Words{"inspect", "a", "--", "b"},
                             Words{"report", "a", "--sumary"}, Words{"doctor", "--jsno"},
                             Words{"status", "1", "--al"}}) {
    const Outcome outcome = Execute(Words{kCommand} + words);
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("not expected"), HasSubstr(words.back())));
  }
}

TEST_F(RunCommand, PassesOnArgumentsAsTheyAre) {
  const Words command = {"printf", "[%s]", "a b", "--help", "--",
                         "-x",     "run",  "",    "[1,2]",  "$HOME"};
  for (const Words& words : {command, Words{"--"} + command}) {
    const Outcome outcome = Execute(Under(words));
    EXPECT_EQ(outcome.out, "[a b][--help][--][-x][run][][[1,2]][$HOME]");
    EXPECT_EQ(outcome.err, "");
  }
}

TEST_F(RunCommand, PassesOnExitStatusAndSignals) {
  EXPECT_EQ(Execute(Under({"sh", "-c", "exit 42"})).status, 42);
  EXPECT_EQ(Execute(Under({"sh", "-c", "kill -TERM $$"})).status, 128 + SIGTERM);
}

TEST_F(RunCommand, SaysWhyAProgramCannotBeRun) {
  const Outcome missing = Execute(Under({"no\x1bsuch"}));
  EXPECT_EQ(missing.status, 127);
  EXPECT_EQ(missing.err, "mycudart: cannot run no\\x1bsuch: No such file or directory\n");
  EXPECT_EQ(Execute(Under({folder_ / ""})).status, 126);
  EXPECT_THAT(Execute(Under({})).err, HasSubstr("needs a program"));
}

TEST_F(RunCommand, KeepsTheUsersOwnPreloads) {
  EXPECT_THAT(Execute(Under({"printenv", "LD_PRELOAD"}), {"LD_PRELOAD=libm.so.6"}).out,
              MatchesRegex("libm.so.6:.*mycudart.*\n"));
}

TEST_F(RunCommand, StartsAProgramThatHasAddressSanitizer) {
  std::ofstream(folder_ / "main.c") << "int main() { return 7; }";
  ASSERT_TRUE(Succeeds({"cc", "-fsanitize=address", folder_ / "main.c", "-o", app_}));
  EXPECT_EQ(Execute(Under({app_}), {"ASAN_OPTIONS=detect_leaks=0"}).status, 7);
}

TEST_F(RunCommand, BeatsAnRpathFromAPrefixWithASpace) {
  ASSERT_TRUE(Install(folder_ / "prefix"));
  const std::string toolkit = std::filesystem::path(MYCUDART_NVIDIA_RUNTIME).parent_path();
  ASSERT_TRUE(Nvcc({"-cudart", "shared", "-Xlinker", "--disable-new-dtags,-rpath," + toolkit,
                    TestSource("whose_runtime.cu"), "-o", app_}));
  for (const std::string& command : {folder_ / "prefix/bin/mycudart", std::string(kCommand)}) {
    const Outcome outcome = Execute({command, "run", app_}, dry_run_);
    EXPECT_THAT(outcome.out, MatchesRegex("value 0 from [^\n]*libmycudart[^\n]*\n")) << outcome;
    EXPECT_EQ(outcome.err, "");
  }
}

TEST_F(RunCommand, TellsOfAStaticRuntimeEvenInAStrippedProgram) {
  const Words sample = {Source("samples/vector_add.cu"), "-Xlinker=-s", "-o", app_};
  ASSERT_TRUE(Nvcc(sample));
  EXPECT_THAT(Execute(Under({"--no-shim", app_})).err,
              AllOf(HasSubstr("linked in statically"), HasSubstr("-cudart shared")));
  ASSERT_TRUE(Nvcc(sample + LinkStatic()));
  EXPECT_EQ(Execute(Under({app_}), dry_run_).err, "");
}

TEST_F(RunCommand, TellsOfAnotherMajorVersion) {
  MakeCuda12Program();
  const Outcome outcome = Execute(Under({app_}));
  EXPECT_EQ(outcome.status, 7);
  EXPECT_THAT(
      outcome.err,
      MatchesRegex(
          "mycudart: .*app needs libcudart.so.12, [^\n]* not installed for CUDA 12[^\n]*\n"));
}

TEST_F(RunCommand, TheRuntimeTellsOfAnotherMajorThatTheCommandCannotSee) {
  MakeCuda12Program();
  EXPECT_THAT(Execute(Under({"env", app_})).err,
              MatchesRegex("mycudart: [^\n]*libcudart.so.12 is loaded too[^\n]*\n"));
}

}  // namespace
}  // namespace mycudart::test
