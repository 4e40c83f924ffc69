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
// Both ways lead to runtime/launch.h.
#include "runtime/launch.h"

#include <new>

#include "runtime/entry.h"
#include "runtime/narration.h"

using namespace mycudart;

namespace {

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

// Configurations nest, because computing a kernel's argument may launch another kernel. The first
// few are kept in place, and deeper ones on the heap.
class ConfigurationStack {
 public:
  bool Push(const Configuration& configuration) {
    if (depth_ < kInPlace) [[likely]] {
      in_place_[depth_] = configuration;
    } else {
      auto* node = new (std::nothrow) Node{configuration, deeper_};
      if (node == nullptr) return false;
      deeper_ = node;
    }
    ++depth_;
    return true;
  }

  bool empty() const { return depth_ == 0; }

  Configuration Pop() {
    if (--depth_ < kInPlace) [[likely]]
      return in_place_[depth_];
    const std::unique_ptr<Node> node(deeper_);
    deeper_ = node->below;
    return node->configuration;
  }

 private:
  struct Node {
    Configuration configuration;
    Node* below;
  };
  static constexpr size_t kInPlace = 4;

  size_t depth_ = 0;
  Configuration in_place_[kInPlace];
  Node* deeper_ = nullptr;
};

constinit thread_local ConfigurationStack configurations;

}  // namespace

MYCUDART_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                                     cudaStream_t stream) {
  if (IsNarrating()) narrate::Push(grid, block, shared_bytes);
  if (configurations.Push({grid, block, shared_bytes, stream})) return 0;
  return RecordError(cudaErrorMemoryAllocation);
}

MYCUDART_EXPORT cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block,
                                                       size_t* shared_bytes, void* stream) {
  if (configurations.empty()) return RecordError(cudaErrorMissingConfiguration);
  if (IsNarrating()) narrate::Pop();
  const Configuration configuration = configurations.Pop();
  *grid = configuration.grid;
  *block = configuration.block;
  *shared_bytes = configuration.shared_bytes;
  *static_cast<cudaStream_t*>(stream) = configuration.stream;
  return cudaSuccess;
}

// A stub asks once, and drops any error. So this loads nothing: the handle has to suit every device
// and context that the kernel will ever meet.
MYCUDART_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t* handle, const void* stub) {
  if (handle == nullptr) return RecordError(cudaErrorInvalidValue);
  Kernel* kernel = FindKernel(stub);
  if (kernel == nullptr) return RecordError(cudaErrorInvalidDeviceFunction);
  if (IsNarrating()) narrate::StubHandle(*kernel);
  *handle = ToStubHandle(*kernel);
  return cudaSuccess;
}

MYCUDART_EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t handle, dim3 grid, dim3 block,
                                               void** arguments, size_t shared_bytes,
                                               cudaStream_t stream) {
  return Entry(Args(handle, grid, block, arguments, shared_bytes, stream), [=]() -> Status {
    const CUlaunchConfig config = MakeConfig(grid, block, shared_bytes, stream);
    if (!IsStubHandle(handle)) [[unlikely]]
      return Launch(handle, config, arguments);
    Kernel* kernel = FromStubHandle(handle);
    if (kernel == nullptr) return cudaErrorInvalidResourceHandle;  // It was unregistered.
    if (IsNarrating()) narrate::Arrival(*kernel, /*by_handle=*/true);
    return Launch(*kernel, config, arguments);
  });
}

MYCUDART_EXPORT cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t handle, dim3 grid, dim3 block,
                                                    void** arguments, size_t shared_bytes,
                                                    cudaStream_t stream) {
  return __cudaLaunchKernel(handle, grid, block, arguments, shared_bytes, PerThread(stream));
}
