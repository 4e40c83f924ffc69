// mycudart debug and status on the dry-run driver, with core dumps that are made up.
#include "programs/debug.h"

#include <csignal>
#include <fstream>

#include "support/made_up_dump.h"

namespace mycudart::test {
namespace {

using testing::ContainsRegex;
using testing::IsEmpty;

class Debug : public testing::Test, protected InFolder {
 protected:
  Outcome Command(const Words& words, const Words& environment = {}) const {
    return RunThere(Words{kCommand} + words, environment + Words{LibraryPath({kDryRun})});
  }

  // The words that run a plant of faults.cu, which leaves that dump.
  Words WithDump(const std::string& plant, const std::string& dump = MadeUpDump().Write()) const {
    std::ofstream(folder / "dump") << dump;
    return {kFaultsOurs, plant, folder / "dump"};
  }

  // A program of tests/dryrun/planted.cc. It finds the driver's own functions behind the shim.
  Outcome Planted(const Words& words, const std::string& name, Words environment = {}) const {
    environment.push_back(std::string("LD_PRELOAD=") + kLibraries +
                          "/mycudart/libmycudart_shim.so:" + kDryRun + "/libcuda.so.1");
    return Command(
        words + Words{MYCUDART_BUILD_DIR "/tests/dryrun_test", "--gtest_also_run_disabled_tests",
                      "--gtest_filter=DISABLED_Planted." + name},
        environment);
  }
};

TEST_F(Debug, AHealthyProgramKeepsItsOutputAndStatusAndLeavesNothing) {
  const Outcome outcome = Command({"debug", "sh", "-c", R"("$0" none; exit 7)", kFaultsOurs});
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "0\n");
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(Files(), IsEmpty());
}

TEST_F(Debug, NamesTheKernelItsLineAndItsLaunchWithTheHostFarAhead) {
  const Outcome outcome = Command(Words{"debug", "-o", "my report"} + WithDump("far_back"));
  EXPECT_EQ(outcome.status, 128 + SIGABRT);
  EXPECT_THAT(
      outcome.err,
      testing::MatchesRegex(
          "mycudart: illegal address in scatter<float>, block \\(2,0,0\\) threads \\(0,0,0\\) to "
          "\\(31,0,0\\), in process [0-9]+ \\(faults_ours\\)\n"
          "  at scatter.cu:41\n"
          "  scatter<float><<<4, 32, 0, stream 0>>>\\(float\\* null, long 0\\)\n"
          "  launched from Plant at /[^\n]*" +
          Marked("launch far_back") +
          "\n      from main at [^\n]*\n"
          "mycudart: the report is also in my report\n"));
  EXPECT_THAT(outcome.err, testing::StartsWith(ReadFile(folder / "my report")));
}

TEST_F(Debug, FindsAGraphsKernelAndWhereItsMemoryWasFreed) {
  const Outcome outcome =
      Command(Words{"debug"} + WithDump("graph", MadeUpDump{.has_exited = true}.Write()));
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("scatter<float>, kernel 2 of graph 1, in process"),
                    HasSubstr("stream 1>>>(float* #2 (freed), long 1024)"),
                    HasSubstr(Marked("launch graph")),
                    ContainsRegex("#2 was 4 MiB, allocated in Allocate at [^,]*" +
                                  Marked("allocate") + ", and freed in [^,]*" + Marked("free"))));
}

TEST_F(Debug, TellsLaunchesOfOneKernelApartByTheirArgumentsOrElseSaysSo) {
  EXPECT_THAT(Command(Words{"debug"} + WithDump("repeated")).err,
              AllOf(HasSubstr(Marked("launch repeated") + "\n"), Not(HasSubstr(", or ")),
                    HasSubstr("3 launches of it were in flight, and only this one has")));
  EXPECT_THAT(Command(Words{"debug"} + WithDump("twice")).err,
              AllOf(HasSubstr(Marked("launch twice") + ", or "), HasSubstr(Marked("launch again")),
                    HasSubstr("2 launches of it were in flight, and 2 have")));
  EXPECT_THAT(
      Command(Words{"debug"} + WithDump("repeated", MadeUpDump{.has_exited = true}.Write())).err,
      AllOf(HasSubstr("the dump does not say which"), Not(HasSubstr("<<<"))));
}

