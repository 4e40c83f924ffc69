// What `kernel<<<grid, block, shared, stream>>>(a, b)` calls. The compiler turns it into
//
//   if (__cudaPushCallConfiguration(grid, block, shared, stream) == 0) kernel(a, b);
//
// where, on the host, `kernel` is a stub that the compiler wrote:
//
//   void kernel(A a, B b) {
//     static cudaKernel_t handle = /* from */ __cudaGetKernel(&handle, kernel);
//     void* arguments[] = {&a, &b};
//     __cudaPopCallConfiguration(&grid, &block, &shared, &stream);
//     __cudaLaunchKernel(handle, grid, block, arguments, shared, stream);
//   }
//
// The stubs of nvcc 12 and of clang keep no handle, and end in cudaLaunchKernel(kernel, ...).
// Both ways lead to runtime/launch.cc.
#include "runtime/launch.h"

#include <memory>
#include <new>
#include <optional>

#include "runtime/entry.h"
#include "runtime/narration.h"

using namespace mycudart;

namespace {

// Aligned so that the compiler copies the two apart: a load that spans two stores has to wait.
struct Configuration {
  alignas(16) dim3 grid;
  alignas(16) dim3 block;
  size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

// Configurations nest, because computing a kernel's argument may launch another kernel. That is
// rare, so only the top one is kept in place, and those below it go to the heap.
class ConfigurationStack {
 public:
  // False if memory has run out.
  bool Push(const Configuration& configuration) {
    if (!empty_ && !Spill()) return false;
    top_ = configuration;
    empty_ = false;
    return true;
  }

  std::optional<Configuration> Pop() {
    if (empty_) return std::nullopt;
    const Configuration top = top_;
    empty_ = true;
    if (below_ != nullptr) Restore();
    return top;
  }

 private:
  struct Node {
    Configuration configuration;
    Node* below;
  };

  [[gnu::cold]] bool Spill() {
    auto* node = new (std::nothrow) Node{top_, below_};
    if (node != nullptr) below_ = node;
    return node != nullptr;
  }

  [[gnu::cold]] void Restore() {
    const std::unique_ptr<Node> node(below_);
    top_ = node->configuration;
    below_ = node->below;
    empty_ = false;
  }

  Configuration top_;
  Node* below_ = nullptr;
  bool empty_ = true;
};

constinit thread_local ConfigurationStack configurations;

// At exit, kernels are unregistered after the driver has shut down. Its error then comes first:
// libraries know to ignore cudaErrorCudartUnloading.
Status RefuseUnregistered() {
  RETURN_IF_ERROR(EnsureContext());
  return cudaErrorInvalidResourceHandle;
}

}  // namespace

MYCUDART_EXPORT [[gnu::hot]] unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block,
                                                                  size_t shared_bytes,
                                                                  cudaStream_t stream) {
  Narrate(step::Push, grid, block, shared_bytes);
  const bool pushed = configurations.Push({grid, block, shared_bytes, stream});
  return pushed ? cudaSuccess : RecordError(cudaErrorMemoryAllocation);
}

MYCUDART_EXPORT [[gnu::hot]] cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block,
                                                                    size_t* shared_bytes,
                                                                    void* stream) {
  const std::optional<Configuration> top = configurations.Pop();
  if (!top) return RecordError(cudaErrorMissingConfiguration);
  *grid = top->grid;
  *block = top->block;
  *shared_bytes = top->shared_bytes;
  *static_cast<cudaStream_t*>(stream) = top->stream;
  Narrate(step::Pop);
  return cudaSuccess;
}

// A stub asks once, and drops any error. So this loads nothing: the handle has to suit every device
// and context that the kernel will ever meet.
MYCUDART_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t* handle, const void* stub) {
  if (handle == nullptr) return RecordError(cudaErrorInvalidValue);
  Kernel* kernel = FindKernel(stub);
  if (kernel == nullptr) return RecordError(cudaErrorInvalidDeviceFunction);
  Narrate(step::GetHandle, kernel->name);
  *handle = ToStubHandle(*kernel);
  return cudaSuccess;
}

MYCUDART_EXPORT [[gnu::hot]] cudaError_t __cudaLaunchKernel(cudaKernel_t handle, dim3 grid,
                                                            dim3 block, void** arguments,
                                                            size_t shared_bytes,
                                                            cudaStream_t stream) {
  const CUlaunchConfig config = MakeConfig(grid, block, shared_bytes, stream);
  return Entry<Needs::kKernel>(Args(handle, grid, block, arguments, shared_bytes, stream), [&] {
    // A program may call this itself, with one of the driver's handles.
    if (!IsStubHandle(handle)) return Launch(handle, config, arguments);
    Kernel* kernel = FromStubHandle(handle);
    if (kernel == nullptr) return RefuseUnregistered();
    Narrate(step::StubHandle, kernel->name);
    return Launch(*kernel, config, arguments);
  });
}

MYCUDART_EXPORT cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t handle, dim3 grid, dim3 block,
                                                    void** arguments, size_t shared_bytes,
                                                    cudaStream_t stream) {
  return __cudaLaunchKernel(handle, grid, block, arguments, shared_bytes, PerThread(stream));
}
