#include "cli/bench/own_program.h"

#include <fcntl.h>

#include <chrono>
#include <set>

#include "base/settings.h"
#include "bench/rounds.h"
#include "cli/json.h"
#include "cli/mapped_file.h"
#include "cli/run/child.h"
#include "cli/run/program.h"
#include "cli/temporary_folder.h"

namespace mycudart::cli {
namespace {

enum Way : uint8_t { kAlone, kRun, kFast, kWays };
constexpr const char* kNames[] = {"alone", "mycudart run", "mycudart run --fast"};

struct Interrupted : std::exception {};

class Contest {
 public:
  Contest(const std::vector<std::string>& command, int rounds)
      : command_(command), turns_(kWays * (rounds + 1)) {}
  Contest(const Contest&) = delete;
  Contest& operator=(const Contest&) = delete;
  ~Contest() { ClearProgress(); }

  // Returns the nanoseconds from its start to its end.
  double Play(Way way) {
    ShowProgress();
    const auto start = std::chrono::steady_clock::now();
    const int status = Child([&] { Start(way); }).Wait();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    const MappedFile errors(PathOf(STDERR_FILENO));
    if (status != 0) Fail(way, status, image::AsText(errors.bytes()));
    outputs_[way].insert(
        std::hash<std::string_view>()(image::AsText(MappedFile(PathOf(STDOUT_FILENO)).bytes())));
    if (way == kFast) KeepSummary(image::AsText(errors.bytes()));
    return time.count();
  }

  // Nothing if it differs from run to run even alone, as it does if it has times in it.
  std::optional<bool> IsOutputTheSame(Way way) const {
    if (outputs_[kAlone].size() != 1) return std::nullopt;
    return outputs_[way] == outputs_[kAlone];
  }

  const std::vector<std::string>& summary() const { return summary_; }

  void ClearProgress() const {
    if (shows_progress_) std::fprintf(stderr, "\r%60s\r", "");
  }

 private:
  std::string PathOf(int stream) const { return Concat(folder_.path(), "/", stream); }

  void Start(Way way) const {
    dup2(OrFail(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"), STDIN_FILENO);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      const int file = open(PathOf(stream).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
      dup2(OrFail(file, "keep the program's output"), stream);
    }
    settings::kFast.Set(way == kFast ? "1" : "0");
    if (way != kAlone) PrepareToRun(command_.front());
    Become(command_);
  }

  [[noreturn]] void Fail(Way way, int status, std::string_view errors) const {
    constexpr size_t kMostShown = 2000;
    ClearProgress();
    if (status == 128 + SIGINT) throw Interrupted();
    errors.remove_prefix(errors.size() - std::min(errors.size(), kMostShown));
    while (!errors.empty())
      std::fprintf(stderr, "%s\n", Printable(TakeUntil(errors, '\n')).c_str());
    throw Failure(Concat(command_.front(), " has ended with status ", status,
                         way == kAlone ? " alone" : Concat(" under ", kNames[way])));
  }

  void KeepSummary(std::string_view errors) {
    constexpr std::string_view kOurs = "mycudart: ";
    summary_.clear();
    while (!errors.empty()) {
      const std::string_view line = TakeUntil(errors, '\n');
      if (line.starts_with(kOurs)) summary_.emplace_back(line.substr(kOurs.size()));
    }
  }

  void ShowProgress() {
    constexpr int kWidth = 30;
    const int filled = kWidth * played_++ / turns_;
    if (!shows_progress_) return;
    std::fprintf(stderr, "\r[%s%s] run %d of %d", std::string(filled, '#').c_str(),
                 std::string(kWidth - filled, ' ').c_str(), played_, turns_);
  }

  const std::vector<std::string>& command_;
  const TemporaryFolder folder_;
  const bool shows_progress_ = isatty(STDERR_FILENO) != 0;
  const int turns_;
  int played_ = 0;
  std::array<std::set<size_t>, kWays> outputs_;  // Their hashes.
  std::vector<std::string> summary_;
};

void PrintTable(const Contest& contest, const std::vector<bench::Samples>& times) {
  std::printf("%-20s %9s %14s  %-13s %s\n", "", "median", "times as fast", "95% interval",
              "stdout");
  for (const Way way : {kAlone, kRun, kFast}) {
    const std::string median = DescribeDuration(static_cast<uint64_t>(bench::Median(times[way])));
    std::printf("%-20s %9s", kNames[way], median.c_str());
    if (way != kAlone) {
      const bench::Ratio gain = bench::Compare(times[kAlone], times[way]);
      const std::optional<bool> is_same = contest.IsOutputTheSame(way);
      std::printf(" %14.2f  %4.2f to %4.2f  %s", gain.value, gain.low, gain.high,
                  !is_same   ? "differs from run to run even alone"
                  : *is_same ? "the same"
                             : "DIFFERENT");
    }
    std::printf("\n");
  }
  std::printf("\nUnder --fast:\n");
  if (contest.summary().empty()) std::printf("  nothing was queued, staged or cached\n");
  for (const std::string& line : contest.summary()) std::printf("  %s\n", Printable(line).c_str());
}

Json AsJson(const Contest& contest, const std::vector<bench::Samples>& times) {
  Json json = {{"rounds", times[kAlone].size()},
               {"alone", {{"median_ns", bench::Median(times[kAlone])}}}};
  for (const auto& [way, name] : {std::pair(kRun, "run"), {kFast, "fast"}}) {
    const bench::Ratio gain = bench::Compare(times[kAlone], times[way]);
    const std::optional<bool> is_same = contest.IsOutputTheSame(way);
    json[name] = {{"median_ns", bench::Median(times[way])},
                  {"times_as_fast", gain.value},
                  {"interval", {gain.low, gain.high}},
                  {"same_stdout", is_same ? Json(*is_same) : Json()}};
  }
  json["summary"] = contest.summary();
  return json;
}

}  // namespace

void BenchOwnProgram(const std::vector<std::string>& command, int rounds, bool as_json) try {
  Contest contest(command, rounds);
  std::vector<bench::Player> players;
  for (const Way way : {kAlone, kRun, kFast})
    players.emplace_back([&contest, way] { return contest.Play(way); });
  const std::vector<bench::Samples> times = bench::PlayRounds(players, rounds);
  contest.ClearProgress();
  if (as_json) {
    std::fputs(ToText(AsJson(contest, times)).c_str(), stdout);
  } else {
    PrintTable(contest, times);
  }
  OrFail(std::fflush(stdout), "write the figures");
} catch (const Interrupted&) {
  ExitLikeChild(128 + SIGINT);  // Only now that the program's output has been removed.
}

}  // namespace mycudart::cli
