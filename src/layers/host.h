// The layers are compiled into both the runtime and the shim. One of the two hosts them in a
// process: the shim, if it is there.
#pragma once
#include "layers/caller.h"
#include "layers/chain.h"
#include "layers/description.h"

namespace mycudart::layers {

// Chains the layers that are switched on. To be called once the driver has started, by any number
// of threads.
Status StartLayers(Redirect redirect);

// What the layers remember of one function of the driver's.
struct CallLabel {
  std::atomic<uint32_t> text{0};
  std::atomic<bool> may_wait{false};
};

// The shim puts these around each call that could block, other than a launch.
void BeginCall(const char* function, CallLabel& label) noexcept;
void EndCall(const char* function, const CallLabel& label, CUresult result) noexcept;

// For each error that the shim is about to return.
void ReportDriverError(const char* function, CUresult result) noexcept;

// Whether it matters that every driver call passes the barrier.
bool WantsQueue();

// `how` is like "./app imports cuNewFunction". It may be called before StartLayers.
void NoteCallsPastLayers(std::string_view how);

// What a runtime needs of the host. The two may be of different releases and have different copies
// of the C++ library, so only plain data crosses, and a change needs a new name for the function
// below.
struct Host {
  void (*describe_kernel)(const KernelDescription& description) noexcept;
  void (*set_caller)(Caller caller) noexcept;
  void (*report_error)(cudaError_t error) noexcept;
  cudaError_t (*begin_scope)(CUstream stream) noexcept;
  cudaError_t (*end_scope)(CUstream stream) noexcept;
  unsigned long long (*get_count)(int counter) noexcept;
};

extern const Host kThisHost;

}  // namespace mycudart::layers

// Exported by the shim. Null until its layers have started.
extern "C" const mycudart::layers::Host* mycudartLayers2() noexcept;
