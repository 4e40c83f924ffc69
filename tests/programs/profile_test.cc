// mycudart profile, and all that a recording has besides launches, with programs that really run.
#include "programs/profile.h"

#include <csignal>
#include <fstream>

#include "trace/format/reader.h"

namespace mycudart::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::StartsWith;

std::string InProfiled(const std::string& mark) { return Marked(mark, "profiled.cu"); }

class Profile : public InFolder, public testing::Test {
 protected:
  Outcome Command(const Words& words, const Words& environment = {}) const {
    return RunThere(Words{kCommand} + words, environment);
  }
  Outcome OnDryRunDriver(const Words& words) const {
    return Command(words, {LibraryPath({kDryRun})});
  }
};

class TraceOnEachDriver : public Profile, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "gpu") {
      SKIP_WITHOUT_GPU();
    }
  }
  std::string Trace(const Words& options, const char* scenario) const {
    const Words trace = GetParam() == "gpu" ? Words{"trace"} : Words{"trace", "--dry-run"};
    return Command(trace + options + Words{kProfiledOurs, scenario}).err;
  }
};

INSTANTIATE_TEST_SUITE_P(Driver, TraceOnEachDriver, testing::Values("dry_run", "gpu"),
                         [](const auto& instance) { return instance.param; });

TEST_F(Profile, SaysWhatWasLiveAtExitAndAtThePeakByLine) {
  const Outcome outcome = OnDryRunDriver({"profile", kProfiledOurs, "leaking"});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("peaked at 35 MiB"),
                                 ContainsRegex("32 MiB  Leaking at .*" + InProfiled("peak")),
                                 HasSubstr("1 allocation of 3 MiB was live at exit"),
                                 HasSubstr(InProfiled("device memory") + " (#38)")));
  EXPECT_EQ(Command({"report", "--summary", "profile.trace"}).out, outcome.out);
}

TEST_F(Profile, LeavesOutTheLinesOfAProgramThatHasBeenBuiltAgain) {
  std::filesystem::copy_file(kProfiledOurs, folder / "app");
  OnDryRunDriver({"profile", "./app", "leaking"});
  std::filesystem::last_write_time(folder / "app", std::filesystem::file_time_type::clock::now());
  EXPECT_THAT(Command({"report", "-s", "profile.trace"}).out,
              AllOf(HasSubstr("app has changed since"), Not(HasSubstr("profiled.cu"))));
}

TEST_F(Profile, GivesJsonAloneOnStdoutAndTheProgramsStatus) {
  const Outcome outcome = OnDryRunDriver({"profile", "--json", "-o", "my run", "sh", "-c",
                                          "echo hello; \"$0\" marked; exit 7", kProfiledOurs});
  EXPECT_EQ(outcome.status, 7);
  EXPECT_THAT(outcome.err, HasSubstr("hello\n"));
  EXPECT_EQ(RowOf(JsonOf(outcome)["launches"], "brief")["count"], 12);

  // An older recording must not pass for this run's.
  const Outcome absent = OnDryRunDriver({"profile", "-o", "my run", "./absent"});
  EXPECT_EQ(absent.status, 127);
  EXPECT_EQ(absent.out, "");
  EXPECT_THAT(Files(), ElementsAre("my run"));
}

TEST_F(Profile, SumsUpAProgramThatIsEndedByASignal) {
  const Outcome outcome = OnDryRunDriver(
      {"profile", "sh", "-c", "\"$0\" marked; kill $PPID; exec sleep 30", kProfiledOurs});
  EXPECT_EQ(outcome.status, 128 + SIGTERM);
  EXPECT_THAT(outcome.out, HasSubstr("  brief\n"));
}

TEST_F(Profile, SamplesThePythonLineBetweenTwoCalls) {
  std::istringstream pythons(std::string("python3:") +
                             (std::getenv("MYCUDART_TEST_PYTHONS") ?: ""));
  for (std::string python; std::getline(pythons, python, ':');) {
    if (!testing::Value(Execute({python, "-V"}).out, ContainsRegex("3\\.1[1-5]\\."))) continue;
    const std::string script = "python_pause.py";
    EXPECT_EQ(OnDryRunDriver({"profile", python, TestSource(script)}).status, 0);
    EXPECT_THAT(Lines(Command({"report", "profile.trace"}).out),
                AllOf(testing::SizeIs(3), Each(EndsWith(Marked("wait", script)))));
    std::ifstream file(folder / "profile.trace", std::ios::binary);
    std::map<uint64_t, std::string> sites;
    Words samples;
    trace::ReadRecording(file, [&](const trace::Event& event) {
      if (const auto* site = event.As<trace::Site>()) sites[site->id] = site->text;
      if (const auto* sample = event.As<trace::HostSample>())
        samples.push_back(sites[sample->site]);
    });
    EXPECT_THAT(samples, Contains(EndsWith(Marked("pause", script)))) << python;
  }
}