TEST_F(Debug, AFaultInAChildIsAFailureWhateverTheParentMakesOfIt) {
  const Outcome outcome =
      Command(Words{"debug", "--json", "-o", "r.json", "sh", "-c", R"("$@"; "$@"; true)", "sh"} +
              WithDump("far_back", MadeUpDump{.kernel = "a\x1b[2J\xff"}.Write()));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, Not(HasSubstr("\x1b")));
  const auto reports = nlohmann::json::parse(ReadFile(folder / "r.json")).at("reports");
  ASSERT_EQ(reports.size(), 2);
  EXPECT_NE(reports[0].at("process"), reports[1].at("process"));
  EXPECT_EQ(reports[0].at("exception"), "illegal address");
  EXPECT_EQ(reports[0].at("lines"), Words{"scatter.cu:41"});
  EXPECT_EQ(reports[0].at("launches_in_flight"), 0);
}

TEST_F(Debug, WithoutADumpItStillNamesTheLaunchThatWasInAnAssertion) {
  const Outcome outcome = Planted({"debug"}, "AssertionWithoutADump");
  EXPECT_EQ(outcome.status, 128 + SIGABRT);
  EXPECT_THAT(
      outcome.err,
      AllOf(ContainsRegex("1 launch with assertions had begun and not ended:\n +1  quiet<<<2, 1,"),
            Not(HasSubstr("the wait gave"))));
}

TEST_F(Debug, AProcessThatMakesNoCallAfterItsDumpIsReportedAndEnded) {
  WithDump("none");
  const Outcome outcome = Planted({"debug"}, "DumpAndNoFurtherCall");
  EXPECT_EQ(outcome.status, 128 + SIGABRT);
  EXPECT_THAT(outcome.err, HasSubstr("illegal address in scatter"));
}

TEST_F(Debug, WithoutAReadableDumpItSaysSoAndListsTheSuspects) {
  EXPECT_THAT(
      Command(Words{"debug"} + WithDump("far_back", MadeUpDump().Write().substr(0, 999))).err,
      AllOf(HasSubstr("dump cannot be read"), HasSubstr("1,001 launches not seen to finish"),
            HasSubstr(Marked("launch far_back") + "  [argument 1 is null]")));
  const Outcome outcome = Planted({"debug"}, "IgnoredFault");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("(700)"), HasSubstr("wrote no GPU core dump"),
                                 HasSubstr("probe<<<1, 1, 0, stream 1>>>(#1)")));
}

TEST_F(Debug, AHangInAnyFunctionThatCanBlockEndsAtTheTimeout) {
  for (const std::string function :
       {"cuInit", "cuDevicePrimaryCtxRetain", "cuStreamCreate", "cuLibraryGetKernel"}) {
    const Outcome outcome =
        Planted({"debug", "--timeout", "0.5"}, "HangInChosenFunction", {"HANG_IN=" + function});
    EXPECT_EQ(outcome.status, 124) << function;
    EXPECT_THAT(outcome.err, HasSubstr("has been in " + function));
  }
}

TEST_F(Debug, ABlockedCallNamesTheHostFunctionsThatWereNotSeenToFinish) {
  EXPECT_THAT(Planted({"debug", "--timeout", "0.5"}, "HangBehindAHostFunction").err,
              AllOf(HasSubstr("host function 2 in stream 2 was not seen"),
                    Not(HasSubstr("host function 1"))));
}

TEST_F(Debug, AHostFunctionThatBlocksItsStreamIsNamedAndNoLaunchIsBlamed) {
  const auto blocks = ContainsRegex("stream 0 has been in host function Dawdle for [0-9.]+ s");
  EXPECT_THAT(
      Command({"debug", "--timeout", "0.5", kFaultsOurs, "host_function"}).err,
      AllOf(blocks, ContainsRegex("queued from Plant at [^\n]*" + Marked("host function"))));
  // Unlike the dry-run driver, the CPU device goes on to queue the next launch.
  const char* script = R"("$0" run --cpu "$1" host_function > /dev/null &
      for i in $(seq 100); do "$0" status $! | grep -q Synchronize && break; sleep 0.05; done
      sleep 0.2; "$0" status $! | sed -n '/has been in cu/,$p'; kill $!)";
  EXPECT_THAT(
      RunThere({"sh", "-c", script, kCommand, kFaultsOurs}).out,
      AllOf(blocks,
            HasSubstr("cannot start until a host function returns:\n        1  innocent<<<2"),
            Not(HasSubstr("innocent<<<1")), Not(HasSubstr("that it waits for"))));
}

