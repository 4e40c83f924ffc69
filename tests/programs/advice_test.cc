// Remedies, flame graphs and differences, of made-up recordings.
#include <fstream>

#include "programs/made_up_run.h"
#include "programs/profile.h"
#include "symbols/native_frames.h"

namespace mycudart::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using trace::Transfer;

class MadeUpAdvice : public testing::Test, protected InFolder {
 protected:
  void Record(const std::function<void(MadeUpRun&, int)>& step, const char* name = "run") const {
    MadeUpRun run(folder / name);
    for (int i = 0; i < 21; ++i) step(run, i);
    run.Finish();
  }
  Outcome Report(const Words& words) const { return RunThere(Words{kCommand, "report"} + words); }
  nlohmann::json FirstFinding(const std::function<void(MadeUpRun&, int)>& step) const {
    Record(step);
    return JsonOf(Report({"--json", "run"}))["findings"].at(0);
  }
  nlohmann::json OfPauseIn(const char* file, const char* function) const {
    return FirstFinding([=](MadeUpRun& run, int step) {
      if (step == 0) run.PutInside(3, file, function);
      run.Launch(1, "k", kMs);
      run.Wait(2);
      run.Pause(3, 20 * kMs);
    });
  }
};

TEST_F(MadeUpAdvice, APauseInALibraryGetsARemedyOnlyIfItIsKnownWhatThatDoes) {
  const auto loading =
      OfPauseIn("torch/utils/data/dataloader.py", "_MultiProcessingDataLoaderIter._next_data");
  EXPECT_EQ(loading["kind"], "data-loading");
  EXPECT_THAT(loading["remedy"], HasSubstr("num_workers"));
  EXPECT_EQ(OfPauseIn("triton/runtime/autotuner.py", "Autotuner._bench")["kind"], "tuning");
  EXPECT_EQ(OfPauseIn("torch/_dynamo/convert_frame.py", "_compile")["kind"], "compiling");

  const auto unknown = OfPauseIn("json/encoder.py", "encode");
  EXPECT_EQ(unknown["kind"], "idle-gap");
  EXPECT_EQ(unknown["remedy"], "");
  EXPECT_THAT(Report({"--summary", "run"}).out,
              ContainsRegex("encode at json/encoder.py:7\n +from main at app.py:3"));
}

TEST_F(MadeUpAdvice, AWaitThatALibraryMakesNamesItAndGetsNoRemedy) {
  const auto of_wait_in = [&](const char* function) {
    return FirstFinding([=](MadeUpRun& run, int step) {
      if (step == 0) run.PutInside(2, "torch/some.py", function);
      run.Launch(1, "k", kMs);
      run.Wait(2);
      run.now += 500 * kUs;
    });
  };
  EXPECT_THAT(of_wait_in("unique")["evidence"], HasSubstr("made by unique"));
  EXPECT_EQ(of_wait_in("unique")["remedy"], "");
  EXPECT_THAT(of_wait_in("synchronize")["remedy"], HasSubstr("Wait less often"));
}

TEST_F(MadeUpAdvice, FastIsSuggestedOnlyForWhatItSpeedsUp) {
  const auto between_launches = [&](uint64_t time) {
    return FirstFinding([=](MadeUpRun& run, int) {
             for (int i = 0; i < 200; ++i) run.Launch(1, "k", kUs), run.now += time;
           })["remedy"]
        .get<std::string>();
  };
  EXPECT_THAT(between_launches(8 * kUs), HasSubstr("--fast"));
  EXPECT_THAT(between_launches(80 * kUs), Not(HasSubstr("--fast")));
  const auto copying = [&](uint64_t bytes) {
    return FirstFinding([=](MadeUpRun& run, int) {
             for (int i = 0; i < 10; ++i)
               run.Copy(1, {bytes, Transfer::kPageable, Transfer::kDevice});
             run.Launch(2, "k", kUs);
           })["remedy"]
        .get<std::string>();
  };
  EXPECT_THAT(copying(64 << 20), HasSubstr("--fast"));
  EXPECT_THAT(copying(128 << 10), Not(HasSubstr("--fast")));
}

