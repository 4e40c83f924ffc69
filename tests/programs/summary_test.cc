// Summaries and timelines of made-up recordings, in which every time is known.
#include <fstream>

#include "programs/made_up_run.h"
#include "programs/profile.h"

namespace mycudart::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::IsEmpty;
using trace::Transfer;

class MadeUp : public testing::Test {
 protected:
  void Record(const std::function<void(MadeUpRun&)>& program) const {
    MadeUpRun run(file_);
    program(run);
    run.Finish();
  }

  nlohmann::json SummaryOfSteps(int steps, const std::function<void(MadeUpRun&, int)>& step) const {
    Record([&](MadeUpRun& run) {
      for (int i = 0; i < steps; ++i) step(run, i);
    });
    return Summary();
  }

  Outcome Report(const Words& options) const {
    return Execute(Words{kCommand, "report", file_} + options);
  }
  nlohmann::json Summary(const Words& options = {}) const {
    return JsonOf(Report(options + Words{"--json"}));
  }

  TemporaryFolder folder_;
  std::string file_ = folder_ / "run.trace";
};

TEST_F(MadeUp, AProgramThatIsBoundByItsGpuHasNoFindings) {
  const auto summary = SummaryOfSteps(20, [](MadeUpRun& run, int) {
    for (int i = 0; i < 100; ++i) run.Launch(1, "k", 100 * kUs);
    run.Wait(2);
    run.now += 50 * kUs;
  });
  EXPECT_THAT(FindingsOf(summary), IsEmpty());
  EXPECT_EQ(RowOf(summary["kernels"], "k")["total_ns"], 200 * kMs);
  EXPECT_THAT(Report({"--summary"}).out,
              AllOf(HasSubstr("No findings"), ContainsRegex("98.5% +0.0% +1.5%  steady")));
}

TEST_F(MadeUp, StartUpAndWarmUpAreKeptApart) {
  const auto summary = SummaryOfSteps(10, [](MadeUpRun& run, int step) {
    for (const char* kernel : {"a", "b"}) {
      if (step == 0) run.Call(1, "cuModuleLoadData", 100 * kMs);
      run.Launch(1, kernel, 10 * kMs);
    }
    if (step == 9) run.Launch(2, "checksum", kMs);
  });
  const auto& phases = summary["phases"];
  EXPECT_NEAR(phases["start_up_ns"], 100 * kMs, 10 * kUs);
  EXPECT_NEAR(phases["warm_up"]["idle_ns"], 90 * kMs, 10 * kUs);
  EXPECT_EQ(phases["warm_up"]["kernels_ns"], 20 * kMs);
  EXPECT_EQ(phases["steady"]["kernels_ns"], 181 * kMs);
  EXPECT_THAT(FindingsOf(summary), IsEmpty());
}

// Had the host not waited, it would have been far enough ahead for the short kernels too.
TEST_F(MadeUp, AWaitIsBlamedForTheGapsThatTheLostLeadWouldHaveCovered) {
  const auto summary = SummaryOfSteps(101, [](MadeUpRun& run, int) {
    for (int i = 0; i < 50; ++i) run.Launch(1, "short", kUs), run.now += 7 * kUs;
    run.Launch(2, "long", kMs);
    run.Wait(3);
  });
  ASSERT_THAT(FindingsOf(summary), ElementsAre("synchronisation app.py:3"));
  EXPECT_EQ(summary["findings"][0]["count"], 100);
  EXPECT_NEAR(summary["findings"][0]["at_stake_ns"], 508 * kUs * 100, kMs);
}

TEST_F(MadeUp, AWaitThatFindsTheGpuIdleIsNotBlamedForSlowLaunches) {
  const auto summary = SummaryOfSteps(400, [](MadeUpRun& run, int) {
    for (int i = 0; i < 200; ++i) run.Launch(i < 150 ? 1 : 2, "short", kUs), run.now += 7 * kUs;
    run.Wait(3);
  });
  ASSERT_THAT(FindingsOf(summary), ElementsAre("launch-bound app.py:1"));
  EXPECT_NEAR(summary["findings"][0]["at_stake_ns"], 10 * kUs * 199 * 400, 5 * kMs);
  EXPECT_THAT(summary["findings"][0]["remedy"], HasSubstr("--fast"));
}