TEST_F(Debug, AStackThatIsDeeperThanTheLimitIsCalledAnOverflow) {
  const auto report = [&](bool is_in_call) {
    const MadeUpDump dump{.exception = 5, .is_in_call = is_in_call};
    return Command(Words{"debug"} + WithDump("far_back", dump.Write())).err;
  };
  EXPECT_THAT(report(true),
              HasSubstr("used 1,152 bytes of stack, and cudaLimitStackSize is 1,024"));
  EXPECT_THAT(report(false), Not(HasSubstr("overflow")));
}

TEST_F(Debug, AStreamHasOneNumberInEveryReport) {
  const std::string other = "other<<<1, 1, 0, stream 2>>>";
  const auto says = [&](const Words& words) { return Planted(words, "FaultInTwoStreams").err; };
  EXPECT_THAT(says({"run"}), AllOf(HasSubstr(other), HasSubstr("probe<<<1, 1, 0, stream 1>>>")));
  EXPECT_THAT(says({"debug"}), HasSubstr(other));
  for (const Words& options : {Words{}, Words{"--calls"}, Words{"-k", "other"}}) {
    EXPECT_THAT(Lines(says(Words{"trace"} + options), "other<"),
                testing::ElementsAre(HasSubstr(other)));
    says(Words{"trace", "-o", "run.trace"} + options);
    EXPECT_THAT(Command({"report", "-k", "other", "run.trace"}).out, HasSubstr(other));
  }
}

TEST_F(Debug, ABlockedCallIsReportedOnceWithWhatItWaitsForAndTheJobGoesOn) {
  const Outcome outcome = Planted({"debug"}, "ShortHang", {"MYCUDART_HANG_SECONDS=0.3"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(
      outcome.err,
      testing::MatchesRegex("mycudart: thread [0-9]+ of process [^\n]* has "
                            "been in cuStreamSynchronize for [0-9.]+ s\n"
                            "  called from WaitForStream\n      from TestBody\n      from [^\n]*\n"
                            "  1 launch that it waits for, oldest first:\n"
                            " +1  probe<<<[^\n]*\n"
                            "  1 launch that it may wait for, oldest first:\n +1  other<<<[^\n]*\n"
                            "mycudart: the report is also in [^\n]*\n"));
}

TEST_F(Debug, ATimeoutEndsAJobThatIsBlockedInAWaitOrALaunch) {
  for (const auto& [plant, call] : {std::pair("LongHang", "in cuStreamSynchronize"),
                                    std::pair("BlockedLaunch", "in a launch of probe")}) {
    const Outcome outcome = Planted({"debug", "--timeout", "0.3"}, plant);
    EXPECT_EQ(outcome.status, 124);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(call), HasSubstr("no request for a GPU core dump")));
  }
}

TEST_F(Debug, ATimeoutAlsoEndsProcessesThatUseNoCuda) {
  const Outcome outcome = Planted(
      {"debug", "--timeout", "0.3", "sh", "-c", R"((sleep 30 & echo $! > pid); "$@")", "sh"},
      "LongHang");
  EXPECT_EQ(outcome.status, 124);
  // It may be yet to be reaped, but then it has no program.
  const int orphan = std::stoi(ReadFile(folder / "pid"));
  EXPECT_FALSE(std::filesystem::exists("/proc/" + std::to_string(orphan) + "/exe"));
}

TEST_F(Debug, AProcessThatOutlastsItsParentIsStillWatched) {
  const Outcome outcome =
      Planted({"debug", "sh", "-c", R"("$@" & until [ -e started ]; do sleep 0.02; done)", "sh"},
              "LateFault");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the GPU has faulted"));
}

TEST_F(Debug, AFaultThatShowsOnlyAfterAWaitHasSucceededIsThatWaitsError) {
  const Outcome outcome = Planted({"debug"}, "FaultAfterWait");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("the wait gave 700"), HasSubstr("probe<<<")));
}

