// Registers a fat binary as a compiler's constructor would, with either runtime.
#pragma once
#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

extern "C" {
void** __cudaRegisterFatBinary(void* wrapper);
void __cudaRegisterFatBinaryEnd(void** handle);
void __cudaUnregisterFatBinary(void** handle);
void __cudaRegisterFunction(void** handle, const char* stub, char*, const char* name, int, uint3*,
                            uint3*, dim3*, dim3*, int*);
void __cudaRegisterVar(void** handle, char* shadow, char*, const char* name, int, size_t, int, int);
void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, int, size_t,
                              int, int);
char __cudaInitModule(void** handle);
#ifndef __CUDACC__
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void* stream);
cudaError_t __cudaGetKernel(cudaKernel_t* handle, const void* stub);
cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);
cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);
#endif
}

namespace mycudart::test {

struct Wrapper {
  uint32_t magic = 0x466243B1;
  uint32_t version = 1;
  const void* container = nullptr;
  const void* objects = nullptr;
};

// A container with no entries, which is what the device linker makes of PTX.
inline std::string EmptyContainer() { return {"\x50\xED\x55\xBA\1\0\x10\0\0\0\0\0\0\0\0\0", 16}; }

class Registered {
 public:
  struct Options {
    std::vector<std::string> kernels = {"probe"};
    std::vector<std::string> variables = {};  // Each is an int.
    std::vector<std::string> objects = {};    // The containers that went into a device link.
  };

  explicit Registered(std::string container) : Registered(std::move(container), Options()) {}
  Registered(std::string container, Options options)
      : container_(std::move(container)), options_(std::move(options)) {
    for (const std::string& object : options_.objects) objects_.push_back(object.data());
    wrapper_.container = container_.data();
    if (!objects_.empty()) {
      objects_.push_back(nullptr);
      wrapper_.version = 2;
      wrapper_.objects = objects_.data();
    }
    handle_ = __cudaRegisterFatBinary(&wrapper_);
    for (std::string& name : options_.kernels) {
      __cudaRegisterFunction(handle_, &shadows_[name], name.data(), name.data(), -1, nullptr,
                             nullptr, nullptr, nullptr, nullptr);
    }
    for (std::string& name : options_.variables) {
      __cudaRegisterVar(handle_, &shadows_[name], name.data(), name.data(), 0, sizeof(int), 0, 0);
    }
    __cudaRegisterFatBinaryEnd(handle_);
  }
  Registered(const Registered&) = delete;
  Registered& operator=(const Registered&) = delete;
  ~Registered() { __cudaUnregisterFatBinary(handle_); }

  void** handle() const { return handle_; }

  // The host address of a kernel or variable.
  const void* operator[](const std::string& name) const { return &shadows_.at(name); }
  const void* stub() const { return (*this)[options_.kernels.front()]; }

  // Launches the first kernel on one thread. Every fixture's kernel takes one pointer.
  cudaError_t Launch(void* argument = nullptr, cudaStream_t stream = nullptr) const {
    void* arguments[] = {static_cast<void*>(&argument)};
    return cudaLaunchKernel(stub(), 1, 1, arguments, 0, stream);
  }

 private:
  std::string container_;
  Options options_;
  std::vector<const void*> objects_;
  Wrapper wrapper_;
  std::map<std::string, char> shadows_;
  void** handle_ = nullptr;
};

}  // namespace mycudart::test
