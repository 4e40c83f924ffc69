// Kernels' attributes, parameters and occupancy.
#include "cpu/driver/function.h"

#include "cpu/compiler/reach.h"
#include "cpu/driver/attributes.h"
#include "cpu/engine/launch.h"

namespace mycudart::standin {
namespace {

constexpr int kDefaultSharedLimit = 48 << 10;

// A kernel on one device, whether or not a context has loaded it.
struct KernelView {
  const Code& code;
  const std::string& name;
  CUdevice device;
  KernelFacts& facts;
};

// A dry run leaves them as they are.
const KernelFacts& FactsOf(const KernelView& kernel) try {
  KernelFacts& facts = kernel.facts;
  const ptx::Symbol* symbol =
      kernel.code.ptx != nullptr ? kernel.code.ptx->Find(kernel.name) : nullptr;
  if (symbol == nullptr || std::exchange(facts.are_known, true)) return facts;
  for (const ptx::Extent& limit :
       {symbol->function->most_threads, symbol->function->required_threads}) {
    if (limit[0] != 0)
      facts.most_threads =
          static_cast<int>(std::min<uint64_t>(uint64_t{limit[0]} * limit[1] * limit[2], 1024));
  }
  facts.static_shared_bytes =
      static_cast<int>(cpu::FindReach(*kernel.code.ptx, *symbol).static_shared_bytes);
  return facts;
} catch (const ptx::Malformed&) {  // Its launch reports that.
  return kernel.facts;
}

int DefaultAttribute(const KernelView& kernel, CUfunction_attribute attribute) {
  const image::Target& target = kernel.code.target;
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return FactsOf(kernel).most_threads;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return FactsOf(kernel).static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return std::max(kDefaultSharedLimit - FactsOf(kernel).static_shared_bytes, 0);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:  // The most that never limit the occupancy.
      return Executes() ? 32 : 0;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return -1;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
      return target.architecture;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return target.kind == image::Kind::kPtx ? State().gpus[kernel.device].architecture
                                              : target.architecture;
    default:
      return 0;
  }
}

KernelView ViewOf(Kernel& kernel, CUdevice device) {
  return {kernel.library->on_gpu[device].code, kernel.name, device, kernel.facts[device]};
}

KernelView ViewOf(Function& function) {
  return {function.module->code, function.name, function.context->device, function.facts};
}

int KernelAttribute(Kernel& kernel, CUfunction_attribute attribute, CUdevice device) {
  const auto set = kernel.attributes.find({device, attribute});
  return set != kernel.attributes.end() ? set->second
                                        : DefaultAttribute(ViewOf(kernel, device), attribute);
}

CUresult CheckSetting(const KernelView& kernel, CUfunction_attribute attribute, int value) {
  const auto allow = [=](int least, int most) {
    return value >= least && value <= most ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  };
  if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return allow(-1, 100);
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    return allow(0,
                 Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, kernel.device) -
                     FactsOf(kernel).static_shared_bytes);
  }
  if (attribute < CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH || attribute >= CU_FUNC_ATTRIBUTE_MAX)
    return CUDA_ERROR_INVALID_VALUE;
  const bool needs_clusters = attribute <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH && value > 1;
  return needs_clusters && Executes() ? Lacks("clusters of blocks") : CUDA_SUCCESS;
}

CUresult GetParameter(const KernelView& kernel, size_t index, size_t* offset, size_t* size) {
  const auto found = kernel.code.kernels.find(kernel.name);
  if (found == kernel.code.kernels.end()) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  if (index >= found->second.size()) return CUDA_ERROR_INVALID_VALUE;
  Answer(size, found->second[index].size);
  return Answer(offset, found->second[index].offset);
}

// These take a CUkernel for a CUfunction too.
CUresult CallOnEither(CUfunction handle, absl::FunctionRef<CUresult(Function&)> body,
                      const char* name = __builtin_FUNCTION()) {
  return Call(
      Needs::kContext,
      [=] {
        Function* function = nullptr;
        RETURN_IF_FAILED(Resolve(handle, CurrentContext(), &function));
        return body(*function);
      },
      name);
}

CUresult CheckCacheConfig(CUfunc_cache config) {
  return config <= CU_FUNC_CACHE_PREFER_EQUAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

// A library's function has the attributes of its kernel, unless it has been given its own.
int FunctionAttribute(Function& function, CUfunction_attribute attribute) {
  if (const auto set = function.attributes.find(attribute); set != function.attributes.end())
    return set->second;
  Kernel* const kernel = function.Origin();
  return kernel != nullptr ? KernelAttribute(*kernel, attribute, function.context->device)
                           : DefaultAttribute(ViewOf(function), attribute);
}

int Occupancy(Function& function, int threads, size_t dynamic_shared_bytes) {
  const auto limit = [&](CUdevice_attribute name) {
    return Attribute(name, function.context->device);
  };
  const auto own = [&](CUfunction_attribute name) { return FunctionAttribute(function, name); };
  if (threads > own(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) ||
      std::cmp_greater(dynamic_shared_bytes,
                       own(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))) {
    return 0;
  }
  const int shared = own(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) +
                     static_cast<int>(dynamic_shared_bytes) +
                     limit(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  return std::min(
      {limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
       limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / ((threads + 31) / 32 * 32),
       limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) /
           std::max((shared + 127) / 128 * 128, 1)});
}

}  // namespace mycudart::standin

