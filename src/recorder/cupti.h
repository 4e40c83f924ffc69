// Seeing what does not pass through our runtime: a static cudart, cuBLAS, cuDNN, NCCL, Triton.
#pragma once
#include <atomic>
#include <string>

namespace mycudart::recorder {

// Set while our runtime is in a launch, which it reports itself.
extern constinit thread_local bool in_runtime_launch;

// Has CUPTI start with the driver, or says what will go unseen.
void ArrangeCupti();

// Says what will go unseen, if the driver has started and CUPTI has not.
void ExpectCupti();

extern constinit std::atomic<bool> cupti_watches;
inline bool IsCuptiWatching() { return cupti_watches; }

// Opens CUPTI and subscribes. Returns why it could not, or nothing.
std::string Subscribe();

}  // namespace mycudart::recorder
