// Images, as the loaders and the linker receive them.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "cpu/driver/machine.h"
#include "image/kernel_info.h"
#include "image/target.h"
#include "ptx/link.h"

namespace mycudart::standin {

// What one image defines.
struct Code {
  struct Variable {
    size_t size = 0;
    bool managed = false;
  };
  image::Target target;
  std::map<std::string, std::vector<image::Parameter>, std::less<>> kernels;
  std::map<std::string, Variable, std::less<>> variables;
  std::shared_ptr<const ptx::Linked> ptx;  // Only on the CPU device.
};

// What loading a cubin, PTX or container gives on one GPU.
struct Loadable {
  CUresult result = CUDA_ERROR_NO_BINARY_FOR_GPU;
  Code code;
  std::string log;
};
Loadable Examine(const void* data, int gpu);

// What those texts define when they are linked, for the CPU device.
Loadable ExaminePtx(std::vector<std::string> texts, int gpu);

// The linker's output has its texts in this section, each with a NUL at its end.
inline constexpr std::string_view kLinkedPtxSection = ".mycudart.ptx";

std::optional<std::string> ReadImageFile(const char* path);

// Copies `log` into the error log that the JIT options name, if they name one.
void WriteLog(std::string_view log, unsigned count, const CUjit_option* names, void* const* values);

}  // namespace mycudart::standin
