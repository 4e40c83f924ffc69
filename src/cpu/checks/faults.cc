#include "cpu/checks/faults.h"

#include "cpu/checks/allocations.h"
#include "cpu/checks/findings.h"

namespace mycudart::cpu::checks {
namespace {

Finding DiagnoseAccess(const Fault& fault, const std::string& what) {
  const char* const check_index =
      "Check the index against the size, and that the size was given in bytes";
  if (!fault.address) return {"out of bounds", what, check_index};
  const uint64_t address = *fault.address;
  const std::optional<Neighbour> near = FindNeighbour(address);
  const auto in_memory = [&](const char* kind, const std::string& text, const char* remedy) {
    return Finding{kind, text, remedy, {}, {}, near ? near->memory : Whereabouts()};
  };
  if (fault.result == CUDA_ERROR_MISALIGNED_ADDRESS)
    return in_memory("misaligned", what,
                     "Cast a pointer to a wider type only at a multiple of that type's size");
  if (near && near->is_inside && near->is_freed)
    return in_memory("use after free", fault.access + " is in memory that has been freed",
                     "Free it only after its last use");
  if (near && (!near->is_inside || fault.cause == Fault::Cause::kOverrun))
    return in_memory("out of bounds", fault.access + " goes outside its allocation", check_index);
  if (near) return in_memory("fault", what, "");
  if (fault.cause == Fault::Cause::kNullPointer)
    return {"null pointer", what,
            "Check that cudaMalloc has succeeded, and has set this very pointer"};
  if (address < kDeviceBit)
    return {"host pointer", what,
            "A kernel needs memory from cudaMalloc or cudaMallocManaged, also where a struct "
            "points to it"};
  return {"out of bounds", what, check_index};
}

Finding Diagnose(const Fault& fault) {
  const std::string what = fault.message.substr(0, fault.message.find('\n'));
  if (fault.cause == Fault::Cause::kStack)
    return {"stack overflow", what,
            "Use a loop, or raise cudaLimitStackSize with cudaDeviceSetLimit"};
  if (fault.cause == Fault::Cause::kDeadlock) {
    return {"deadlock", what,
            fault.result == CUDA_ERROR_LAUNCH_TIMEOUT
                ? "Release a lock on every path. Blocks can wait for each other only in a "
                  "cooperative launch"
                : "All threads have to reach __syncthreads(), and all lanes in a mask the same "
                  "intrinsic"};
  }
  if (fault.result == CUDA_ERROR_ILLEGAL_ADDRESS || fault.result == CUDA_ERROR_MISALIGNED_ADDRESS)
    return DiagnoseAccess(fault, what);
  return {"fault", what, ""};
}

}  // namespace

void ReportFault(const Fault& fault, const Launch& launch, const Job& job) {
  Finding finding = Diagnose(fault);
  if (const std::optional<Fault::Spot>& spot = fault.spot) {
    const Routine& routine = *spot->routine;
    const KernelLine line = LineOf(std::string(launch.kernel->entry().name), *routine.module,
                                   routine.positions[spot->op - routine.ops.data()]);
    finding.actor = {"hit",
                     job.first_thread + spot->block * launch.ThreadsPerBlock() + spot->thread,
                     PlaceOf(line)};
  }
  Report(finding);
}

}  // namespace mycudart::cpu::checks
