// Modules and their functions; libraries and their kernels.
#pragma once
#include "cpu/compiler/program.h"
#include "cpu/driver/code.h"

namespace mycudart::standin {

// The objects that a module or library has handed out, by name. They go when it does.
class Parts {
 public:
  Parts() = default;
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts();
  void*& operator[](const std::string& name) { return handles_[name]; }

 private:
  std::map<std::string, void*> handles_;
};

struct Library;

struct Module : Object {
  ~Module() override;
  Code code;
  std::optional<cpu::Program> program;  // Only on the CPU device.
  Parts parts;
  Library* library = nullptr;  // If this is that library, as loaded into one context.
};

// What a kernel's PTX says that it needs.
struct KernelFacts {
  bool are_known = false;
  int most_threads = 1024;
  int static_shared_bytes = 0;
};

struct Kernel;

struct Function : Object {
  // The library's kernel that it stands for in its context, or null.
  Kernel* Origin() const;

  std::string name;
  Module* module = nullptr;
  KernelFacts facts;
  std::map<CUfunction_attribute, int> attributes;       // That were set for it alone.
  std::shared_ptr<const cpu::CompiledKernel> compiled;  // From its first launch on.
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
  std::map<CUdevice, KernelFacts> facts;
  std::map<std::pair<CUdevice, CUfunction_attribute>, int> attributes;
};

// The function that runs in `context` for a CUfunction or a CUkernel.
CUresult Resolve(const void* handle, CUcontext context, Function** function);

}  // namespace mycudart::standin