TEST_F(MadeUpAdvice, PageFaultsOnBothSidesAreChargedToTheirAllocation) {
  const auto finding = FirstFinding([](MadeUpRun& run, int step) {
    if (step == 0)
      run.Write(trace::Allocation{4096, 1 << 20, 0, trace::Allocation::kManaged, run.SiteAt(9)});
    run.Launch(1, "k", 3 * kMs);
    const uint64_t start = run.gpu_free - 3 * kMs;
    run.Wait(2);
    for (const uint64_t later : {0, 1})
      run.Write(trace::PageFault{start + later * kMs / 2, 2 * kMs, 8192, 0});
    for (int i = 0; i < 40; ++i, run.now += 100 * kUs)
      run.Write(trace::PageFault{run.now, 0, 8192, 1});
  });
  EXPECT_EQ(finding["kind"], "page-faults");
  EXPECT_EQ(finding["line"], "app.py:9");
  EXPECT_NEAR(finding["at_stake_ns"], 20 * 6.5 * kMs, 3 * kMs);
  EXPECT_THAT(finding["remedy"], HasSubstr("cudaMemPrefetchAsync"));
}

TEST_F(MadeUpAdvice, AFlameGraphHasAllOfTheSteadyPhaseByStack) {
  OfPauseIn("json/encoder.py", "encode");
  const auto graph = JsonOf(Report({"--flame", "-", "run"}));
  const auto& profile = graph["profiles"][0];
  std::map<std::string, double> times;
  double all = 0;
  for (size_t i = 0; i < profile["samples"].size(); ++i) {
    std::string stack;
    for (const size_t frame : profile["samples"][i])
      stack += graph["shared"]["frames"][frame]["name"].get<std::string>() + ";";
    all += times[stack] = profile["weights"][i];
  }
  EXPECT_EQ(times["GPU busy;app.py:1;k;"], 20 * kMs);
  EXPECT_NEAR(times["GPU idle;main at app.py:3;encode at json/encoder.py:7;Idle gap;"], 400 * kMs,
              kMs);
  EXPECT_EQ(all, profile["endValue"]);

  std::ofstream(folder / "notes") << "mine";
  EXPECT_EQ(Report({"--flame", "notes", "run"}).status, 2);
  EXPECT_EQ(ReadFile(folder / "notes"), "mine");
  for (int time = 0; time < 2; ++time) EXPECT_EQ(Report({"--flame", "a b.json", "run"}).status, 0);
}

TEST_F(MadeUpAdvice, ADifferenceFollowsALineThatHasMovedAndFailsBeyondItsThreshold) {
  Record([](MadeUpRun& run, int) { run.Launch(1, "a", 10 * kMs), run.Launch(2, "b", 10 * kMs); },
         "before");
  Record(
      [](MadeUpRun& run, int) {
        run.Launch(2, "a", 10 * kMs), run.Launch(3, "b", 12 * kMs);
        run.Wait(4);
        run.Pause(5, 2 * kMs);
      },
      "after");
  const Outcome outcome = Report({"--diff", "before", "after"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("210ms +252ms +\\+20.0%  b\n"),
                                 ContainsRegex("\\+20.0%  app.py:3 \\(was app.py:2\\)"),
                                 ContainsRegex("new  idle-gap: app.py:5")));
  std::ofstream(folder / "kept.json") << Report({"--json", "before"}).out;
  EXPECT_EQ(Report({"--diff", "kept.json", "after"}).out, outcome.out);
  EXPECT_EQ(RowOf(JsonOf(Report({"--json", "--diff", "before", "after"}))["kernels"], "b")["after"],
            252 * kMs);

  const auto status = [&](const char* before, const char* after, const char* threshold) {
    return Report({"--diff", before, after, "--fail-over", threshold}).status;
  };
  EXPECT_THAT((std::array{status("before", "after", "15%"), status("before", "after", "25"),
                          status("after", "before", "0"), status("before", "after", "much"),
                          status("absent", "after", "5")}),
              ElementsAre(1, 0, 0, 2, 2));
}

