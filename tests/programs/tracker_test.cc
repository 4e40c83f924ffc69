// What the tracker tells its two sinks, and that no layer changes a call's outcome.
#include <regex>

#include "programs/c_programs.h"

namespace mycudart::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;
using testing::StartsWith;

class EveryForm : public testing::TestWithParam<const char*> {
 protected:
  Outcome Under(const Words& command, const Words& environment = {}) const {
    const Words program = {std::string(MYCUDART_BUILD_DIR "/tests/") + GetParam(), folder_ / ""};
    return Execute(command + program,
                   Words{LibraryPath({kDryRun}), "MYCUDART_CPU=1"} + environment);
  }

  TemporaryFolder folder_;
};

TEST_P(EveryForm, GivesTheSameUnderEachLayerAsOnTheDriverAlone) {
  const std::string alone = Under({}).out;
  EXPECT_THAT(alone, AllOf(HasSubstr("count = 14\n"), HasSubstr("count = 127\n"),
                           HasSubstr("calls = 2\n"), EndsWith("cuCtxDestroy(context) = 0\n")));
  const Words fast = {"MYCUDART_BATCH_WAIT_US=60000000", "MYCUDART_COPY_THREADS=2"};
  EXPECT_EQ(Under({kCommand, "run"}).out, alone);
  EXPECT_EQ(Under({kCommand, "run", "--fast"}, fast).out, alone);
  EXPECT_EQ(Under({kCommand, "debug"}).out, alone);
  EXPECT_EQ(Under({kCommand, "trace", "--calls", "--fast"}, fast).out, alone);
}

// The program is linked to the driver, so the shim comes too late for the dynamic linker.
TEST_P(EveryForm, IsTracedByAPreloadAloneAsByTheCommand) {
  const auto untimed = [](const Outcome& outcome) {
    return std::regex_replace(testing::PrintToString(Lines(outcome.err)),
                              std::regex("[0-9.]+[num]s|0x[0-9a-f]+|\\{[^}]*\\}"), "");
  };
  const Outcome by_command = Under({kCommand, "trace", "--calls"});
  EXPECT_EQ(Launches(by_command.err).size(), 12);
  EXPECT_THAT(Lines(by_command.err, "host function"),
              ElementsAre(StartsWith("cuLaunchHostFunc: host function 1, "),
                          StartsWith("cuStreamAddCallback: host function 2, ")));
  EXPECT_EQ(untimed(Under({}, {"MYCUDART_TRACE=calls",
                               std::string("LD_PRELOAD=") + kLibraries + "/libmycudart.so"})),
            untimed(by_command));
}

INSTANTIATE_TEST_SUITE_P(DefaultStreams, EveryForm,
                         testing::Values("every_form", "every_form_per_thread"),
                         [](const auto& program) { return program.param; });

using Tracker = WithCPrograms;

// cuBLAS opens the driver in a constructor, and keeps what it looks up there.
TEST_F(Tracker, APreloadAloneSeesALibraryThatOpensTheDriverBeforeMain) {
  const std::string library = Make("libearly.so", R"(
      #include <dlfcn.h>
      static void* driver;
      static int (*launch)();
      __attribute__((constructor)) static void Open() {
        launch = dlsym(driver = dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
      }
      #define CALL(name) ((int (*)())dlsym(driver, name))
      int Work() {
        void *context, *module, *kernel;
        CALL("cuInit")(0), CALL("cuDevicePrimaryCtxRetain")(&context, 0), CALL("cuCtxSetCurrent")(context);
        CALL("cuModuleLoadData")(&module, ".version 8.0\n.target sm_75\n.entry gemm() { ret; }");
        CALL("cuModuleGetFunction")(&kernel, module, "gemm");
        return launch(kernel, 3, 1, 1, 32, 1, 1, 0, 0L, 0L, 0L);
      })");
  const std::string program = Make("app", "int main() { return Work(); }", {library});
  const Words environment = {LibraryPath({kLibraries, kDryRun}), "MYCUDART_TRACE=1",
                             "LD_PRELOAD=libmycudart.so"};
  const Outcome outcome = Execute({program}, environment);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(Lines(outcome.err), ElementsAre(StartsWith("gemm<<<3, 32, 0, stream 0>>>()")));
  EXPECT_THAT(outcome.err, Not(HasSubstr("mycudart:")));

  const Outcome without = Execute({program}, environment + Words{"MYCUDART_SHIM=0"});
  EXPECT_THAT(Lines(without.err), IsEmpty());
  EXPECT_THAT(without.err, HasSubstr("will go unseen"));
}

TEST_F(Tracker, EachFrameFromTheStubToTheDriverHasAReadableName) {
  if (!Succeeds({"gdb", "--version"})) GTEST_SKIP() << "It needs gdb.";
  const char* const program = MYCUDART_BUILD_DIR "/tests/traced_ours";
  const Outcome outcome = Execute(
      {"gdb", "-batch", "-nx", "-ex", "set breakpoint pending on", "-ex", "break cuLaunchKernelEx",
       "-ex", "run", "-ex", "continue", "-ex", "backtrace", "--args", program, "steps", "2"},
      {LibraryPath({kDryRun})});
  if (outcome.err.find("ptrace") != std::string::npos) GTEST_SKIP() << "gdb may not run here.";
  const std::string ours = outcome.out.substr(0, outcome.out.find("__cudaLaunchKernel"));
  EXPECT_THAT(outcome.out, HasSubstr("__cudaLaunchKernel"));
  EXPECT_THAT(ours, AllOf(HasSubstr("tracker::"), HasSubstr("diagnostics::"),
                          HasSubstr("mycudart::Launch("), Not(HasSubstr("lambda")),
                          Not(HasSubstr("Function<"))));
}

}  // namespace
}  // namespace mycudart::test