TEST_F(MadeUp, AWaitThatBeginsLongAfterTheGpuHasFinishedIsNotBlamed) {
  const auto summary = SummaryOfSteps(200, [](MadeUpRun& run, int) {
    run.Launch(1, "k", 100 * kUs);
    run.now += 900 * kUs;
    run.Wait(2);
  });
  EXPECT_THAT(FindingsOf(summary), ElementsAre("launch-bound app.py:1"));
}

TEST_F(MadeUp, WorkThatIsQueuedAndDoesNotStartIsNotTheHostsFault) {
  const auto summary = SummaryOfSteps(30, [](MadeUpRun& run, int) {
    run.gpu_free = run.now + 20 * kMs;
    run.Launch(1, "k", kMs);
    run.Wait(2);
  });
  ASSERT_THAT(FindingsOf(summary), ElementsAre("idle-gap app.py:1"));
  EXPECT_THAT(summary["findings"][0]["evidence"], HasSubstr("had been queued"));
}

TEST_F(MadeUp, OneThreadThatWaitsForSeveralGpusInTurnIsSynchronising) {
  const auto summary = SummaryOfSteps(300, [](MadeUpRun& run, int) {
    for (run.device = 0; run.device < 4; ++run.device) {
      run.gpu_free = 0;
      run.Launch(1, "k", 50 * kUs);
    }
    run.Wait(2);
    run.now += 50 * kUs;
  });
  EXPECT_THAT(FindingsOf(summary), ElementsAre("synchronisation app.py:2"));
  EXPECT_EQ(summary["phases"]["gpus"], 4);
}

TEST_F(MadeUp, AGraphCountsAsOneLaunch) {
  const auto summary = SummaryOfSteps(100, [](MadeUpRun& run, int step) {
    run.LaunchGraph(1, 20, kUs, /*ends=*/step < 90);
    run.now += 900 * kUs;
  });
  EXPECT_THAT(FindingsOf(summary), ElementsAre("launch-bound app.py:1"));
  EXPECT_EQ(summary["dropped"], 10);
  EXPECT_THAT(summary["unfinished"].at(0), HasSubstr("a graph was launched and not seen to end"));
}

TEST_F(MadeUp, ASmallCopyToTheHostIsAWait) {
  const auto summary = SummaryOfSteps(500, [](MadeUpRun& run, int) {
    run.Launch(1, "k", 50 * kUs);
    run.Copy(2, {4, Transfer::kDevice, Transfer::kPageable});
    run.now += 20 * kUs;
  });
  ASSERT_THAT(FindingsOf(summary), ElementsAre("synchronisation app.py:2"));
  EXPECT_EQ(summary["findings"][0]["count"], 499);
}

TEST_F(MadeUp, FindingsAreRankedByTheTimeAtStake) {
  const auto summary = SummaryOfSteps(31, [](MadeUpRun& run, int step) {
    run.Launch(1, "k", 5 * kMs);
    run.Copy(2, {100'000'000, Transfer::kPageable, Transfer::kDevice});
    run.Call(3, "cuMemAlloc", 900 * kUs);
    if (step == 20) run.now += 20 * kMs;
  });
  ASSERT_THAT(FindingsOf(summary),
              ElementsAre("pageable-copy app.py:2", "allocation app.py:3", "idle-gap app.py:1"));
  EXPECT_NEAR(summary["findings"][0]["at_stake_ns"], 310 * kMs, kMs);
  EXPECT_EQ(summary["findings"][0]["count"], 31);
  EXPECT_EQ(summary["findings"][1]["at_stake_ns"], 27 * kMs);
  EXPECT_EQ(summary["findings"][2]["at_stake_ns"], 20 * kMs);
  EXPECT_THAT(summary["findings"][2]["evidence"], HasSubstr("on its way here from app.py:3"));
  EXPECT_EQ(summary["phases"]["steady"]["copies_ns"], 310 * kMs);
}

