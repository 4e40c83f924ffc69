// Launches: checked as a GPU's driver checks them, and on the CPU device compiled and run.
#include "cpu/driver/launch.h"

#include "base/log.h"
#include "base/settings.h"
#include "cpu/checks/mode.h"
#include "cpu/checks/watch.h"
#include "cpu/driver/capture.h"
#include "cpu/driver/function.h"
#include "cpu/engine/launch.h"
#include "cpu/instructions/compile.h"
#include "driver/launch_buffer.h"
#include "driver/shape.h"
#include "symbols/kernel_name.h"

namespace mycudart::standin {
namespace {

using KernelParameters = decltype(CUgraphNodeParams::kernel);

// A copy of the arguments, as the kernel's parameters lie.
struct KernelArguments {
  std::string bytes;
  std::vector<void*> pointers;
};

CUresult CheckShape(const CUlaunchConfig& c, Function& function) {
  const auto limit = [&](CUfunction_attribute name) -> unsigned {
    return FunctionAttribute(function, name);
  };
  if (!IsPossibleGrid(c) || !IsPossibleBlock(c) ||
      c.sharedMemBytes > limit(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (!Executes()) return CUDA_SUCCESS;
  const ptx::Extent block = {c.blockDimX, c.blockDimY, c.blockDimZ};
  const ptx::Extent& required =
      function.module->code.ptx->Find(function.name)->function->required_threads;
  const bool fits =
      block[0] * block[1] * block[2] <= limit(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) &&
      (required[0] == 0 || required == block);
  return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult CopyArguments(const KernelParameters& given, const std::vector<image::Parameter>& layout,
                       KernelArguments& copy) {
  const std::optional<std::string_view> buffer = ReadLaunchBuffer(given.extra);
  if (given.kernelParams != nullptr && buffer) return CUDA_ERROR_INVALID_VALUE;
  for (const auto [offset, size] : layout)
    copy.bytes.resize(std::max<size_t>(copy.bytes.size(), offset + size));
  for (const auto [offset, size] : layout) {
    const void* argument = given.kernelParams ? given.kernelParams[copy.pointers.size()] : nullptr;
    if (buffer ? offset > buffer->size() : argument == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const std::string_view bytes = buffer
                                       ? buffer->substr(offset, size)
                                       : std::string_view(static_cast<const char*>(argument), size);
    copy.pointers.push_back(&copy.bytes[offset]);
    bytes.copy(&copy.bytes[offset], size);
  }
  return CUDA_SUCCESS;
}

// What a test sees of it.
Launch Describe(const Function& function, const KernelParameters& p, CUfunction named,
                const std::vector<image::Parameter>& layout) {
  Launch launch{function.name,
                nullptr,
                p.gridDimX,
                {},
                false,
                {},
                {named, p.gridDimX, p.gridDimY, p.gridDimZ, p.blockDimX, p.blockDimY, p.blockDimZ,
                 p.sharedMemBytes, nullptr, nullptr, nullptr, nullptr}};
  for (size_t i = 0; i < layout.size(); ++i) {
    launch.starts.push_back(launch.arguments.size());
    launch.arguments.append(static_cast<const char*>(p.kernelParams[i]), layout[i].size);
  }
  return launch;
}

CUresult CompileOnce(Function& function) try {
  const Module& module = *function.module;
  if (function.compiled == nullptr && module.program) {
    Note("(compiled)");
    function.compiled = cpu::Compile(*module.program, *module.code.ptx->Find(function.name),
                                     cpu::checks::Instrument(function.name));
  }
  return CUDA_SUCCESS;
} catch (const cpu::Unsupported& need) {
  SayOnce(Concat(Printable(symbols::ShortName(function.name)),
                 " cannot run on the CPU device: it needs ", need.what()));
  return CUDA_ERROR_NOT_SUPPORTED;
} catch (const ptx::Malformed& mistake) {
  SayOnce(Concat(Printable(symbols::ShortName(function.name)),
                 " cannot run: ", Printable(mistake.what())));
  return CUDA_ERROR_INVALID_PTX;
}

CUresult PrepareForEngine(Function& function, const KernelParameters& p,
                          std::span<const CUlaunchAttribute> attributes, cpu::Launch& launch) {
  for (const auto& [id, padding, value] : attributes) {
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) launch.is_cooperative = value.cooperative != 0;
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
        std::max({value.clusterDim.x, value.clusterDim.y, value.clusterDim.z}) > 1) {
      return Lacks(Concat("clusters of blocks, which the launch of ",
                          Printable(symbols::ShortName(function.name)), " needs"));
    }
  }
  RETURN_IF_FAILED(CompileOnce(function));
  launch.kernel = function.compiled;
  launch.grid = {p.gridDimX, p.gridDimY, p.gridDimZ};
  launch.block = {p.blockDimX, p.blockDimY, p.blockDimZ};
  launch.dynamic_shared_bytes = p.sharedMemBytes;
  launch.most_resident_blocks =
      cpu::kMultiprocessors *
      Occupancy(function, static_cast<int>(launch.ThreadsPerBlock()), p.sharedMemBytes);
  launch.reachable_devices = function.context->reachable_devices;
  launch.services = function.context->activity;
  if (cpu::checks::AreChecksOn())
    launch.stack_limit = function.context->limits[CU_LIMIT_STACK_SIZE];
  const bool is_too_large =
      launch.is_cooperative && launch.BlockCount() > launch.most_resident_blocks;
  return is_too_large ? CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE : CUDA_SUCCESS;
}

CUresult RunKernel(const cpu::Launch& launch) {
  const std::optional<cpu::Fault> fault = cpu::checks::RunWatched(launch);
  if (!fault) return CUDA_SUCCESS;
  if (!cpu::checks::AreChecksOn()) Log(LogLevel::kError, fault->message);
  return fault->result;
}

// Programmatic and completion events are recorded when the whole kernel has ended.
void RecordLaunchEvents(std::span<const CUlaunchAttribute> attributes, Stream& stream) {
  for (const auto& [id, padding, value] : attributes) {
    auto* event = Find<Event>(
        id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT        ? value.programmaticEvent.event
        : id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT ? value.launchCompletionEvent.event
                                                            : nullptr);
    if (event == nullptr) continue;
    if (stream.capturing.capture != nullptr) {
      event->captured = stream.capturing;
    } else {
      RecordEvent(*event, stream);
    }
  }
}

CUresult CheckAttributes(std::span<const CUlaunchAttribute> attributes, const Stream& stream) {
  constexpr int kPastAll = 64;
  for (const auto& [id, padding, value] : attributes) {
    if (id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY || static_cast<int>(id) >= kPastAll)
      return CUDA_ERROR_INVALID_VALUE;
    if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE &&
        value.deviceUpdatableKernelNode.deviceUpdatable != 0)
      return stream.capturing.capture != nullptr ? Lacks("nodes that kernels update")
                                                 : CUDA_ERROR_NOT_SUPPORTED;
  }
  return CUDA_SUCCESS;
}

CUresult LaunchIn(Stream& stream, const CUlaunchConfig& c, CUfunction handle, void** arguments,
                  void** extra) {
  const std::span<const CUlaunchAttribute> attributes(c.attrs, c.attrs != nullptr ? c.numAttrs : 0);
  Operation operation{NodeParameters(CU_GRAPH_NODE_TYPE_KERNEL), {}, {}};
  operation.parameters.kernel = {handle,      c.gridDimX,  c.gridDimY,  c.gridDimZ,
                                 c.blockDimX, c.blockDimY, c.blockDimZ, c.sharedMemBytes,
                                 arguments,   extra,       nullptr,     nullptr};
  if (Executes()) RETURN_IF_FAILED(CheckAttributes(attributes, stream));
  if (const CUresult result = PrepareKernel(operation, stream.context, attributes)) {
    RefuseIfCapturing(stream);
    return result;
  }
  const size_t kept = KeptLaunches();
  RETURN_IF_FAILED(Enqueue(stream, operation));
  if (stream.capturing.capture != nullptr) {
    Node& node = *NodeOf(stream.capturing.nodes.front());
    for (const auto& [id, padding, value] : attributes) node.attributes[id] = value;
  }
  MarkLaunchesSince(kept, MeantStream(c.hStream), false);
  RecordLaunchEvents(attributes, stream);
  static const bool blocks = IsDriverSwitchOn("CUDA_LAUNCH_BLOCKING");
  if (blocks && stream.last != nullptr) Await({stream.last}, stream.context);
  return CUDA_SUCCESS;
}

}  // namespace

size_t KeptLaunches() {
  const auto& launches = State().launches;
  return launches ? launches->size() : 0;
}

void MarkLaunchesSince(size_t count, CUstream stream, bool in_graph) {
  if (auto& launches = State().launches) {
    for (Launch& launch : std::span(*launches).subspan(count)) {
      launch.stream = stream;
      launch.in_graph = in_graph;
    }
  }
}

CUresult PrepareKernel(Operation& operation, CUcontext context,
                       std::span<const CUlaunchAttribute> attributes) {
  KernelParameters& p = operation.parameters.kernel;
  const auto named = p.func ?: reinterpret_cast<CUfunction>(p.kern);
  if (p.ctx != nullptr && p.func == nullptr) context = p.ctx;
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  Function* function = nullptr;
  const CUlaunchConfig shape{p.gridDimX,  p.gridDimY,       p.gridDimZ, p.blockDimX, p.blockDimY,
                             p.blockDimZ, p.sharedMemBytes, nullptr,    nullptr,     0};
  RETURN_IF_FAILED(Resolve(named, context, &function));
  RETURN_IF_FAILED(CheckShape(shape, *function));

  const std::vector<image::Parameter>& layout = function->module->code.kernels[function->name];
  const auto arguments = std::make_shared<KernelArguments>();
  RETURN_IF_FAILED(CopyArguments(p, layout, *arguments));
  operation.owned = arguments;
  p.kernelParams = arguments->pointers.data();
  p.extra = nullptr;
  p.kern = reinterpret_cast<CUkernel>(function->Origin());
  p.func = reinterpret_cast<CUfunction>(function);
  p.ctx = context;

  if (!Executes()) {
    operation.start = [launch = Describe(*function, p, named, layout)](Stream&) {
      if (auto& launches = State().launches) launches->push_back(launch);
    };
    return CUDA_SUCCESS;
  }
  const auto launch = std::make_shared<cpu::Launch>();
  launch->parameters = arguments->bytes;
  operation.start = [launch](Stream& stream) {
    Submit(stream, [launch] { return RunKernel(*launch); });
  };
  return PrepareForEngine(*function, p, attributes, *launch);
}

}  // namespace mycudart::standin

using namespace mycudart;
using namespace mycudart::standin;

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction handle, void** arguments,
                          void** extra) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUlaunchConfig& c = *config;
  return CallOnStream(c.hStream, [&](Stream& stream) {
    Function* function = nullptr;
    const CUresult found = Resolve(handle, stream.context, &function);
    // A dry run serves to measure the runtime, so a launch that nobody sees allocates nothing.
    if (Executes() || State().launches || stream.capturing.capture != nullptr) {
      RETURN_IF_FAILED(LaunchIn(stream, c, handle, arguments, extra));
    } else {
      RETURN_IF_FAILED(found);
      RETURN_IF_FAILED(CheckShape(c, *function));
    }
    if (IsWatched()) {
      Note(Concat(function->name, "<<<", DescribeShape(c.gridDimX, c.gridDimY, c.gridDimZ), ", ",
                  DescribeShape(c.blockDimX, c.blockDimY, c.blockDimZ), ", ", c.sharedMemBytes,
                  ">>> ", image::Name(function->module->code.target), " on device ",
                  stream.context->device, Executes() ? "" : " (not run)"));
    }
    return CUDA_SUCCESS;
  });
}

// These two are recorded as the cuLaunchKernelEx that they amount to.
CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        void** arguments, void** extra) {
  const CUlaunchConfig config{gx, gy, gz, bx, by, bz, shared, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                                   unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                   CUstream stream, void** arguments) {
  CUlaunchAttribute together{CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {}, {.cooperative = 1}};
  const CUlaunchConfig config{gx, gy, gz, bx, by, bz, shared, stream, &together, 1};
  return cuLaunchKernelEx(&config, function, arguments, nullptr);
}
