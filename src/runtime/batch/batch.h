// Launch batching: launches are held back briefly, and sequences of them that repeat are submitted
// as reused graphs. docs/batching.md has the rules. This is what the rest of the runtime sees of
// it.
#pragma once
#include "runtime/registry.h"

namespace mycudart::batch {

// Part of Start, once the driver runs: reads MYCUDART_BATCH. `hindrance` says why no launch may be
// held in this process, if that is so.
void ReadSetting(const char* hindrance);

Status BeginScope(CUstream stream);
Status EndScope(CUstream stream);

enum class Verdict : uint8_t {
  kHeld,
  // The caller is to launch it. Whatever has to come before it has been submitted.
  kLaunch,
  kLaunchAndVouch,  // And if that succeeds, to call Vouch: its like can then be held.
};

// `function` is what GetFunction gave for this launch.
Verdict Hold(const Kernel& kernel, CUfunction function, const CUlaunchConfig& config,
             void** arguments);
void Vouch(const Kernel& kernel, CUfunction function, const CUlaunchConfig& config);

// Submits all that is held, by any thread. Returns the error of a held launch that failed after
// all.
Status SubmitHeld();

// To be called before functions are unloaded or a context is reset.
void ForgetKernels();

}  // namespace mycudart::batch