TEST_F(MadeUp, APageableCopyThatKernelsHideCostsNothing) {
  const auto summary = SummaryOfSteps(30, [](MadeUpRun& run, int) {
    run.Launch(1, "k", kMs);
    const uint64_t start = run.gpu_free;
    run.Write(
        trace::GpuTransfer{{start, 9 * kMs}, {1 << 30, Transfer::kPageable, Transfer::kDevice}});
    for (int i = 0; i < 9; ++i) run.Launch(1, "k", kMs);
  });
  EXPECT_THAT(FindingsOf(summary), IsEmpty());
  EXPECT_LT(summary["phases"]["steady"]["copies_ns"], kMs);
}

TEST_F(MadeUp, AGapIsBlamedOnTheLineThatSamplesFoundLongest) {
  const auto summary = SummaryOfSteps(300, [](MadeUpRun& run, int step) {
    run.Launch(1, "k", 50 * kMs);
    run.Wait(2);
    if (step == 100) run.Call(6, "cuGraphInstantiate", 11 * kMs);
    for (const auto& [line, time] : {std::pair(3, 2), {4, 15}, {5, 3}}) {
      if (step == 200)
        run.Write(trace::HostSample{run.SiteAt(line), static_cast<uint64_t>(gettid())}),
            run.Write(trace::HostSample{run.SiteAt(9), 1}), run.now += time * kMs;
    }
  });
  ASSERT_THAT(FindingsOf(summary), ElementsAre("idle-gap app.py:4", "idle-gap app.py:6"));
  EXPECT_THAT(summary["findings"][0]["remedy"], HasSubstr("the wait at app.py:2"));
  EXPECT_THAT(summary["findings"][1]["evidence"], HasSubstr("the host was in cuGraphInstantiate"));
}

TEST_F(MadeUp, CompilingIsFoundEvenAtTheStartAndIsNotAlsoAGap) {
  const auto summary = SummaryOfSteps(2, [](MadeUpRun& run, int step) {
    const uint64_t start = run.now + kMs;
    run.Call(1 + step, "cuModuleLoadData", (102 + step * 100) * kMs);
    run.Write(trace::Compilation{start, (100 + step * 100) * kMs});
    run.Launch(3, "k", kUs);
  });
  EXPECT_THAT(FindingsOf(summary),
              ElementsAre("ptx-compilation app.py:2", "ptx-compilation app.py:1"));
}

TEST_F(MadeUp, ARangeHasTheGpuTimeOfWhatWasLaunchedInsideIt) {
  const auto summary = SummaryOfSteps(4, [](MadeUpRun& run, int step) {
    const uint64_t id = 3 * step + 1;
    const std::string name = "step " + std::to_string(9 + step);
    run.Write(trace::RangeBegin{id, name});
    run.Launch(1, "k", kMs);
    run.Write(trace::RangeBegin{id + 1, "inner"});
    run.Write(trace::RangeBegin{id + 2, "inner"});
    run.Launch(1, "k", 2 * kMs);
    run.Write(trace::RangeEnd{id});
    run.Launch(1, "k", 4 * kMs);
    run.Write(trace::RangeEnd{id + 2});
    run.Write(trace::RangeEnd{id + 1});
    run.Launch(1, "k", 8 * kMs);
  });
  EXPECT_EQ(summary["ranges"].size(), 2);
  EXPECT_EQ(RowOf(summary["ranges"], "step #")["gpu_ns"], 12 * kMs);
  EXPECT_EQ(RowOf(summary["ranges"], "step #")["total_ns"], 32 * kUs);
  EXPECT_EQ(RowOf(summary["ranges"], "inner")["gpu_ns"], 24 * kMs);
  EXPECT_EQ(CheckTimeline(JsonOf(Report({"--perfetto", "-"})))["inner"], 8);
}

