// The tracker is the one layer that watches what a program does. It gives each stream, graph,
// allocation and host function its id, and tells two sinks of them: always the journal
// (journal/layout.h), and in a trace also the recorder (trace/hooks.h).
//
//   launches.cc, streams.cc, graphs.cc, allocations.cc, transfers.cc, waits.cc
//                    the wrappers, and what is known of each kind of object
//   calls.cc         the start and end of any other call, which only the shim sees
//   storage.cc, launch_entry.cc, site.cc
//                    writing the journal
//   recorder.cc      loading the recorder
//   report.cc        what a process says of its own fault
//   assertions.cc, dump_probe.cc
//                    what `mycudart debug` needs beyond the journal
#pragma once
#include <cuda.h>
#include <driver_types.h>

#include <optional>

namespace mycudart::layers::tracker {

// `blocking` says that each launch waits for its kernel, and so is the one to blame for a fault.
void Start(bool blocking);

// Explains the first device fault of the process, and ignores any other error.
void ReportError(cudaError_t error) noexcept;

// Whether the current context has launches that were not seen to finish, apart from one stream's.
bool IsGpuBusy(std::optional<CUstream> apart_from);

}  // namespace mycudart::layers::tracker
