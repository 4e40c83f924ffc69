// The conformance suite uses only the public API, and runs unchanged on NVIDIA's runtime and on
// ours. A test that fails on NVIDIA's is a wrong test.
#pragma once
#include <dlfcn.h>

#include <cstring>
#include <numeric>
#include <thread>
#include <vector>

#include "conformance/kernels.h"
#include "support/cuda.h"
#include "support/process.h"
#include "versions/names.h"

// NVIDIA's version of a runtime function, whichever runtime this program is linked to. The two
// share the driver's handles, though not what was registered.
#define NVIDIA(name) ::mycudart::test::InNvidiasRuntime(&::name, CU_TEXT(name))

// For edges, where the right error is simply NVIDIA's. The call must not change anything.
#define EXPECT_AS_NVIDIA(name, ...) EXPECT_EQ(name(__VA_ARGS__), NVIDIA(name)(__VA_ARGS__))

// Ends the initialiser of a struct that has reserved words only from CUDA 13 on.
#if CUDART_VERSION >= 13000
#define RESERVED(...) \
  , { __VA_ARGS__ }
#else
#define RESERVED(...)
#endif

namespace mycudart::test {

template <typename Result, typename... Parameters>
auto InNvidiasRuntime(Result (*ours)(Parameters...), const char* name) {
  // The test counts as skipped, and its other checks still have to hold.
  if (IsOnCpu()) {
    if (!testing::Test::IsSkipped())
      [] { GTEST_SKIP() << "NVIDIA's runtime cannot start on the CPU device."; }();
    return ours;
  }
  static void* const runtime = dlopen(MYCUDART_NVIDIA_RUNTIME, RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<decltype(ours)>(dlsym(runtime, name));
}

// NVIDIA's runtime 12 refuses some things that 13 allows, and that ours allows in either build.
// docs/compatibility.md lists them.
constexpr bool kCuda13 = CUDART_VERSION >= 13000;

inline bool IsDriverOlderThanToolkit() {
  int version = 0;
  return CU(cuDriverGetVersion)(&version) == CUDA_SUCCESS && version < CUDART_VERSION;
}

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr cudaMemLocation kDevice{cudaMemLocationTypeDevice, 0};
constexpr cudaMemLocation kHost{cudaMemLocationTypeHost, 0};
constexpr cudaMemLocation kNoDevice{cudaMemLocationTypeDevice, 99};

class OnGpu : public testing::Test {
 protected:
  // A test's own process must find the driver not started. Its parent has looked for a GPU.
  void SetUp() override {
    if (InOwnProcess()) return;
    SKIP_WITHOUT_GPU();
    cudaGetLastError();
  }
};

// Device memory, which starts as zeros.
template <typename T = int>
class Buffer {
 public:
  explicit Buffer(size_t count = 1) : Buffer(std::vector<T>(count)) {}
  explicit Buffer(const std::vector<T>& values) : count_(values.size()) {
    EXPECT_OK(cudaMalloc(&data_, bytes()));
    EXPECT_OK(cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyHostToDevice));
    EXPECT_OK(cudaStreamSynchronize(nullptr));
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { cudaFree(data_); }

  T* get() const { return data_; }
  size_t bytes() const { return count_ * sizeof(T); }
  T Value() const { return Values()[0]; }
  std::vector<T> Values() const {
    std::vector<T> values(count_);
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_OK(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  size_t count_;
};

// Owns a handle that a call is about to write through `&handle`.
template <typename Handle, cudaError_t (*destroy)(Handle)>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle_ != Handle{}) {
      EXPECT_OK(destroy(handle_));
    }
  }
  Handle* operator&() { return &handle_; }
  operator Handle() const { return handle_; }

 private:
  Handle handle_{};
};

struct Stream : Owned<cudaStream_t, cudaStreamDestroy> {
  explicit Stream(unsigned flags = cudaStreamNonBlocking) {
    EXPECT_OK(cudaStreamCreateWithFlags(&*this, flags));
  }
};

struct Event : Owned<cudaEvent_t, cudaEventDestroy> {
  explicit Event(unsigned flags = cudaEventDefault) {
    EXPECT_OK(cudaEventCreateWithFlags(&*this, flags));
  }
};

inline cudaLaunchConfig_t Config(dim3 grid = 1, dim3 block = 1, size_t shared = 0,
                                 cudaStream_t stream = nullptr) {
  return {grid, block, shared, stream, nullptr, 0};
}

template <typename... Parameters>
cudaError_t Launch(const cudaLaunchConfig_t& config, void (*kernel)(Parameters...),
                   std::type_identity_t<Parameters>... arguments) {
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

template <typename... Parameters>
const void* Func(void (*kernel)(Parameters...)) {
  return reinterpret_cast<const void*>(kernel);
}

// What a kernel that takes one int* writes there.
inline int ResultOf(void (*kernel)(int*), cudaStream_t stream = nullptr) {
  const Buffer out;
  EXPECT_OK(Launch(Config(1, 1, 0, stream), kernel, out.get()));
  EXPECT_OK(cudaStreamSynchronize(stream));
  return out.Value();
}

// Keeps a stream busy for as long as it lives.
class Blocked {
 public:
  explicit Blocked(cudaStream_t stream) : stream_(stream) {
    EXPECT_OK(cudaMallocHost(&flag_, sizeof *flag_));
    *flag_ = 0;
    EXPECT_OK(Launch(Config(1, 1, 0, stream), AwaitRelease, flag_));
  }
  Blocked(const Blocked&) = delete;
  Blocked& operator=(const Blocked&) = delete;
  ~Blocked() {
    *static_cast<volatile int*>(flag_) = 1;
    EXPECT_OK(cudaStreamSynchronize(stream_));
    EXPECT_OK(cudaFreeHost(flag_));
  }

 private:
  cudaStream_t stream_;
  int* flag_ = nullptr;
};

template <typename T = int>
std::vector<T> Iota(size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{});
  return values;
}

inline CUcontext CurrentContext() {
  CUcontext context = nullptr;
  CU(cuCtxGetCurrent)(&context);
  return context;
}

inline bool PrimaryIsActive() {
  unsigned flags = 0;
  int active = 0;
  CU(cuDevicePrimaryCtxGetState)(0, &flags, &active);
  return active != 0;
}

inline void OnNewThread(const std::function<void()>& action) { std::thread(action).join(); }

// A number that is none of an enum's values.
template <typename Enum>
Enum Bad(int value = 99) {
  return static_cast<Enum>(value);
}

}  // namespace mycudart::test
