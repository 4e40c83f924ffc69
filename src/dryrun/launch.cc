// Kernels' attributes, and launches, which are checked and recorded but never run.
#include "dryrun/launch.h"

#include "driver/launch_buffer.h"
#include "driver/shape.h"
#include "dryrun/module.h"

using namespace mycudart;
using namespace mycudart::dryrun;

namespace {

constexpr int kDefaultSharedLimit = 48 << 10;

int DefaultAttribute(const Code& code, CUfunction_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return 1024;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return kDefaultSharedLimit;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
      return code.target.architecture;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return code.target.kind == image::Kind::kPtx ? State().gpus[device].architecture
                                                   : code.target.architecture;
    default:
      return 0;
  }
}

int KernelAttribute(const Kernel& kernel, CUfunction_attribute attribute, CUdevice device) {
  const auto set = kernel.attributes.find({device, attribute});
  return set != kernel.attributes.end()
             ? set->second
             : DefaultAttribute(kernel.library->on_gpu[device].code, attribute, device);
}

// A library's function has the attributes of its kernel.
int FunctionAttribute(const Function& function, CUfunction_attribute attribute) {
  Library* library = function.module->library;
  const auto* kernel = library != nullptr ? Find<Kernel>(library->parts[function.name]) : nullptr;
  const CUdevice device = function.context->device;
  return kernel != nullptr ? KernelAttribute(*kernel, attribute, device)
                           : DefaultAttribute(function.module->code, attribute, device);
}

CUresult GetParameter(const Code& code, const std::string& name, size_t index, size_t* offset,
                      size_t* size) {
  const auto kernel = code.kernels.find(name);
  if (kernel == code.kernels.end()) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  if (index >= kernel->second.size()) return CUDA_ERROR_INVALID_VALUE;
  Answer(size, kernel->second[index].size);
  return Answer(offset, kernel->second[index].offset);
}

}  // namespace

CUresult mycudart::dryrun::PrepareLaunch(const CUlaunchConfig& config, CUfunction handle,
                                         void* const* arguments, void* const* extra,
                                         CUcontext context, Launch* launch) {
  Function* function = nullptr;
  if (const CUresult result = Resolve(handle, context, &function)) return result;
  const auto shared_limit = static_cast<unsigned>(
      FunctionAttribute(*function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
  if (!IsPossibleGrid(config) || !IsPossibleBlock(config) || config.sharedMemBytes > shared_limit)
    return CUDA_ERROR_INVALID_VALUE;
  if (launch == nullptr) return CUDA_SUCCESS;
  const CUlaunchConfig& c = config;
  *launch = {function->name,
             c.hStream,
             c.gridDimX,
             {},
             false,
             {},
             {handle, c.gridDimX, c.gridDimY, c.gridDimZ, c.blockDimX, c.blockDimY, c.blockDimZ,
              c.sharedMemBytes, nullptr, nullptr, nullptr, nullptr}};
  const std::optional<std::string_view> buffer = ReadLaunchBuffer(extra);
  for (const image::Parameter& parameter : function->module->code.kernels[function->name]) {
    launch->starts.push_back(launch->arguments.size());
    if (buffer) {
      if (parameter.offset > buffer->size()) return CUDA_ERROR_INVALID_VALUE;
      launch->arguments += buffer->substr(parameter.offset, parameter.size);
      continue;
    }
    if (arguments == nullptr || *arguments == nullptr) return CUDA_ERROR_INVALID_VALUE;
    launch->arguments.append(static_cast<const char*>(*arguments++), parameter.size);
  }
  return CUDA_SUCCESS;
}

void mycudart::dryrun::KeepLaunch(const Launch& launch) {
  if (auto& launches = State().launches) launches->push_back(launch);
}

CUresult cuFuncGetName(const char** name, CUfunction handle) {
  return CallOn<Function>(handle,
                          [=](Function& function) { return Answer(name, function.name.c_str()); });
}

CUresult cuKernelGetName(const char** name, CUkernel handle) {
  return CallOn<Kernel>(handle, [=](Kernel& kernel) { return Answer(name, kernel.name.c_str()); });
}

CUresult cuFuncGetParamInfo(CUfunction handle, size_t index, size_t* offset, size_t* size) {
  return CallOn<Function>(handle, [=](Function& f) {
    return GetParameter(f.module->code, f.name, index, offset, size);
  });
}

CUresult cuKernelGetParamInfo(CUkernel handle, size_t index, size_t* offset, size_t* size) {
  return CallOn<Kernel>(
      handle,
      [=](Kernel& k) {
        return GetParameter(k.library->on_gpu[CurrentContext()->device].code, k.name, index, offset,
                            size);
      },
      Needs::kContext);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  return CallOn<Function>(handle, [=](Function& function) {
    return Answer(value, FunctionAttribute(function, attribute));
  });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel handle,
                              CUdevice device) {
  return CallOn<Kernel>(handle, [=](Kernel& kernel) {
    if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
    return Answer(value, KernelAttribute(kernel, attribute, device));
  });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel handle,
                              CUdevice device) {
  return CallOn<Kernel>(handle, [=](Kernel& kernel) {
    if (!IsDevice(device)) return CUDA_ERROR_INVALID_DEVICE;
    return Answer(&kernel.attributes[{device, attribute}], value);
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return Call(Needs::kContext, [=] {
    if (Find<Kernel>(kernel) == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    return Resolve(kernel, CurrentContext(), reinterpret_cast<Function**>(function));
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction handle, void** arguments,
                          void** extra) {
  const CUlaunchConfig& c = *config;
  return CallOnStream(c.hStream, [&](CUcontext context) {
    Launch launch;
    const bool is_wanted = State().launches || !State().captures.empty();
    if (const CUresult result =
            PrepareLaunch(c, handle, arguments, extra, context, is_wanted ? &launch : nullptr))
      return result;
    Capture(launch);
    KeepLaunch(launch);
    Function* function = nullptr;
    if (IsWatched() && Resolve(handle, context, &function) == CUDA_SUCCESS) {
      Note(Concat(function->name, "<<<", DescribeShape(c.gridDimX, c.gridDimY, c.gridDimZ), ", ",
                  DescribeShape(c.blockDimX, c.blockDimY, c.blockDimZ), ", ", c.sharedMemBytes,
                  ">>> ", image::Name(function->module->code.target), " on device ",
                  context->device, " (not run)"));
    }
    return CUDA_SUCCESS;
  });
}
