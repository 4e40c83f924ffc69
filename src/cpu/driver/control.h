// The stand-in libcuda.so.1 is the CPU device, and without MYCUDART_CPU the dry-run driver, which
// runs no kernel. docs/cpu.md describes both.
//
// This header is for tests, which link to it directly.
#pragma once
#include <cuda.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace mycudart::standin {

// The calls since the last time, such as "cuModuleLoadData cubin sm_90". Calls are kept only from
// the first time on.
std::vector<std::string> TakeCalls();

struct Launch {
  std::string kernel;
  CUstream stream = nullptr;
  unsigned grid = 0;      // Its first dimension.
  std::string arguments;  // One after another, without padding.
  bool in_graph = false;
  std::vector<size_t> starts{};    // Of each argument.
  CUDA_KERNEL_NODE_PARAMS node{};  // Without the arguments.
};

// The kernels that would have run since the last time, likewise.
std::vector<Launch> TakeLaunches();

// Has `hook` run before each call, outside the driver's lock. If it returns an error, so does the
// call, without doing anything.
void SetHook(std::function<CUresult(std::string_view function)> hook);

// Has `hook` decide what cuGetProcAddress answers. `own` is null if this driver lacks the function.
using LookUpHook = void* (*)(const char* name, int version, cuuint64_t flags, void* own);
void SetLookUpHook(LookUpHook hook);

// How many allocations, modules, libraries, streams and other objects exist.
size_t LiveObjects();

// Makes a handle stand for an object of another context, as its reuse would.
void MoveToContext(const void* handle, CUcontext context);

int PrimaryRetains(int device);

}  // namespace mycudart::standin
