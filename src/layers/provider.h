// The layers are compiled into both the runtime and the shim. One of the two provides them in
// a process: the shim, if it is there.
#pragma once
#include "layers/caller.h"
#include "layers/chain.h"
#include "layers/description.h"
#include "layers/driver_function.h"

namespace mycudart::layers {

// Chains the layers that are switched on. To be called once the driver has started, by any number
// of threads.
Status StartLayers(Redirect redirect);

// The shim puts these around each call that could block, other than a launch.
void BeginCall(const DriverFunction& function) noexcept;
void EndCall(const DriverFunction& function, CUresult result) noexcept;

// And these around cuInit, before the layers have started.
void BeginInit() noexcept;
void EndInit() noexcept;

// For each error that the shim is about to return.
void ReportDriverError(const char* function, CUresult result) noexcept;

// Whether it matters that every driver call passes the barrier.
bool WantsQueue();

// These turn the queue off, and may be called before StartLayers. `how` is like "./app imports
// cuNewFunction".
void ForbidQueue(std::string_view why);
void NoteCallsPastLayers(std::string_view how);

// What a runtime needs of the provider. The two may be of different releases and have different
// copies of the C++ library, so only plain data crosses, and a change needs a new name for the
// function below.
struct LayerProvider {
  void (*describe_kernel)(const KernelDescription& description) noexcept;
  void (*set_caller)(Caller caller) noexcept;
  void (*report_error)(cudaError_t error) noexcept;
  bool (*find_stream_id)(CUstream stream, uint64_t* id) noexcept;
  cudaError_t (*begin_scope)(CUstream stream) noexcept;
  cudaError_t (*end_scope)(CUstream stream) noexcept;
  unsigned long long (*get_count)(int counter) noexcept;
};

extern const LayerProvider kThisProvider;

}  // namespace mycudart::layers

// Exported by the shim. Null until its layers have started.
extern "C" const mycudart::layers::LayerProvider* mycudartLayers3() noexcept;