using namespace mycudart::standin;

CUresult cuFuncGetName(const char** name, CUfunction handle) {
  return CallOn<Function>(handle,
                          [=](Function& function) { return Answer(name, function.name.c_str()); });
}

CUresult cuKernelGetName(const char** name, CUkernel handle) {
  return CallOn<Kernel>(handle, [=](Kernel& kernel) { return Answer(name, kernel.name.c_str()); });
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction handle) {
  return CallOn<Function>(handle,
                          [=](Function& function) { return Answer(module, function.module); });
}

CUresult cuFuncGetParamInfo(CUfunction handle, size_t index, size_t* offset, size_t* size) {
  return CallOn<Function>(
      handle, [=](Function& f) { return GetParameter(ViewOf(f), index, offset, size); });
}

CUresult cuKernelGetParamInfo(CUkernel handle, size_t index, size_t* offset, size_t* size) {
  return CallOn<Kernel>(
      handle,
      [=](Kernel& kernel) {
        return GetParameter(ViewOf(kernel, CurrentContext()->device), index, offset, size);
      },
      Needs::kContext);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  return CallOn<Function>(
      handle, [=](Function& f) { return Answer(value, FunctionAttribute(f, attribute)); });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return CallOn<Function>(handle, [=](Function& function) {
    RETURN_IF_FAILED(CheckSetting(ViewOf(function), attribute, value));
    return Answer(&function.attributes[attribute], value);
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
    RETURN_IF_FAILED(CheckSetting(ViewOf(kernel, device), attribute, value));
    return Answer(&kernel.attributes[{device, attribute}], value);
  });
}

CUresult cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache config) {
  return CallOn<Function>(handle, [=](Function&) { return CheckCacheConfig(config); });
}

CUresult cuKernelSetCacheConfig(CUkernel handle, CUfunc_cache config, CUdevice /*device*/) {
  return CallOn<Kernel>(handle, [=](Kernel&) { return CheckCacheConfig(config); });
}

CUresult cuFuncSetSharedMemConfig(CUfunction handle, CUsharedconfig /*config*/) {
  return CallOnEither(handle, [](Function&) { return CUDA_SUCCESS; });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return Call(Needs::kContext, [=] {
    if (Find<Kernel>(kernel) == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    return Resolve(kernel, CurrentContext(), reinterpret_cast<Function**>(function));
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction handle,
                                                              int threads, size_t shared,
                                                              unsigned flags) {
  return CallOnEither(handle, [=](Function& function) {
    if (threads <= 0 || flags > CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)
      return CUDA_ERROR_INVALID_VALUE;
    return Answer(blocks, Occupancy(function, threads, shared));
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction handle, int threads,
                                                     size_t shared) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, handle, threads, shared, 0);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* shared, CUfunction handle, int blocks,
                                                 int threads) {
  return CallOnEither(handle, [=](Function& function) {
    if (threads <= 0 || blocks <= 0) return CUDA_ERROR_INVALID_VALUE;
    int bytes = FunctionAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    while (bytes > 0 && Occupancy(function, threads, bytes) < blocks) bytes -= 128;
    return Answer(shared, std::max(bytes, 0));
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction handle,
                                          CUoccupancyB2DSize shared_for, size_t shared, int limit) {
  if (grid == nullptr || block == nullptr || limit < 0) return CUDA_ERROR_INVALID_VALUE;
  *grid = *block = 0;
  for (int threads = std::min(limit ?: 1024, 1024); threads > 0;
       threads = (threads - 1) / 32 * 32) {
    int blocks = 0;
    const size_t bytes = shared_for != nullptr ? shared_for(threads) : shared;
    RETURN_IF_FAILED(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, handle, threads, bytes));
    blocks *= mycudart::cpu::kMultiprocessors;
    if (blocks * threads > *grid * *block) *grid = blocks, *block = threads;
  }
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* block, CUfunction handle,
                                                   CUoccupancyB2DSize shared_for, size_t shared,
                                                   int limit, unsigned /*flags*/) {
  return cuOccupancyMaxPotentialBlockSize(grid, block, handle, shared_for, shared, limit);
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction handle) {
  return CallOn<Function>(
      handle, [=](Function&) { return Answer(state, CU_FUNCTION_LOADING_STATE_LOADED); });
}

CUresult cuFuncLoad(CUfunction handle) {
  return CallOn<Function>(handle, [](Function&) { return CUDA_SUCCESS; });
}