void ExpectHostLinesOfEverything(const std::string& lines) {
  EXPECT_THAT(
      Lines(lines, "cuMem") + Lines(lines, "cuStreamSync"),
      ElementsAre(HasSubstr(": copy of 1 KiB from pageable memory to the device, stream 0"),
                  HasSubstr("Async: memset of 4 KiB, stream 1"),
                  HasSubstr("Async: copy of 2 KiB from the device to pinned memory, stream 1"),
                  StartsWith("cuStreamSynchronize: stream 1")));
  EXPECT_THAT(
      Lines(lines, "range"),
      ElementsAre("range \"outer\" begins", "range \"été\" begins",
                  StartsWith("range \"outer\" ends after"), "range \"library: replay\" begins",
                  StartsWith("range \"library: replay\" ends"), StartsWith("range \"été\" ends")));
}

TEST_P(TraceOnEachDriver, HasCopiesWaitsAndRanges) {
  ExpectHostLinesOfEverything(Trace({"--calls"}, "everything"));
  EXPECT_EQ(Lines(Trace({}, "everything")), Launches(Trace({}, "everything")));
  Trace({"-o", "t"}, "everything");
  ExpectHostLinesOfEverything(Command({"report", "t"}).out);
  Trace({"--calls", "-o", "t"}, "everything");
  auto slices = CheckTimeline(JsonOf(Command({"report", "--perfetto", "-", "t"})));
  EXPECT_EQ(slices["outer"] + slices["été"] + slices["library: replay"], 3);
}

TEST_P(TraceOnEachDriver, CallsNameTheirEnumsAndFoldTheirQueries) {
  EXPECT_THAT(Lines(Trace({"--calls"}, "everything")),
              IsSupersetOf({HasSubstr(", 1024, cudaMemcpyHostToDevice) = "),
                            HasSubstr("(stream 1, cudaStreamCaptureModeGlobal) = "),
                            HasSubstr("cudaGetDevice(&0) = "),
                            HasSubstr("18 queries: 9 cudaGetDevice, 9 cudaPeekAtLastError")}));
  EXPECT_EQ(Lines(Trace({"--calls", "--full"}, "everything"), "cudaGetDevice(").size(), 10);
}

TEST_P(TraceOnEachDriver, PatternsAlsoChooseTheCallsThatLaunch) {
  const auto expect_one = [](const std::string& lines) {
    EXPECT_THAT(Lines(lines, "<<<"), ElementsAre(StartsWith("spin")));
    EXPECT_EQ(Lines(lines, "LaunchKernel").size(), 1);
  };
  expect_one(Trace({"--calls", "-k", "absent", "-k", "SPIN"}, "marked"));
  Trace({"--calls", "-x", "brief", "-o", "t"}, "marked");
  expect_one(Command({"report", "t"}).out);
  Trace({"--calls", "-o", "t"}, "marked");
  expect_one(Command({"report", "-k", "i", "-x", "brief", "t"}).out);
}

TEST_P(TraceOnEachDriver, OnlyTheChosenPartOfTheRunIsTraced) {
  const auto are_chosen =
      ElementsAre(HasSubstr("(int 3)"), HasSubstr("(int 4)"), HasSubstr("(int 5)"),
                  HasSubstr("(int 8)"), HasSubstr("(int 9)"));
  EXPECT_THAT(Lines(Trace({"--start-stop"}, "marked")), are_chosen);
  Trace({"-o", "t"}, "marked");
  EXPECT_THAT(Lines(Command({"report", "--start-stop", "t"}).out), are_chosen);
  Trace({"--start-stop", "--calls", "-o", "t"}, "marked");
  EXPECT_THAT(Lines(Command({"report", "t"}).out, "<<<"), are_chosen);
  EXPECT_THAT(Command({"report", "t"}).out, Not(HasSubstr("never")));
  EXPECT_EQ(Lines(Trace({"--from", "1us", "--to", "10min"}, "marked"), "<<<").size(), 13);
  EXPECT_THAT(Trace({"--from", "600"}, "marked"),
              AllOf(Not(HasSubstr("<<<")), HasSubstr("no launch was seen in the chosen part")));
}

// These need the GPU to themselves.
class ProfileOnAGpu : public InFolder, public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    if (!HasCupti()) GTEST_SKIP() << "It needs CUPTI.";
  }

  nlohmann::json Summary(const char* scenario, const Words& options = {}) const {
    const Outcome outcome =
        RunThere(Words{kCommand, "profile", "--json"} + options + Words{Program(), scenario});
    std::cout << outcome.err << Report({"--summary"}).out;
    return JsonOf(outcome);
  }
  Outcome Report(const Words& options) const {
    return RunThere(Words{kCommand, "report", "profile.trace"} + options);
  }
  static std::string Program() {
    return GetParam() == std::string("ours") ? kProfiledOurs : kProfiledDefault;
  }

  static auto Is(const std::string& kind, const std::string& mark) {
    return AllOf(StartsWith(kind + " "), EndsWith(InProfiled(mark)));
  }
};

