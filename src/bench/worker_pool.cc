#include "bench/worker_pool.h"

#include <dlfcn.h>

#include <deque>
#include <memory>

#include "base/text.h"
#include "bench/affinity.h"
#include "bench/worker.h"
#include "major/major.h"

namespace mycudart::bench {
namespace {

constexpr size_t kOurs = 0;
constexpr size_t kNvidias = 1;
constexpr size_t kDriver = 2;

// Processes differ by themselves, so each contender has several, which take its turns in rotation.
constexpr size_t kProcessesEach = 3;

// A copy of this size has our runtime pin its buffers.
constexpr size_t kWarmingCopy = 256 << 20;

std::optional<double> MedianIfAny(const Samples& samples) {
  return samples.empty() ? std::nullopt : std::optional(Median(samples));
}

double Start(const std::vector<std::string>& command, const Row& row) {
  std::unique_ptr<Worker> worker;  // Its end is not timed.
  const double time = TimeEach(1, [&](int) {
    worker = std::make_unique<Worker>(command);
    return worker->Ask("register", row.size - 1) < 0 || worker->Ask(row.workload) < 0;
  });
  return row.method == Method::kPeakMemory && time != kFailed ? worker->Ask("peak-memory") : time;
}

}  // namespace

WorkerPool::WorkerPool(std::filesystem::path folder)
    : folder_(std::move(folder)), bare_(folder_ / "kernels.fatbin") {
  Enter("ours");
  if (contenders_.empty())
    throw std::runtime_error(Concat("cannot load the benchmark: ", dlerror()));
  Enter("nvidia");
  // The library path may lead NVIDIA's name to our alias.
  if (HasNvidias() && Worker(WorkerCommand("nvidia", Method::kOnce)).Ask("is-ours") != 0)
    contenders_.pop_back();
}

void WorkerPool::Enter(const std::string& name) {
  void* plugin = dlopen((folder_ / Concat("plugin-", name, ".so")).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (plugin != nullptr)
    contenders_.push_back(
        {name, reinterpret_cast<decltype(&FindWorkload)>(dlsym(plugin, "FindWorkload"))});
}

std::vector<std::string> WorkerPool::WorkerCommand(const std::string& contender,
                                                   Method method) const {
  std::vector<std::string> command = {folder_ / ("worker-" + contender),
                                      folder_ / "kernels.fatbin"};
  if (method == Method::kPyTorch)
    command = {"python3", folder_ / "torch_worker.py", Concat(major::kNumber)};
  if (contender == "ours" && method == Method::kBatched) command.insert(command.begin(), "--batch");
  if (contender == "ours" && (method == Method::kBatched || method == Method::kPyTorch))
    command.insert(command.begin(), {std::filesystem::read_symlink("/proc/self/exe"), "run"});
  return command;
}

std::vector<Player> WorkerPool::InThisProcess(const Row& row, std::string* skipped) {
  if (const Fixture* warming =
          row.method == Method::kCopies ? bare_.FixtureFor(kWarmingCopy) : nullptr)
    contenders_[kOurs].find_workload(row.workload.c_str())->play(*warming);
  const Fixture* fixture = bare_.FixtureFor(row.size);
  if (fixture == nullptr) {
    *skipped = "too little memory";
    return {};
  }
  const auto player = [this, fixture](const Workload* workload) -> Player {
    if (workload == nullptr) return nullptr;
    return [this, fixture, workload] {
      bare_.Drain();
      return workload->play(*fixture);
    };
  };
  std::vector<Player> players(3);
  for (size_t i = 0; i < contenders_.size(); ++i)
    players[i] = player(contenders_[i].find_workload(row.workload.c_str()));
  players[kDriver] = player(Bare::Find(row.workload));
  return players;
}

std::vector<Player> WorkerPool::InNewProcesses(const Row& row) const {
  std::vector<Player> players(3);
  for (size_t i = 0; i < contenders_.size(); ++i) {
    players[i] = [&row, command = WorkerCommand(contenders_[i].name, row.method)] {
      return row.method == Method::kOnce ? Worker(command).Ask(row.workload, row.size)
                                         : Start(command, row);
    };
  }
  return players;
}

std::vector<Player> WorkerPool::InLastingProcesses(const Row& row, std::string* skipped) const {
  const bool pytorch = row.method == Method::kPyTorch;
  std::vector<std::shared_ptr<std::deque<Worker>>> teams;
  for (const Contender& contender : contenders_) {
    auto& team = *teams.emplace_back(std::make_shared<std::deque<Worker>>());
    while (team.size() < kProcessesEach)
      team.emplace_back(WorkerCommand(contender.name, row.method), /*quiet=*/pytorch);
  }
  std::vector<Player> players(3);
  for (size_t i = 0; i < teams.size(); ++i) {
    for (const Worker& worker : *teams[i]) {
      if (worker.Ask("is-ours") != (i == kOurs ? 1 : 0)) {
        *skipped = pytorch ? Concat("python3 has no PyTorch for CUDA ", major::kNumber)
                           : "a worker does not start";
        return {};
      }
      if (row.workload != "first-step") worker.Ask(row.workload);  // To warm it up.
    }
    players[i] = [&row, team = teams[i], turn = size_t{0}]() mutable {
      return (*team)[turn++ % team->size()].Ask(row.workload);
    };
  }
  return players;
}

Result WorkerPool::Measure(const Row& row) {
  const Affinity affinity(row.cpus != 0 ? row.cpus : Affinity::Cpus());
  Result result;
  std::vector<Player> players;
  switch (row.method) {
    case Method::kCalls:
    case Method::kAddedToCalls:
    case Method::kCopies:
      players = InThisProcess(row, &result.skipped);
      break;
    case Method::kOnce:
    case Method::kStartTime:
    case Method::kPeakMemory:
      players = InNewProcesses(row);
      break;
    case Method::kBatched:
    case Method::kPyTorch:
      players = InLastingProcesses(row, &result.skipped);
      break;
  }
  if (players.empty()) return result;

  const std::vector<Samples> samples = PlayRounds(players, row.rounds);
  result.ours = MedianIfAny(samples[kOurs]);
  result.nvidia = MedianIfAny(samples[kNvidias]);
  result.driver = MedianIfAny(samples[kDriver]);
  if (result.nvidia) {
    result.ratio = Compare(samples[kOurs], samples[kNvidias],
                           row.method == Method::kAddedToCalls ? samples[kDriver] : Samples());
  }
  return result;
}

}  // namespace mycudart::bench
