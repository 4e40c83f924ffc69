// The dry-run driver is a stand-in libcuda.so.1 for machines without a GPU. It keeps device memory
// in host memory, checks images and launches, and runs no kernel. docs/testing.md has its settings.
//
// This header is for tests, which link to it directly.
#pragma once
#include <cuda.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace mycudart::dryrun {

// The calls since the last time, such as "cuModuleLoadData cubin sm_90". Calls are kept only from
// the first time on.
std::vector<std::string> TakeCalls();

// Has `hook` run before each call, outside the driver's lock. If it returns an error, so does the
// call, without doing anything.
void SetHook(std::function<CUresult(std::string_view function)> hook);

// How many allocations, modules, libraries, streams and other objects exist.
size_t LiveObjects();

int PrimaryRetains(int device);

}  // namespace mycudart::dryrun