TEST_P(ProfileOnAGpu, EachPlantedCauseIsFoundOnItsLine) {
  EXPECT_THAT(FindingsOf(Summary("clean")), IsEmpty());
  EXPECT_THAT(FindingsOf(Summary("synchronising")).at(0), Is("synchronisation", "synchronising"));
  EXPECT_THAT(FindingsOf(Summary("pageable")).at(0), Is("pageable-copy", "pageable"));
  EXPECT_THAT(
      FindingsOf(Summary("allocating")),
      AllOf(Contains(Is("allocation", "allocating")), Contains(Is("allocation", "device memory"))));
  EXPECT_THAT(FindingsOf(Summary("launch-bound")).at(0), Is("launch-bound", "launch-bound"));
  const auto stalling = Summary("stalling");
  ASSERT_THAT(FindingsOf(stalling), ElementsAre(Is("idle-gap", "after the stall")));
  EXPECT_NEAR(stalling["findings"][0]["at_stake_ns"], 21e6, 2e6);
  EXPECT_THAT(stalling["findings"][0]["evidence"], HasSubstr(InProfiled("before the stall")));
  EXPECT_EQ(Summary("leaking")["memory"]["live_at_exit"][0]["first"], 38);
}

TEST_P(ProfileOnAGpu, PageFaultsAreChargedToTheirAllocationUntilItIsPrefetched) {
  EXPECT_THAT(FindingsOf(Summary("managed")).at(0), Is("page-faults", "managed"));
  const auto prefetched = Summary("prefetched");
  EXPECT_THAT(FindingsOf(prefetched), Each(Not(StartsWith("page-faults"))));
  EXPECT_THAT(prefetched["findings"].dump(), Not(HasSubstr("Load")));
}

TEST_P(ProfileOnAGpu, PtxThatIsCompiledIsFoundUntilItIsCached) {
  const char* runtime = GetParam() == std::string("ours") ? "-cudart=shared" : "-cudart=static";
  ASSERT_TRUE(
      Nvcc({"-g", "-arch=compute_75", runtime, TestSource("profiled.cu"), "-o", folder / "ptx"}));
  const auto findings = [&] {
    return FindingsOf(JsonOf(RunThere({kCommand, "profile", "--json", "./ptx", "compiling"},
                                      {"CUDA_CACHE_PATH=" + folder / "cache", LibraryPath({})})));
  };
  EXPECT_THAT(findings(), ElementsAre(Is("ptx-compilation", "compiling")));
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_P(ProfileOnAGpu, TheRecordingIsWhole) {
  const auto summary = Summary("everything");
  EXPECT_EQ(summary["dropped"], 0);
  EXPECT_EQ(RowOf(summary["ranges"], "library: replay")["gpu_ns"],
            RowOf(summary["kernels"], "brief")["total_ns"]);
  const std::string lines = Report({}).out;
  ExpectHostLinesOfEverything(lines);
  EXPECT_THAT(
      Lines(lines, " ran for "),
      testing::UnorderedElementsAre(
          ContainsRegex("^copy of 1 KiB from pageable memory to the device ran .*stream 0"),
          ContainsRegex("^memset of 4 KiB ran .*stream 1"),
          ContainsRegex("^copy of 2 KiB from the device to pinned memory ran .*stream 1"),
          ContainsRegex("^brief ran .*in a graph"), ContainsRegex("^brief ran .*in a graph")));
  CheckTimeline(JsonOf(Report({"--perfetto", "-"})));

  const auto marked = Summary("marked", {"--start-stop"});
  EXPECT_EQ(marked["kernels"].size(), 1);
  EXPECT_EQ(RowOf(marked["kernels"], "brief")["count"], 5);
  if (GpuArchitecture() < 90) return;
  Summary("overlapping");
  const Outcome timeline = Report({"--perfetto", "-"});
  EXPECT_EQ(CheckTimeline(JsonOf(timeline))["early"], 400);
  EXPECT_THAT(timeline.out, HasSubstr("stream 0 (2)"));
}

TEST_P(ProfileOnAGpu, AWindowHasTheTimesOfItsOwnLaunches) {
  const auto expect_launches = [](const nlohmann::json& summary, int count) {
    EXPECT_NEAR(RowOf(summary["launches"], "brief")["count"], count, count / 5.0);
    EXPECT_EQ(RowOf(summary["kernels"], "brief")["count"],
              RowOf(summary["launches"], "brief")["count"]);
    EXPECT_EQ(summary["dropped"], 0);
  };
  expect_launches(Summary("ticking", {"--from", "2", "--to", "3s"}), 100);
  expect_launches(JsonOf(Report({"--json", "--from", "2250ms", "--to", "2.75"})), 50);
}

TEST_P(ProfileOnAGpu, ARecordingThatIsCutOffIsReadAsFarAsItGoes) {
  EXPECT_EQ(RowOf(Summary("ticking")["kernels"], "brief")["count"], 300);
  const std::string file = folder / "profile.trace";
  std::filesystem::resize_file(file, std::filesystem::file_size(file) / 2);
  const Outcome outcome = Report({"--json"});
  EXPECT_THAT(outcome.err, HasSubstr("is cut off"));
  EXPECT_THAT(RowOf(JsonOf(outcome)["launches"], "brief")["count"].get<int>(),
              AllOf(testing::Gt(0), testing::Le(300)));
}

TEST_P(ProfileOnAGpu, AFaultOrAKillLosesOnlyTheLastSecond) {
  const auto killed = Summary("killed");
  EXPECT_EQ(RowOf(killed["kernels"], "brief")["count"], 100);
  EXPECT_EQ(killed["dropped"], 4);
  EXPECT_THAT(Report({}).out, HasSubstr("spin was launched and not seen to end, nor 3 launches"));
  const auto faulted = Summary("faulting");
  EXPECT_EQ(RowOf(faulted["kernels"], "brief")["count"], 100);
  EXPECT_THAT(Report({}).err, HasSubstr("dropped"));
}

INSTANTIATE_TEST_SUITE_P(Runtime, ProfileOnAGpu, testing::Values("ours", "default"),
                         [](const auto& instance) {
                           return std::string(instance.param) + "Alone";
                         });

class ProfileOfPyTorch : public InFolder, public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    const char* check =
        "import importlib.metadata as m; m.version('torch'), m.version('transformers')";
    if (Execute({"python3", "-c", check}).status != 0)
      GTEST_SKIP() << "It needs PyTorch and transformers.";
  }

  nlohmann::json Summary(const Words& options, const char* scenario) const {
    const Outcome outcome =
        RunThere(Words{kCommand, "profile", "--json"} + options + Python(scenario));
    std::cout << RunThere({kCommand, "report", "--summary", "profile.trace"}).out;
    return JsonOf(outcome);
  }
  static Words Python(const char* scenario) {
    return {"python3", TestSource("profiled.py"), scenario};
  }
};

