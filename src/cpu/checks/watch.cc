#include "cpu/checks/watch.h"

#include "cpu/checks/block_checker.h"
#include "cpu/checks/check_probes.h"
#include "cpu/checks/counts.h"
#include "cpu/checks/faults.h"
#include "cpu/checks/mode.h"

namespace mycudart::cpu::checks {
namespace {

std::optional<Fault> RunChecked(Launch launch) {
  // The driver makes room for all that a kernel needs without recursion.
  uint64_t known_need = 0;
  for (const Routine& routine : launch.kernel->routines) known_need += routine.least_stack_bytes;
  launch.stack_limit = std::max(launch.stack_limit, known_need);

  const Job& job = StartKernel(launch);
  Releases releases;
  launch.watch = [&](Block& block) { return std::make_unique<BlockChecker>(block, job, releases); };
  std::optional<Fault> fault = Run(launch);
  if (fault) ReportFault(*fault, launch, job);
  return fault;
}

}  // namespace

Instrumentation Instrument(const std::string& kernel) {
  if (AreChecksOn()) return CheckProbesFor(kernel);
  return Request().mode == WatchRequest::Mode::kCounts ? CountProbesFor(kernel) : Instrumentation();
}

std::optional<Fault> RunWatched(const Launch& launch) {
  if (AreChecksOn()) return RunChecked(launch);
  return Request().mode == WatchRequest::Mode::kCounts ? RunCounted(launch) : Run(launch);
}

}  // namespace mycudart::cpu::checks