TEST_F(MadeUp, ThePeakOfMemoryIsWhatEachLineHeldThen) {
  Record([](MadeUpRun& run) {
    using trace::Allocation;
    run.Write(Allocation{0x1000, 100, 0, 0, run.SiteAt(1)});
    run.Write(Allocation{0x2000, 0x1000, 0, Allocation::kMapped, run.SiteAt(2)});
    run.Write(Allocation{0x3000, 0x1000, 0, Allocation::kMapped, run.SiteAt(2)});
    run.Write(trace::Free{0x2000, 0x2000});
    run.Write(Allocation{0x8000, 50, 0, 0, run.SiteAt(1)});
    run.Write(Allocation{0x10000, 0x10000, 0, Allocation::kOnHost, run.SiteAt(3)});
    run.Write(trace::Free{0x1000});
  });
  nlohmann::json memory = Summary()["memory"];
  for (const char* list : {"at_peak", "live_at_exit"}) {
    for (nlohmann::json& row : memory[list]) {
      EXPECT_EQ(row["holder"], row["line"]);
      for (const char* field : {"holder", "kind", "stack"}) row.erase(field);
    }
  }
  EXPECT_EQ(memory,
            R"({"peak_bytes": 8292, "peak_at_ns": 0, "pinned_peak_bytes": 65536,
    "at_peak": [{"line": "app.py:2", "bytes": 8192, "count": 2, "pinned": false},
                {"line": "app.py:1", "bytes": 100, "count": 1, "pinned": false}],
    "live_at_exit": [{"line": "app.py:3", "bytes": 65536, "count": 1, "pinned": true, "first": 3},
                     {"line": "app.py:1", "bytes": 50, "count": 1, "pinned": false, "first": 2}]})"_json);
}

TEST_F(MadeUp, AWindowHasTheWorkThatWasLaunchedInItAndNoGapBetweenTwo) {
  Record([](MadeUpRun& run) {
    for (int i = 0; i < 100; ++i, run.now = i * kMs) {
      if (i % 10 == 0) run.Write(trace::ProfilerSwitch{i == 20 || i == 60});
      run.Launch(1, i < 50 ? "first" : "second", 3 * kMs);
    }
  });
  const auto timed = Summary({"--from", "45MS", "--to", "0.052"});
  EXPECT_EQ(RowOf(timed["kernels"], "first")["count"], 5);
  EXPECT_EQ(RowOf(timed["kernels"], "second")["count"], 2);
  const auto marked = Summary({"--start-stop"});
  EXPECT_EQ(marked["phases"]["steady"]["kernels_ns"], 60 * kMs);
  EXPECT_EQ(marked["phases"]["steady"]["idle_ns"], 18 * kUs);
  EXPECT_THAT(Report({"--summary"}).out, HasSubstr("--start-stop"));
  EXPECT_THAT(Report({"--from", "2", "--to", "1"}).err, HasSubstr("later than --from"));
  EXPECT_THAT(Report({"--from", "2"}).err, HasSubstr("no kernel in the chosen part"));
}

TEST_F(MadeUp, PatternsChooseRowsButDoNotMakeTheGpuIdle) {
  SummaryOfSteps(10, [](MadeUpRun& run, int) {
    for (const char* name : {"gemm_a", "gemm_b", "soft, max", "other"}) run.Launch(1, name, kMs);
  });
  const auto summary = Summary({"-k", "GEMM", "-k", "t, m", "-x", "_b"});
  EXPECT_EQ(summary["kernels"].size(), 2);
  EXPECT_EQ(RowOf(summary["kernels"], "soft, max")["count"], 10);
  EXPECT_EQ(summary["phases"], Summary()["phases"]);
}

TEST_F(MadeUp, LaunchesWithoutATimeAreCountedAndTheFirstIsNamed) {
  SummaryOfSteps(7, [](MadeUpRun& run, int i) {
    run.Launch(1, i == 3 ? "stuck" : "quick", kUs, i < 3);
    if (i == 6) run.device = 1, run.Launch(1, "elsewhere", kUs);
  });
  const Outcome outcome = Report({});
  EXPECT_THAT(outcome.out,
              HasSubstr("stuck was launched and not seen to end, nor 3 launches behind it"));
  EXPECT_THAT(outcome.err, HasSubstr("4 GPU times were dropped"));
  EXPECT_EQ(Summary()["dropped"], 4);
}