TEST_F(ProfileOfPyTorch, FindsAnUploadAndAStallOnTheirLinesAlone) {
  const auto summary = Summary({}, "planted");
  EXPECT_THAT(
      FindingsOf(summary),
      AllOf(Contains(AllOf(StartsWith("pageable-copy"), EndsWith(Marked("upload", "profiled.py")))),
            Contains(AllOf(StartsWith("idle-gap"), EndsWith(Marked("stall", "profiled.py"))))));
  EXPECT_EQ(RowOf(summary["ranges"], "step #")["count"], 13);
  EXPECT_GT(RowOf(summary["ranges"], "backward")["gpu_ns"],
            RowOf(summary["ranges"], "forward")["gpu_ns"]);
  std::set<std::string> names;
  for (const auto& kernel : summary["kernels"])
    EXPECT_TRUE(names.insert(kernel["name"].get<std::string>()).second);
  EXPECT_THAT(names, AllOf(Contains(StartsWith("mul<bf16>")),
                           Each(Not(StartsWith("vectorized_elementwise")))));
}

TEST_F(ProfileOfPyTorch, FindsNothingInAProgramThatIsBoundByItsGpuAlone) {
  const auto summary = Summary({}, "clean");
  EXPECT_THAT(FindingsOf(summary), IsEmpty());
  EXPECT_EQ(RowOf(summary["kernels"], "gelu<bf16>")["count"], 390);
  EXPECT_THAT(summary["kernels"].dump(), HasSubstr("\"name\":\"mul<float>"));
}

TEST_F(ProfileOfPyTorch, AgreesWithTorchProfilerAlone) {
  const auto theirs = JsonOf(RunThere(Python("torch-profiler")));
  const auto ours = Summary({"--start-stop"}, "marked");
  uint64_t count = 0;
  double total = 0;
  for (const auto& kernel : ours["kernels"]) {
    count += kernel["count"].get<uint64_t>();
    total += kernel["total_ns"].get<double>();
  }
  EXPECT_EQ(count, theirs["count"]);
  EXPECT_NEAR(total / theirs["total_ns"].get<double>(), 1, 0.05);
  std::cout << count << " kernels, " << total << " ns; torch.profiler: " << theirs << "\n";
}

}  // namespace
}  // namespace mycudart::test
