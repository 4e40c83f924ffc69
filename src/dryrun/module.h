// Modules and their functions; libraries and their kernels.
#pragma once
#include "dryrun/code.h"

namespace mycudart::dryrun {

// The objects that a module or library has handed out, by name. They go when it does.
class Parts {
 public:
  Parts() = default;
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() {
    for (const auto& [name, handle] : handles_) Destroy<Object>(handle);
  }
  void*& operator[](const std::string& name) { return handles_[name]; }

 private:
  std::map<std::string, void*> handles_;
};

struct Library;

struct Module : Object {
  ~Module() override;
  Code code;
  Parts parts;
  Library* library = nullptr;  // If this is that library, as loaded into one context.
};

struct Function : Object {
  std::string name;
  Module* module = nullptr;
};

struct Library : Object {
  ~Library() override;
  std::vector<Loadable> on_gpu;  // By device.
  std::map<CUcontext, Module*> modules;
  Parts parts;
};

struct Kernel : Object {
  std::string name;
  Library* library = nullptr;
  std::map<std::pair<CUdevice, CUfunction_attribute>, int> attributes;
};

// The function that runs in `context` for a CUfunction or a CUkernel.
CUresult Resolve(const void* handle, CUcontext context, Function** function);

}  // namespace mycudart::dryrun
