#include "bench/worker_pool.h"

#include <dlfcn.h>

#include <memory>

#include "base/settings.h"
#include "base/text.h"
#include "bench/affinity.h"
#include "bench/worker.h"

namespace mycudart::bench {
namespace {

constexpr size_t kOurs = 0;
constexpr size_t kNvidias = 1;
constexpr size_t kDriver = 2;

constexpr size_t kProcessesEach = 5;

// A copy of this size has our runtime pin its buffers.
constexpr size_t kWarmingCopy = 256 << 20;

bool IsLasting(const Row& row) {
  return row.method == Method::kBatched || row.method == Method::kRun ||
         row.method == Method::kFast || row.method == Method::kDebug;
}

std::vector<std::jthread> OccupyCpus(int count) {
  std::vector<std::jthread> threads(count);
  for (std::jthread& thread : threads) {
    thread = std::jthread([](const std::stop_token& token) {
      while (!token.stop_requested()) {
      }
    });
  }
  return threads;
}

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
  // The rows of copies show what --fast does for them, in a process that cannot have its queue.
  setenv(settings::kCopyThreads.name, "auto", /*overwrite=*/0);
  Enter("ours");
  if (contenders_.empty())
    throw std::runtime_error(Concat("cannot load the benchmark: ", dlerror()));
  Enter("nvidia");
  // The library path may lead NVIDIA's name to our alias.
  if (HasNvidias() && Worker({folder_ / "worker-nvidia", ""}).Ask("is-ours") != 0)
    contenders_.pop_back();
}

void WorkerPool::Enter(const std::string& name) {
  void* plugin = dlopen((folder_ / Concat("plugin-", name, ".so")).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (plugin != nullptr)
    contenders_.push_back(
        {name, reinterpret_cast<decltype(&FindWorkload)>(dlsym(plugin, "FindWorkload"))});
}

std::vector<std::string> WorkerPool::WorkerCommand(const std::string& contender,
                                                   const Row& row) const {
  std::vector<std::string> command = {
      folder_ / ("worker-" + (row.program == Program::kOnNvidias ? "nvidia" : contender)),
      folder_ / "kernels.fatbin"};
  if (row.program == Program::kPython) command = {"python3", folder_ / "framework_worker.py"};
  if (contender != "ours" || !IsLasting(row)) return command;
  if (row.program == Program::kOnNvidias) command.insert(command.begin(), "--keep-runtime");
  if (row.method == Method::kFast) command.insert(command.begin(), "--fast");
  if (row.method == Method::kBatched) command.insert(command.begin(), "--batch");
  command.insert(command.begin(), {std::filesystem::read_symlink("/proc/self/exe"),
                                   row.method == Method::kDebug ? "debug" : "run"});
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
    players[i] = [&row, command = WorkerCommand(contenders_[i].name, row)] {
      return row.method == Method::kOnce ? Worker(command).Ask(row.workload, row.size)
                                         : Start(command, row);
    };
  }
  return players;
}

// By contender. All processes work on it at once.
std::vector<double> WorkerPool::AskTeams(const std::string& request) {
  for (const Team& team : teams_) team.Tell(request);
  std::vector<double> answers(teams_.size());
  std::ranges::transform(teams_, answers.begin(), &Team::Hear);
  return answers;
}

std::vector<Player> WorkerPool::InLastingProcesses(const Row& row, std::string* skipped) {
  const std::tuple kind(row.method, row.program, row.cpus);
  if (std::exchange(teams_kind_, kind) != kind || teams_.empty()) {
    teams_.clear();
    for (const Contender& contender : contenders_)
      teams_.emplace_back(WorkerCommand(contender.name, row), kProcessesEach);
  }
  const std::vector<double> are_ours = AskTeams("is-ours");
  if (are_ours[kOurs] != 1 || (HasNvidias() && are_ours[kNvidias] != 0)) {
    *skipped = "a worker does not start";
    return {};
  }
  if (row.needs != nullptr && AskTeams(Concat("has:", row.needs)).front() != 1) {
    *skipped = Concat("it needs ", row.needs);
    return {};
  }
  // This also warms them up.
  if (row.workload != "first-step") {
    const std::vector<double> digests = AskTeams("digest:" + row.workload);
    if (digests.front() < 0 || digests.front() != digests.back())
      throw std::runtime_error("its processes fail, or their results differ");
  }
  std::vector<Player> players(3);
  for (size_t i = 0; i < teams_.size(); ++i)
    players[i] = [&row, &team = teams_[i]] { return team.Play(row.workload); };
  return players;
}

Result WorkerPool::Measure(const Row& row) {
  const Affinity affinity(row.cpus != 0 ? row.cpus : Affinity::Cpus());
  Result result;
  if (!IsLasting(row)) teams_.clear();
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
    case Method::kRun:
    case Method::kFast:
    case Method::kDebug:
      players = InLastingProcesses(row, &result.skipped);
      break;
  }
  if (players.empty()) return result;

  const std::vector<std::jthread> load = OccupyCpus(row.busy_cpus ? Affinity::Cpus() : 0);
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
