// As much of PyTorch's native libraries as mycudart looks at. Each macro chooses one of them.
#include <cuda.h>

#include <cstdint>
#include <thread>

namespace c10 {
struct Device {
  int8_t type;
  int8_t index;
};
void reportMemoryUsageToProfiler(void* address, int64_t change, size_t used, size_t cached,
                                 Device device);
void reportOutOfMemoryToProfiler(int64_t size, size_t used, size_t cached, Device device);
}  // namespace c10

extern "C" void* Allocate(int64_t size);

#ifdef C10
extern "C" {
int reports = 0;
}
void c10::reportMemoryUsageToProfiler(void*, int64_t, size_t, size_t, Device) { ++reports; }
void c10::reportOutOfMemoryToProfiler(int64_t, size_t, size_t, Device) { ++reports; }
#elif defined(C10_CUDA)
// A cache of one block, which never uses its memory again.
extern "C" void* Allocate(int64_t size) {
  constexpr int64_t kBlock = 64 << 20;
  static CUdeviceptr block = 0;
  static int64_t used = 0;
  if (block == 0) cuMemAlloc(&block, kBlock);
  if (used + size > kBlock) return c10::reportOutOfMemoryToProfiler(size, 0, 0, {}), nullptr;
  auto* tensor = reinterpret_cast<void*>(block + used);
  used += size;
  c10::reportMemoryUsageToProfiler(tensor, size, 0, 0, {});
  return tensor;
}

extern "C" void Free(void* tensor, int64_t size) {
  c10::reportMemoryUsageToProfiler(tensor, -size, 0, 0, {});
}
#else
namespace torch::autograd {

thread_local int task = -1;
int get_current_graph_task_id() { return task; }

namespace generated {
struct GatherBackward0 {
  static void apply();
};
void GatherBackward0::apply() { Allocate(3 << 20); }
}  // namespace generated

// Without `is_backward`, it is just some thread that runs no Python.
extern "C" void RunOnWorker(bool is_backward) {
  std::thread([=] {
    task = is_backward ? 1 : -1;
    is_backward ? generated::GatherBackward0::apply() : void(Allocate(5 << 20));
  }).join();
}

}  // namespace torch::autograd
#endif