TEST_F(Debug, AProcessThatCannotBeWatchedSaysSoAndItsFaultStillFailsTheJob) {
  const Outcome outcome =
      Planted({"debug", "sh", "-c", R"(ulimit -f 1000; "$@")", "sh"}, "IgnoredFault");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("cannot watch process"), HasSubstr("probe<<<")));
}

TEST_F(Debug, AHealthyRunEmptiesAnOlderReport) {
  Planted({"debug", "--json", "-o", "r"}, "IgnoredFault");
  EXPECT_EQ(nlohmann::json::parse(ReadFile(folder / "r")).at("reports").size(), 1);
  Planted({"debug", "--json", "-o", "r"}, "CuredShortage");
  EXPECT_EQ(nlohmann::json::parse(ReadFile(folder / "r")).at("reports").size(), 0);
}

TEST_F(Debug, RunningOutOfMemoryListsWhatHoldsItByLine) {
  const Outcome outcome = Command({"debug", kFaultsOurs, "exhaust"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("asked for 1 PiB"), HasSubstr(Marked("exhaust")),
                                 ContainsRegex("8 MiB  Allocate at [^\n]*" + Marked("allocate") +
                                               " \\(2 allocations")));
}

// MYCUDART_TEST_PYTHONS may list more interpreters, with colons between them.
TEST_F(Debug, ReadsPythonLinesWithoutTheGil) {
  std::istringstream pythons(std::string("python3:") +
                             (std::getenv("MYCUDART_TEST_PYTHONS") ?: ""));
  for (std::string python; std::getline(pythons, python, ':');) {
    const std::string script = "python_sites.py";
    const Outcome outcome = Command({"debug", python, TestSource(script)});
    const std::string version = Execute({python, "-V"}).out;
    EXPECT_EQ(outcome.status, 0) << outcome;
    if (!testing::Value(version, ContainsRegex("3\\.1[1-5]\\."))) {
      EXPECT_THAT(outcome.err,
                  AllOf(HasSubstr("322 KiB  an unknown line (Python 3."), Not(HasSubstr(".py"))));
      continue;
    }
    EXPECT_THAT(outcome.err,
                AllOf(ContainsRegex("2 KiB  [^\n]*" + Marked("function", script) + " \\(2 "),
                      ContainsRegex("4 KiB  [^\n]*" + Marked("generator", script) + "\n"),
                      ContainsRegex("8 KiB  [^\n]*" + Marked("library", script) + "\n"),
                      ContainsRegex("200 KiB  [^\n]*" + Marked("constructor", script) + " \\(100 "),
                      HasSubstr("8 KiB  été/模型\U0001F600.py:2\n")))
        << version;
  }
}

TEST_F(Debug, AScriptDoesNotInheritTheLinesOfOneThatWasFreed) {
  EXPECT_THAT(Command({"debug", "python3", TestSource("python_scripts.py")}).err,
              AllOf(HasSubstr("20 KiB  20/step.py:1\n"), HasSubstr("19 KiB  19/step.py:1\n"),
                    HasSubstr("18 KiB  18/step.py:1\n")));
}

TEST_F(Debug, APythonThatWasNeverStartedHasNoThreads) {
  // It has just what is looked for of libpython and libtorch, and is in a backward pass.
  std::ofstream(folder / "torch.cc") << R"(
      namespace torch::autograd { int get_current_graph_task_id() { return 1; } }
      extern "C" {
      unsigned long Py_Version = 0x030B0000;
      int Py_IsFinalizing() { return 0; }
      void* PyGILState_GetThisThreadState() { return nullptr; }
      void* PyInterpreterState_Main() { return nullptr; }
      void* PyInterpreterState_ThreadHead(void** interpreter) { return *interpreter; }
      })";
  const std::string library = folder / "libtorch_cpu.so";
  ASSERT_TRUE(Succeeds({"c++", "-shared", "-fPIC", folder / "torch.cc", "-o", library}));
  EXPECT_EQ(
      Command({"debug", MYCUDART_BUILD_DIR "/tests/traced_ours"}, {"LD_PRELOAD=" + library}).status,
      0);
}

