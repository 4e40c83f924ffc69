// mycudart bench. No test asserts a time.
#include <fstream>
#include <nlohmann/json.hpp>

#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

TEST(Bench, NamesWhatIsWrong) {
  const Outcome unknown = Execute({kCommand, "bench", "--only", "cals"});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("no row has \"cals\""));
  const Outcome no_gpu = Execute({kCommand, "bench"}, {"CUDA_VISIBLE_DEVICES="});
  EXPECT_EQ(no_gpu.status, 1);
  EXPECT_THAT(no_gpu.err, HasSubstr("the benchmark needs a GPU"));
}

TEST(Bench, TimesAProgramThreeWaysAndSaysWhatFastHasDone) {
  const Words environment = OnDryRun() + Words{"MYCUDART_DRYRUN_LOG=0"};
  const Outcome table =
      Execute({kCommand, "bench", "--rounds", "2", "--", "echo", "a b"}, environment);
  EXPECT_THAT(table.out,
              AllOf(testing::ContainsRegex(
                        "run --fast +[0-9.]+[a-z]+ +[0-9.]+ +[0-9.]+ to [0-9.]+ +the same\n"),
                    HasSubstr("nothing was queued, staged or cached")));
  EXPECT_EQ(table.err, "");
  const std::string program = MYCUDART_BUILD_DIR "/tests/traced_ours";
  const Outcome outcome =
      Execute({kCommand, "bench", "--json", "--rounds", "2", program, "steps", "100"}, environment);
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto json = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(json["rounds"], 2);
  EXPECT_DOUBLE_EQ(json["fast"]["times_as_fast"], json["alone"]["median_ns"].get<double>() /
                                                      json["fast"]["median_ns"].get<double>());
  EXPECT_THAT(json["summary"][0], HasSubstr(" of 100 launches"));
}

TEST(Bench, SaysWhereAProgramDiffersOrFails) {
  const auto bench = [](const char* script) {
    return Execute({kCommand, "bench", "--rounds", "1", "--", "sh", "-c", script});
  };
  EXPECT_THAT(bench("echo $MYCUDART_FAST").out,
              testing::ContainsRegex("the same\n.*--fast.*DIFFERENT\n"));
  EXPECT_THAT(bench("echo $$").out, HasSubstr("differs from run to run even alone"));
  const Outcome failed = bench("echo why >&2; exit $MYCUDART_FAST");
  EXPECT_EQ(failed.status, 1);
  EXPECT_EQ(failed.err, "why\nmycudart: sh has ended with status 1 under mycudart run --fast\n");
}

TEST(Bench, LeavesNothingBehindAfterCtrlC) {
  const TemporaryFolder folder;
  EXPECT_NE(Execute({kCommand, "bench", "--", "sh", "-c", "echo secret; kill -INT $$"},
                    {"TMPDIR=" + folder / ""})
                .status,
            0);
  EXPECT_TRUE(std::filesystem::is_empty(folder / ""));
}

// Measures a row whose workers run `ending` as they end. All run in the folder, and the JSON goes
// to "figures" there.
Outcome BenchWithWorkers(const TemporaryFolder& folder, const std::string& ending) {
  std::ofstream(folder / "python3") << "#!/bin/sh\nwhile read -r request; do echo 0; done\n"
                                    << ending;
  std::filesystem::permissions(folder / "python3", std::filesystem::perms::owner_all);
  return Execute(
      {"sh", "-c", R"(cd "$1" && "$0" run "$0" bench --json --only steady > figures)", kCommand,
       folder / ""},
      OnDryRun() + Words{"MYCUDART_DRYRUN_LOG=0", "PATH=" + folder / "" + ":/usr/bin:/bin"});
}

// Real ones take seconds to end, and the command may be stopped meanwhile.
TEST(Bench, WritesItsFiguresBeforeItWaitsForItsWorkers) {
  const TemporaryFolder folder;
  const Outcome outcome = BenchWithWorkers(folder, "cp figures seen");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(ReadFile(folder / "seen"), HasSubstr("Steady training step"));
}

// Each of these, at its end, waits until a second one has got there too.
TEST(Bench, LetsItsWorkersEndTogether) {
  const TemporaryFolder folder;
  const Outcome outcome = BenchWithWorkers(folder, R"sh(
      touch "ending.$$"
      timeout 10 sh -c 'until [ "$(ls ending.* | wc -l)" -gt 1 ]; do sleep 0.01; done'
      echo $? >> statuses)sh");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(ReadFile(folder / "statuses"), testing::MatchesRegex("(0\n){5,}"));
}

TEST(Bench, OnAGpuEachWayOfMeasuringGivesARatio) {
  SKIP_WITHOUT_GPU();
  const Outcome outcome =
      Execute({kCommand, "bench", "--json", "--rounds", "1", "--only", "cudagetdevice", "--only",
               "64 KiB to", "--only", "Empty", "--only", "memory, 1,000"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto rows = nlohmann::json::parse(outcome.out)["rows"];
  ASSERT_EQ(rows.size(), 4);
  for (const auto& row : rows)
    EXPECT_DOUBLE_EQ(row["ratio"], row["ours"].get<double>() / row["nvidia"].get<double>());
}

TEST(Bench, OnAGpuOurRuntimeIsNotMistakenForNvidias) {
  SKIP_WITHOUT_GPU();
  const Outcome outcome = Execute({kCommand, "run", kCommand, "bench", "--only", "cudaGetDevice"});
  EXPECT_THAT(outcome.err, HasSubstr("NVIDIA's runtime was not found"));
  EXPECT_THAT(outcome.out, testing::ContainsRegex("cudaGetDevice +[0-9.]+ ns +- +[0-9.]+ ns\n"));
}

}  // namespace
}  // namespace mycudart::test
