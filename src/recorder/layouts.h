// The parameters of kernels that others launch. CUPTI's callbacks may not call the driver, so these
// are read from each module's cubin as it is loaded.
#pragma once
#include <cuda.h>

#include <map>
#include <string>
#include <unordered_map>

#include "base/mutex.h"
#include "image/kernel_info.h"
#include "recorder/recorder.h"

namespace mycudart::recorder {

class Layouts {
 public:
  void AddModule(uint32_t id, image::Bytes cubin);
  void RemoveModule(uint32_t id);

  // Kernels of different modules may share a name. These tell which module a function is from.
  void NameModule(CUmodule handle, uint32_t id);
  void NameFunction(CUfunction function, CUmodule module);

  // With no layout if there is any doubt: a wrong size would read past an argument.
  const trace::KnownKernel* Find(CUfunction function, const char* name);

 private:
  struct Definition {
    std::string image;
    std::vector<image::Parameter> parameters;
    const trace::KnownKernel* known = nullptr;  // From its first launch on.
  };
  using ByModule = std::map<uint32_t, Definition>;

  Definition* Choose(CUfunction function, ByModule& candidates);

  Mutex mutex_;
  std::map<std::string, ByModule, std::less<>> by_name_;
  std::unordered_map<uint32_t, std::vector<std::string>> names_in_module_;
  std::unordered_map<const void*, uint32_t> module_of_;  // By a module's or a function's handle.
};

}  // namespace mycudart::recorder