TEST_F(Debug, APoolingLayerIsNoPool) {
  std::ofstream(folder / "app.cc") << R"(
      extern "C" int cudaMalloc(void**, unsigned long);
      void* memory;
      struct MaxPoolLayer { static void Allocate() { cudaMalloc(&memory, 2 << 20); } };
      struct MemoryPool { static void Allocate() { cudaMalloc(&memory, 1 << 20); } };
      int main() { MaxPoolLayer::Allocate(), MemoryPool::Allocate(), cudaMalloc(&memory, 1ul << 50); })";
  ASSERT_TRUE(
      Succeeds({"c++", "-g", folder / "app.cc", "-o", folder / "app", Concat("-L", kLibraries),
                "-lmycudart", Concat("-Wl,-rpath,", kLibraries)}));
  EXPECT_THAT(
      Command({"debug", "./app"}).err,
      AllOf(ContainsRegex("2 MiB  [^\n]*Allocate at [^\n]*app.cc:4"), HasSubstr("1 MiB  a pool")));
}

TEST_F(Debug, StacksAreCountedAfterAGraphsFirstLaunch) {
  EXPECT_THAT(Planted({"debug"}, "GraphTwice").err, HasSubstr("stacks were asked for 1 times"));
}

TEST_F(Debug, PassesOnASignalAndGivesTheProgramsStatus) {
  EXPECT_EQ(
      Command({"debug", "sh", "-c", "trap 'exit 9' TERM; kill $PPID; while :; do sleep 0.05; done"})
          .status,
      9);
  EXPECT_EQ(Command({"debug", "./absent"}).status, 127);
  EXPECT_THAT(Files(), IsEmpty());
}

TEST_F(Debug, RefusesWhatItCannotDoBeforeTheProgramRuns) {
  std::ofstream(folder / "train.py") << "precious";
  for (const Words& options :
       {Words{"-o", "train.py"}, Words{"--timeout", "0"}, Words{"--hang-after", "nan"}}) {
    const Outcome outcome = Command(Words{"debug"} + options + Words{"echo", "ran"});
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_EQ(outcome.out, "");
  }
  EXPECT_THAT(Command({"debug", "true"}, {"MYCUDART_SHIM=0"}).err,
              HasSubstr("needs a driver and the shim"));
  EXPECT_EQ(ReadFile(folder / "train.py"), "precious");
}

TEST_F(Debug, StatusShowsALiveProcessAndLeavesNothing) {
  EXPECT_THAT(Planted({"run"}, "AskedForItsStatus").err,
              AllOf(HasSubstr("has made 2 launches"), HasSubstr("3 MiB  #1\n"),
                    ContainsRegex("in cuStreamSynchronize for [0-9.]+ s\n  1 launch that it waits "
                                  "for[^\n]*\n +1  probe")));
  EXPECT_THAT(Planted({"debug"}, "AskedForItsStatus").err,
              AllOf(HasSubstr("3 MiB  WaitForStream"), HasSubstr("called from WaitForStream")));
  EXPECT_THAT(Files(), IsEmpty());
  EXPECT_THAT(Command({"status", std::to_string(getpid())}).err,
              HasSubstr("nor any below it has started CUDA"));
  EXPECT_THAT(Command({"status", "-5"}).status, testing::Ne(0));
}

TEST_F(Debug, ARecordingThatEndsInAKillShowsTheCallThatNeverReturned) {
  EXPECT_EQ(Planted({"trace", "-o", "t"}, "Killed").status, 128 + SIGKILL);
  EXPECT_THAT(
      Lines(Command({"report", "t"}).out, "never"),
      testing::ElementsAre(testing::StartsWith("cuStreamSynchronize never returned  [pid ")));
  Planted({"trace", "--calls", "-o", "t"}, "Killed");
  EXPECT_THAT(Lines(Command({"report", "--summary", "t"}).out, "never"),
              testing::ElementsAre(
                  HasSubstr("cudaStreamSynchronize never returned from cuStreamSynchronize")));
  Planted({"trace", "--calls", "-o", "t"}, "IgnoredFault");
  EXPECT_THAT(Command({"report", "t"}).out,
              AllOf(HasSubstr("cudaDeviceReset"), Not(HasSubstr("never"))));
}

}  // namespace
}  // namespace mycudart::test
