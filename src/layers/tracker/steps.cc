#include "layers/tracker/steps.h"

#include "base/guarded.h"
#include "base/text.h"
#include "dl/mapping.h"
#include "image/bare_image.h"
#include "image/wrappers.h"
#include "layers/caller.h"
#include "layers/families.h"
#include "layers/tracker/recorder.h"
#include "layers/tracker/wrappers.h"

namespace mycudart::layers::tracker {
namespace {

bool WantsSteps() { return Recorder() != nullptr && Recorder()->wants_notes && SeesAllCalls(); }

void SayStep(const char* kernel, const auto& compose) noexcept {
  if (WantsSteps() && this_caller != Caller::kRuntime)
    Guarded([&] { Recorder()->note(kernel, compose()); });
}

// For an image that the driver has accepted.
const char* DescribeImage(const void* image) {
  const image::Bytes bytes = FindMapping(image).readable;
  if (image::StartsWithContainer(bytes))
    return "a fat binary, from which the driver chooses an image,";
  if (image::StartsWithCubin(bytes)) return "a cubin, whose machine code is ready to run,";
  // A static runtime passes the wrapper that nvcc has put round a fat binary.
  return image::StartsWithWrapper(bytes) ? "a fat binary" : "PTX text, which the driver compiles,";
}

CUresult ExplainLoad(const char* function, CUresult result, const void* image) {
  if (result == CUDA_SUCCESS)
    SayStep("", [=] {
      return Concat(function, ": ", DescribeImage(image), " is loaded as a module of this context");
    });
  return result;
}

CUresult ExplainLookUp(const char* function, CUresult result, const char* name) {
  if (result == CUDA_SUCCESS)
    SayStep(name, [=] {
      return Concat(function, ": ", name, " is found by its name, and gets a handle");
    });
  return result;
}

}  // namespace

void ExplainCode() {
  if (!WantsSteps()) return;
  Wrap<kLayer>(driver::cuModuleLoadData, [](auto next, CUmodule* module, const void* image) {
    return ExplainLoad("cuModuleLoadData", next(module, image), image);
  });
  Wrap<kLayer>(driver::cuModuleLoadDataEx,
               [](auto next, CUmodule* module, const void* image, auto... options) {
                 return ExplainLoad("cuModuleLoadDataEx", next(module, image, options...), image);
               });
  Wrap<kLayer>(driver::cuModuleLoad, [](auto next, CUmodule* module, const char* path) {
    const CUresult result = next(module, path);
    if (result == CUDA_SUCCESS)
      SayStep("", [=] {
        return Concat("cuModuleLoad: ", path, " is loaded as a module of this context");
      });
    return result;
  });

  Wrap<kLayer>(driver::cuModuleGetFunction,
               [](auto next, CUfunction* function, CUmodule module, const char* name) {
                 return ExplainLookUp("cuModuleGetFunction", next(function, module, name), name);
               });
  Wrap<kLayer>(driver::cuLibraryGetKernel,
               [](auto next, CUkernel* kernel, CUlibrary library, const char* name) {
                 return ExplainLookUp("cuLibraryGetKernel", next(kernel, library, name), name);
               });
}

void ExplainLibraryLoad(const void* image) noexcept {
  SayStep("", [=] {
    return Concat("cuLibraryLoadData: ", DescribeImage(image),
                  " is loaded as a library for all contexts");
  });
}

void ExplainLaunch(const KernelLaunch& launch) noexcept {
  SayStep(launch.kernel != nullptr ? launch.kernel->name.load() : "", [&] {
    const CUlaunchConfig& c = launch.config;
    return Concat("the launch has no stub: the program itself passes the handle, grid ",
                  DescribeShape(c.gridDimX, c.gridDimY, c.gridDimZ), ", block ",
                  DescribeShape(c.blockDimX, c.blockDimY, c.blockDimZ), ", ", c.sharedMemBytes,
                  " bytes of dynamic shared memory, and ",
                  launch.extra != nullptr ? "a buffer of arguments" : "a pointer to each argument");
  });
}

}  // namespace mycudart::layers::tracker
