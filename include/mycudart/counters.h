// What mycudart's faster ways have done in this process.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum mycudartCounter {            // NOLINT(performance-enum-size): this is C too.
  mycudartLaunchesHeld = 0,       // Launches that were queued for the worker.
  mycudartLaunchesReplayed = 1,   // Those of them that then ran as part of a graph.
  mycudartGraphsKept = 2,         // The graphs that are kept for this now.
  mycudartCopiesStaged = 3,       // Pageable copies that went through our pinned buffers.
  mycudartAllocationsReused = 4,  // Device allocations that came from our cache.
  mycudartAllocationsPinned = 5,  // Pinned allocations that we made of huge pages.
};

// 0 for a counter that this version lacks. On NVIDIA's runtime, the function itself is null.
__attribute__((weak)) unsigned long long mycudartGetCount(enum mycudartCounter counter);

#ifdef __cplusplus
}
#endif
