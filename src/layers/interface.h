// All that the runtime sees of the layers. They watch its driver calls without its help; this is
// for starting them, and for what no driver call shows.
#pragma once
#include <atomic>
#include <cstdint>
#include <string_view>

#include "driver/status.h"
#include "layers/description.h"

namespace mycudart::layers {

// To be called before anything else here, as often as it suits.
void Attach() noexcept;

// To be called once the driver has started. If the shim is there, it has the layers already.
Status StartForRuntime();

void DescribeKernel(const KernelDescription& description);

// An error that the program is about to be given.
void ReportError(cudaError_t error) noexcept;

// Says why that function of the runtime has failed, if the cause is one of the usual ones.
void ExplainError(const char* function, cudaError_t error) noexcept;

// A launch that the runtime has refused without a driver call.
void ReportRefusedLaunch(const char* kernel, const CUlaunchConfig& config, Status status);

// Whether anything listens to ReportCall and ReportStep. These are known after Attach.
inline constinit std::atomic<bool> wants_calls{false};
inline constinit std::atomic<bool> wants_steps{false};

// A call of the runtime's API. `start` is from trace::Now, and trace/format/value.h encodes
// `arguments`.
void ReportCallStart(const char* name) noexcept;
void ReportCall(uint64_t start, const char* name, std::string_view arguments, cudaError_t result);

// A step on the way from a kernel's registration to its launch.
void ReportStep(const char* kernel, std::string_view text);

// For include/mycudart/.
Status BeginScope(CUstream stream);
Status EndScope(CUstream stream);
unsigned long long GetCount(int counter);

}  // namespace mycudart::layers