TEST_F(MadeUp, AGraphWithoutATimeIsDroppedOnlyIfItsStreamGotNoFurther) {
  const auto summary = SummaryOfSteps(10, [](MadeUpRun& run, int i) {
    run.LaunchGraph(1, /*kernels=*/0, 0);
    run.Launch(2, "k", kUs);
    if (i == 9) run.LaunchGraph(3, 2, kUs, /*ends=*/false);
  });
  EXPECT_EQ(summary["dropped"], 1);
  EXPECT_THAT(summary["unfinished"], ElementsAre(HasSubstr("a graph was launched and not seen")));
}

TEST_F(MadeUp, ACopyThatAnotherThreadHasOvertakenKeepsItsLine) {
  const auto summary = SummaryOfSteps(10, [](MadeUpRun& run, int) {
    run.Copy(1, {64 << 20, Transfer::kPageable, Transfer::kDevice},
             /*meanwhile=*/[&] { run.Launch(2, "k", kUs); });
  });
  EXPECT_THAT(FindingsOf(summary), ElementsAre("pageable-copy app.py:1"));
}

TEST_F(MadeUp, LongWorkShowsItsProgressOnlyOnATerminal) {
  SummaryOfSteps(5000, [](MadeUpRun& run, int) { run.Launch(1, "k", kUs); });
  const Words into_slow_pipe = {"bash", "-c", R"("$0" report "$1" --perfetto >(sleep .5; wc -c))",
                                kCommand, file_};
  const Words on_terminal = {"python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])"};
  EXPECT_THAT(Execute(on_terminal + into_slow_pipe).out,
              ContainsRegex("\rmycudart: reading the recording[a-z ]*: [0-9]+%\r +\r"));
  EXPECT_EQ(Execute(into_slow_pipe).err, "");
}

TEST_F(MadeUp, ARecordingThatIsCutOffAnywhereIsReadAsFarAsItGoes) {
  SummaryOfSteps(1500, [](MadeUpRun& run, int) { run.Launch(1, "k", kUs); });
  const std::string whole = ReadFile(file_);
  const std::string all_lines = Report({}).out;
  size_t before = 0;
  for (size_t size = 48; size < whole.size(); size += size < 4200 ? 2031 : size / 5) {
    std::ofstream(file_, std::ios::binary) << whole.substr(0, size);
    const Outcome outcome = Report({});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("is cut off: it has " + std::to_string(size) + " of its"));
    EXPECT_TRUE(all_lines.starts_with(outcome.out) && outcome.out.size() >= before) << size;
    before = outcome.out.size();
    EXPECT_EQ(Summary()["cut_off"], true);
  }
  EXPECT_GT(before, all_lines.size() / 2);
}

TEST_F(MadeUp, ARecordingThatFilledTheDiskIsCutOffToo) {
  EXPECT_EQ(SummaryOfSteps(10, [](MadeUpRun& run, int) { run.Launch(1, "k", kUs); })["cut_off"],
            false);
  std::fstream(file_, std::ios::binary | std::ios::in | std::ios::out)
      .seekp(offsetof(trace::FileHeader, stop_error))
      .put(ENOSPC);
  EXPECT_EQ(Summary()["cut_off"], true);
}

TEST_F(MadeUp, ATimelineKeepsKernelsThatOverlapInOneStream) {
  SummaryOfSteps(200, [](MadeUpRun& run, int i) {
    run.Launch(1, "k", 100 * kUs);
    run.gpu_free -= 80 * kUs;
    if (i == 0) run.Write(trace::Allocation{0x1000, 77});
  });
  const Outcome outcome = Report({"--perfetto", "-"});
  EXPECT_EQ(CheckTimeline(JsonOf(outcome))["k"], 400);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("GPU 0 of app"), HasSubstr("stream 0 (5)"),
                                 Not(HasSubstr("stream 0 (6)")), HasSubstr("{\"bytes\":77}")));
}

}  // namespace
}  // namespace mycudart::test