TEST_F(MadeUpAdvice, ADifferenceRefusesWhatItCannotJudge) {
  Record([](MadeUpRun& run, int) { run.Launch(1, "a", 10 * kMs); });
  const std::string kept = Report({"--json", "run"}).out;
  const auto refusal = [&](const Words& words) {
    const Outcome outcome = Report(Words{"--fail-over", "5", "run", "--diff"} + words);
    EXPECT_EQ(outcome.status, 2) << outcome;
    return outcome.err;
  };
  const auto of_text = [&](const std::string& text, const Words& options = {}) {
    std::ofstream(folder / "kept") << text;
    return refusal(Words{"kept"} + options);
  };
  const auto with = [&](const char* field, const nlohmann::json& value) {
    nlohmann::json summary = nlohmann::json::parse(kept);
    summary[nlohmann::json::json_pointer(field)] = value;
    return summary.dump();
  };
  EXPECT_THAT(refusal({""}), HasSubstr("--diff needs a name"));
  EXPECT_THAT(refusal({"."}), HasSubstr(". is a folder"));
  EXPECT_THAT(of_text(kept, {"--to", "100ms"}), HasSubstr("kept is a summary"));
  EXPECT_THAT(of_text(kept.substr(0, 99)), HasSubstr("nor a whole summary"));
  EXPECT_THAT(of_text(with("/cut_off", true)), HasSubstr("not whole"));
  EXPECT_THAT(of_text(with("/mycudart_summary", 2)), HasSubstr("version"));
  EXPECT_THAT(of_text(with("/phases/steady/duration_ns", -5)), HasSubstr("negative"));
  EXPECT_THAT(of_text(std::string(200'000, '[')), HasSubstr("too deeply"));
  std::filesystem::copy(folder / "run", folder / "cut");
  std::filesystem::resize_file(folder / "cut", std::filesystem::file_size(folder / "run") - 1);
  EXPECT_THAT(refusal({"cut"}), HasSubstr("not whole"));
}

TEST_F(MadeUpAdvice, ADifferenceLeavesOutLinesThatARebuildHasLost) {
  const auto record = [&](const char* name, bool is_rebuilt) {
    Record(
        [&](MadeUpRun& run, int step) {
          // This file is newer than the site, whose time is 0.
          const std::string frames = symbols::SiteOf({"", {{folder / name, 1}}, {}});
          if (step == 0 && is_rebuilt) run.Write(trace::Site{run.SiteAt(1), frames});
          run.Launch(1, "a", kMs), run.Wait(1), run.Pause(1, 20 * kMs);
        },
        name);
  };
  record("before", true), record("after", false);
  const Outcome outcome = Report({"--diff", "before", "after"});
  EXPECT_THAT(outcome.err, HasSubstr("the program of before has been built again"));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("0.0%  idle-gap\n"), Not(ContainsRegex("gone|new"))));
}

void UsersFunction() {}

TEST_F(MadeUpAdvice, OnlyPlainAllocationsAreToldOfCudaMallocAsync) {
  const auto remedy = [&](const char* call) {
    return FirstFinding([=](MadeUpRun& run, int step) {
      const std::string frames = symbols::SiteOf(
          {"", {symbols::FrameAt(reinterpret_cast<const void*>(&UsersFunction))}, {}});
      if (step == 0) run.Write(trace::Site{run.SiteAt(2), frames, UINT64_MAX});
      run.Launch(1, "k", kUs), run.Call(2, call, kMs);
    })["remedy"];
  };
  EXPECT_THAT(remedy("cuMemAlloc"), HasSubstr("cudaMallocAsync"));
  EXPECT_EQ(remedy("cuMemAllocAsync"), "Allocate once and reuse the memory.");
}

}  // namespace
}  // namespace mycudart::test
