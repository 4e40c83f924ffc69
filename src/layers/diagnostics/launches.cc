// Launches that the driver refuses.
#include <utility>

#include "driver/load_failure.h"
#include "driver/shape.h"
#include "layers/diagnostics/diagnostics.h"
#include "layers/diagnostics/wrappers.h"
#include "symbols/kernel_name.h"
#include "symbols/launch_text.h"

namespace mycudart::layers::diagnostics {
namespace {

void Refuse(RateLimitedMessage& cause, const char* kernel, const CUlaunchConfig& c,
            const auto& reason) {
  cause.Say(kernel, [&] {
    const std::string launch = symbols::DescribeLaunch(symbols::ShortName(kernel), ShapeOf(c));
    return Concat("cannot launch ", Printable(launch), ": ", reason());
  });
}

struct Limits {
  int threads = 0;
  int registers = 0;
  int static_shared = 0;
  int dynamic_shared = 0;
  int device_registers = 0;
  int device_shared = 0;
};

Status GetLimits(const KernelRecord& kernel, int device, Limits* limits) {
  const auto get = [&](int* value, CUfunction_attribute name) {
    return GetAttribute(below, kernel, device, name, value);
  };
  RETURN_IF_ERROR(get(&limits->threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  RETURN_IF_ERROR(get(&limits->registers, CU_FUNC_ATTRIBUTE_NUM_REGS));
  RETURN_IF_ERROR(get(&limits->static_shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  RETURN_IF_ERROR(get(&limits->dynamic_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
  RETURN_IF_ERROR(driver::cuDeviceGetAttribute(
      &limits->device_registers, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, device));
  return driver::cuDeviceGetAttribute(
      &limits->device_shared, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device);
}

bool ExplainLimits(const KernelRecord& kernel, const KernelLaunch& launch, CUresult result) {
  static constinit RateLimitedMessage registers, bounds, opt_in, too_much_shared;
  const CUlaunchConfig& c = launch.config;
  Limits limits;
  if (!GetLimits(kernel, DeviceOf(launch.stream), &limits).ok()) return false;
  const int64_t threads = int64_t{c.blockDimX} * c.blockDimY * c.blockDimZ;
  const int64_t shared = c.sharedMemBytes;
  if (threads > limits.threads && result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) {
    Refuse(registers, kernel.name, c, [&] {
      return Concat(threads, " threads of ", limits.registers,
                    " registers each do not fit in a block's ", WithCommas(limits.device_registers),
                    ". Use at most ", limits.threads, " threads, or declare __launch_bounds__(",
                    threads, ")");
    });
  } else if (threads > limits.threads) {
    Refuse(bounds, kernel.name, c, [&] {
      return Concat("it was compiled for at most ", limits.threads,
                    " threads in a block. Use fewer, or raise its __launch_bounds__");
    });
  } else if (shared + limits.static_shared > limits.device_shared) {
    Refuse(too_much_shared, kernel.name, c, [&] {
      return Concat("a block of this GPU has at most ", WithCommas(limits.device_shared),
                    " bytes of shared memory. Ask for at most ",
                    WithCommas(limits.device_shared - limits.static_shared));
    });
  } else if (shared > limits.dynamic_shared) {
    Refuse(opt_in, kernel.name, c, [&] {
      return Concat("it may have ", WithCommas(limits.dynamic_shared),
                    " bytes of dynamic shared memory, beside ", WithCommas(limits.static_shared),
                    " of static. Opt in to more with cudaFuncSetAttribute(kernel, "
                    "cudaFuncAttributeMaxDynamicSharedMemorySize, ",
                    shared, ")");
    });
  } else {
    return false;
  }
  return true;
}

void ExplainStacks(const KernelRecord& kernel, const KernelLaunch& launch) {
  static constinit RateLimitedMessage cause;
  const int device = DeviceOf(launch.stream);
  int bytes = 0;
  size_t limit = 0;
  if (!GetAttribute(below, kernel, device, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &bytes).ok() ||
      !driver::cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE).ok() || std::cmp_less_equal(bytes, limit))
    return;
  const uint64_t threads = CountResidentThreads(device);
  Refuse(cause, kernel.name, launch.config, [&] {
    return Concat(
        "there is no memory for its stacks. The driver reserves one for each thread that "
        "the GPU can hold: ",
        WithCommas(bytes), " bytes of stack x ", WithCommas(threads),
        " threads = ", DescribeSize(bytes * threads),
        ". Move its large local arrays to memory that you allocate");
  });
}

void ExplainLaunch(const KernelRecord& kernel, const KernelLaunch& launch, CUresult result) {
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return ExplainStacks(kernel, launch);
  static constinit RateLimitedMessage cooperative, cluster, other;
  const auto [cause, remedy] =
      result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE
          ? std::pair(&cooperative,
                      ". Size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor")
      : result == CUDA_ERROR_INVALID_CLUSTER_SIZE
          ? std::pair(&cluster,
                      ". A cluster must divide the grid, and has at most 8 blocks unless the "
                      "kernel opts in")
          : std::pair(&other, "");
  const bool is_about_launch = cause != &other || result == CUDA_ERROR_INVALID_VALUE ||
                               result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  if (!is_about_launch || ExplainShape(kernel.name, launch.config)) return;
  const std::string reason = ReadDriversReason();
  if (ExplainLimits(kernel, launch, result)) return;
  Refuse(*cause, kernel.name, launch.config,
         [&] { return Concat(reason.empty() ? ErrorText(Translate(result)) : reason, remedy); });
}

[[gnu::cold]] void ExplainFailure(const KernelLaunch& launch, CUresult result) noexcept {
  Guarded([&] {
    if (SeesAllCalls() && IsFaultOfTheCode(result))
      return ExplainUnloadable(launch.function, result);
    if (launch.kernel != nullptr) ExplainLaunch(*launch.kernel, launch, result);
  });
}

// The first launch may load the kernel.
[[gnu::cold]] CUresult LaunchFirstTime(const KernelLaunch& launch) {
  const LoadTimer timer;
  const CUresult result = LauncherBelow(kLayer)(launch);
  launch.kernel->was_launched = true;
  if (result != CUDA_SUCCESS) return result;
  ExplainSlowLoad(timer, launch.function);
  NoteFirstLaunch(*launch.kernel, launch.stream);
  return result;
}

CUresult LaunchKernel(const KernelLaunch& launch) {
  const bool is_first =
      launch.kernel != nullptr && !launch.kernel->was_launched.load(std::memory_order_relaxed);
  const CUresult result = is_first ? LaunchFirstTime(launch) : LauncherBelow(kLayer)(launch);
  if (result != CUDA_SUCCESS) [[unlikely]]
    ExplainFailure(launch, result);
  return result;
}

}  // namespace

bool ExplainShape(const char* kernel, const CUlaunchConfig& config) noexcept {
  static constinit RateLimitedMessage empty, grid, block;
  const CUlaunchConfig& c = config;
  if (std::min({c.gridDimX, c.gridDimY, c.gridDimZ, c.blockDimX, c.blockDimY, c.blockDimZ}) == 0) {
    Refuse(empty, kernel, c,
           [] { return "no dimension may be 0. Skip the launch when there is nothing to do"; });
  } else if (!IsPossibleGrid(c)) {
    Refuse(grid, kernel, c, [] {
      return "a grid has at most 2,147,483,647 blocks in x, and 65,535 in y and z. Put the long "
             "side in x, or loop in the kernel";
    });
  } else if (!IsPossibleBlock(c)) {
    Refuse(block, kernel, c, [] {
      return "a block has at most 1,024 threads, and 64 in z. Use more blocks, or check that the "
             "grid comes first";
    });
  } else {
    return false;
  }
  return true;
}

void WrapLaunches() { WrapKernelLaunches(kLayer, LaunchKernel); }

}  // namespace mycudart::layers::diagnostics
