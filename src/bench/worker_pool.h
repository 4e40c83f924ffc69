// Brings the contenders together, and measures a row.
#pragma once
#include <filesystem>
#include <optional>

#include "bench/bare.h"
#include "bench/rounds.h"
#include "bench/rows.h"
#include "bench/team.h"

namespace mycudart::bench {

// Medians, in nanoseconds or bytes. A row that this machine cannot play has none, and says why.
struct Result {
  std::optional<double> ours;
  std::optional<double> nvidia;
  std::optional<double> driver;
  std::optional<Ratio> ratio;
  std::string skipped;
};

// Everything here throws std::runtime_error.
class WorkerPool {
 public:
  // `folder` holds what benchmarks/ builds.
  explicit WorkerPool(std::filesystem::path folder);

  std::string Card() const { return bare_.Card(); }
  bool HasNvidias() const { return contenders_.size() > 1; }

  Result Measure(const Row& row);

 private:
  struct Contender {
    std::string name;
    decltype(&FindWorkload) find_workload;
  };

  void Enter(const std::string& name);
  std::vector<std::string> WorkerCommand(const std::string& contender, const Row& row) const;
  std::vector<double> AskTeams(const std::string& request);

  // Each gives players for ours, NVIDIA's and the driver, or else says why not.
  std::vector<Player> InThisProcess(const Row& row, std::string* skipped);
  std::vector<Player> InNewProcesses(const Row& row) const;
  std::vector<Player> InLastingProcesses(const Row& row, std::string* skipped);

  std::filesystem::path folder_;
  Bare bare_;
  std::vector<Contender> contenders_;  // Ours, and then NVIDIA's if it is installed.
  std::deque<Team> teams_;             // Likewise. They stay while rows need the same ones.
  std::tuple<Method, Program, int> teams_kind_;
};

}  // namespace mycudart::bench
