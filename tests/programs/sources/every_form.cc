// Usage: every_form FOLDER
// Calls each form of each driver function that a layer wraps, and prints what comes of it. The
// layers must change none of that.
#include <cuda.h>
#include <cudaProfiler.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

namespace {

constexpr const char* kPtx = R"(
.version 8.0
.target sm_75
.address_size 64
.visible .global .u32 total;
.visible .global .attribute(.managed) .u32 shared_total;
.visible .entry bump(.param .u64 counter) {
  .reg .u64 %address;
  ld.param.u64 %address, [counter];
  red.add.u32 [%address], 1;
  ret;
})";

#define SHOW(call) std::printf("%s = %d\n", #call, static_cast<int>(call))

// For a form that the headers hide.
template <typename... Args>
CUresult CallVersion(const char* name, int version, Args... args) {
  void* function = nullptr;
  cuGetProcAddress(name, &function, version, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
  return function != nullptr ? reinterpret_cast<CUresult (*)(Args...)>(function)(args...)
                             : CUDA_ERROR_NOT_FOUND;
}

CUdeviceptr counter = 0;
std::array<void*, 1> arguments = {&counter};
CUfunction bump = nullptr;

void ShowCounter() {
  unsigned count = 0;
  SHOW(cuCtxSynchronize());
  SHOW(cuMemcpyDtoH(&count, counter, sizeof count));
  SHOW(count);
}

CUresult Bump(CUstream stream = nullptr) {
  return cuLaunchKernel(bump, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(), nullptr);
}

void LoadCode(const std::string& path) {
  std::ofstream(path) << kPtx;
  std::array<CUmodule, 4> modules{};
  SHOW(cuModuleLoad(modules.data(), path.c_str()));
  SHOW(cuModuleLoadData(&modules[1], kPtx));
  SHOW(cuModuleLoadDataEx(&modules[2], kPtx, 0, nullptr, nullptr));
  SHOW(cuModuleLoadFatBinary(&modules[3], kPtx));
  SHOW(cuModuleEnumerateFunctions(&bump, 1, modules[1]));
  SHOW(cuModuleGetFunction(&bump, modules[1], "bump"));
  SHOW(cuModuleGetGlobal(&counter, nullptr, modules[1], "total"));
  SHOW(cuModuleUnload(modules[2]));

  std::array<CUlibrary, 2> libraries{};
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  CUdeviceptr address = 0;
  SHOW(cuLibraryLoadFromFile(libraries.data(), path.c_str(), nullptr, nullptr, 0, nullptr, nullptr,
                             0));
  SHOW(cuLibraryLoadData(&libraries[1], kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryEnumerateKernels(&kernel, 1, libraries[1]));
  SHOW(cuLibraryGetKernel(&kernel, libraries[1], "bump"));
  SHOW(cuKernelGetFunction(&function, kernel));
  SHOW(cuLibraryGetModule(modules.data(), libraries[1]));
  SHOW(cuLibraryGetGlobal(&address, nullptr, libraries[1], "total"));
  SHOW(cuLibraryGetManaged(&address, nullptr, libraries[1], "shared_total"));
  int value = 0;
  size_t size = 0;
  SHOW(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 64, kernel, 0));
  SHOW(cuKernelGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel, 0));
  SHOW(value);
  SHOW(cuKernelGetParamInfo(kernel, 0, &size, &size));
  SHOW(cuLibraryUnload(libraries[0]));

  CUlinkState link = nullptr;
  std::string text = kPtx;
  SHOW(cuLinkCreate(0, nullptr, nullptr, &link));
  SHOW(
      cuLinkAddData(link, CU_JIT_INPUT_PTX, text.data(), text.size() + 1, "", 0, nullptr, nullptr));
  SHOW(cuLinkDestroy(link));
}

void Launch() {
  const CUlaunchConfig config{2, 1, 1, 1, 1, 1, 0, nullptr, nullptr, 0};
  int value = 0;
  size_t size = 0;
  for (int again = 0; again < 2; ++again) {
    SHOW(Bump());
    SHOW(cuLaunchKernelEx(&config, bump, arguments.data(), nullptr));
    SHOW(cuLaunchCooperativeKernel(bump, 4, 1, 1, 1, 1, 1, 0, nullptr, arguments.data()));
    SHOW(cuFuncSetAttribute(bump, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 64));
    SHOW(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, bump));
    SHOW(cuFuncGetParamInfo(bump, 0, &size, &size));
    SHOW(cuOccupancyAvailableDynamicSMemPerBlock(&size, bump, 1, 32));
    SHOW(cuOccupancyMaxActiveBlocksPerMultiprocessor(&value, bump, 32, 0));
    SHOW(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&value, bump, 32, 0, 0));
    SHOW(cuOccupancyMaxPotentialBlockSize(&value, &value, bump, nullptr, 0, 0));
    SHOW(cuOccupancyMaxPotentialClusterSize(&value, bump, &config));
    SHOW(cuOccupancyMaxActiveClusters(&value, bump, &config));
  }
  std::atomic<int> calls = 0;
  constexpr CUhostFn kCount = [](void* count) { ++*static_cast<std::atomic<int>*>(count); };
  SHOW(cuLaunchHostFunc(nullptr, kCount, &calls));
  SHOW(cuStreamAddCallback(
      nullptr, [](CUstream, CUresult, void* count) { kCount(count); }, &calls, 0));
  SHOW(cuStreamSynchronize(nullptr));
  SHOW(calls);
  ShowCounter();
}

void Wait() {
  std::array<CUstream, 2> streams{};
  std::array<CUevent, 2> events{};
  float time = 0;
  SHOW(cuStreamCreate(streams.data(), 0));
  SHOW(cuStreamCreateWithPriority(&streams[1], 0, 0));
  for (CUevent& event : events) SHOW(cuEventCreate(&event, 0));
  SHOW(Bump(streams[0]));
  SHOW(cuEventRecord(events[0], streams[0]));
  SHOW(cuStreamWaitEvent(nullptr, events[0], 0));
  SHOW(Bump());
  SHOW(cuEventRecordWithFlags(events[1], nullptr, 0));
  SHOW(cuEventSynchronize(events[1]));
  SHOW(cuEventQuery(events[0]));
  SHOW(cuStreamQuery(nullptr));
  SHOW(cuEventElapsedTime(&time, events[0], events[1]));
  SHOW(cuEventDestroy(events[0]));
  SHOW(cuStreamDestroy(streams[0]));
  SHOW(CallVersion("cuCtxSynchronize", 13000, CUcontext{}));
  ShowCounter();
}

// Each call fills another eight bytes on the device.
void Copy() {
  std::vector<char> host(256);
  std::iota(host.begin(), host.end(), 0);
  CUdeviceptr device = 0;
  SHOW(cuMemAlloc(&device, 512));
  SHOW(cuMemsetD8(device, 1, 512));
  SHOW(cuMemsetD8Async(device + 8, 2, 8, nullptr));
  SHOW(cuMemsetD16Async(device + 16, 3, 4, nullptr));
  SHOW(cuMemsetD32Async(device + 24, 4, 2, nullptr));
  const auto address = reinterpret_cast<CUdeviceptr>(host.data());
  SHOW(cuMemcpyHtoD(device + 32, host.data(), 8));
  SHOW(cuMemcpyHtoDAsync(device + 40, &host[8], 8, nullptr));
  SHOW(cuMemcpy(device + 48, address + 16, 8));
  SHOW(cuMemcpyAsync(device + 56, address + 24, 8, nullptr));
  SHOW(cuMemcpyDtoD(device + 64, device + 8, 8));
  SHOW(cuMemcpyDtoDAsync(device + 72, device + 16, 8, nullptr));

  CUDA_MEMCPY3D box{};
  CUDA_MEMCPY2D rows{};
  const auto from_host_to = [&](auto& copy, size_t offset) {
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = &host[offset];
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = device + offset;
    copy.srcPitch = copy.dstPitch = copy.WidthInBytes = 4;
    copy.Height = 2;
    return &copy;
  };
  box.Depth = 1;
  box.srcHeight = box.dstHeight = 2;
  SHOW(cuMemcpy2D(from_host_to(rows, 80)));
  SHOW(cuMemcpy2DUnaligned(from_host_to(rows, 88)));
  SHOW(cuMemcpy2DAsync(from_host_to(rows, 96), nullptr));
  SHOW(cuMemcpy3D(from_host_to(box, 104)));
  SHOW(cuMemcpy3DAsync(from_host_to(box, 112), nullptr));
  SHOW(cuMemcpyDtoHAsync(host.data(), device, 64, nullptr));
  SHOW(cuMemcpyDtoH(&host[64], device + 64, 64));
  for (int i = 0; i < 128; ++i) std::printf("%d%c", host[i], i < 127 ? ' ' : '\n');
  SHOW(cuMemFree(device));
}

void Allocate() {
  CUdeviceptr address = 0;
  void* host = nullptr;
  size_t pitch = 0;
  CUmemoryPool pool = nullptr;
  SHOW(cuMemAllocManaged(&address, 64, CU_MEM_ATTACH_GLOBAL));
  SHOW(cuMemAllocPitch(&address, &pitch, 64, 2, 4));
  SHOW(cuMemAllocHost(&host, 64));
  SHOW(cuMemHostAlloc(&host, 64, 0));
  SHOW(cuMemFreeHost(host));
  std::vector<char> own(64);
  SHOW(cuMemHostRegister(own.data(), own.size(), 0));
  SHOW(cuMemHostUnregister(own.data()));
  SHOW(cuMemAllocAsync(&address, 64, nullptr));
  SHOW(cuDeviceGetDefaultMemPool(&pool, 0));
  SHOW(cuMemAllocFromPoolAsync(&address, 64, pool, nullptr));
  SHOW(cuMemFreeAsync(address, nullptr));

  constexpr size_t kSize = 2 << 20;
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location = {CU_MEM_LOCATION_TYPE_DEVICE, {0}};
  CUmemGenericAllocationHandle handle = 0;
  SHOW(cuMemAddressReserve(&address, kSize, 0, 0, 0));
  SHOW(cuMemCreate(&handle, kSize, &kind, 0));
  SHOW(cuMemMap(address, kSize, 0, handle, 0));
  SHOW(cuMemUnmap(address, kSize));
}

void Replay() {
  CUstream stream = nullptr;
  CUgraph graph = nullptr;
  CUgraph outer = nullptr;
  CUgraphNode node = nullptr;
  CUgraphNode child = nullptr;
  CUgraphExec exec = nullptr;
  size_t count = 1;
  SHOW(cuStreamCreate(&stream, 0));
  SHOW(CallVersion("cuStreamBeginCapture", 10000, stream));
  SHOW(cuStreamEndCapture(stream, &graph));
  SHOW(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  SHOW(cuStreamEndCapture(stream, &graph));
  SHOW(cuStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0,
                                   CU_STREAM_CAPTURE_MODE_GLOBAL));
  SHOW(Bump(stream));
  SHOW(cuStreamEndCapture(stream, &graph));
  SHOW(cuGraphGetNodes(graph, &node, &count));

  CUDA_GRAPH_INSTANTIATE_PARAMS options{};
  CUgraphExecUpdateResultInfo outcome{};
  CUDA_KERNEL_NODE_PARAMS kernel{};
  SHOW(CallVersion("cuGraphInstantiate", 11000, &exec, graph, &child, static_cast<char*>(nullptr),
                   size_t{0}));
  SHOW(cuGraphInstantiateWithParams(&exec, graph, &options));
  SHOW(cuGraphExecUpdate(exec, graph, &outcome));
  SHOW(cuGraphKernelNodeGetParams(node, &kernel));
  kernel.gridDimX = 10;
  SHOW(cuGraphExecKernelNodeSetParams(exec, node, &kernel));
  SHOW(cuGraphLaunch(exec, nullptr));
  CUgraphNodeParams values{};
  values.type = CU_GRAPH_NODE_TYPE_KERNEL;
  values.kernel = {bump, 100, 1, 1, 1, 1, 1, 0, arguments.data(), nullptr, nullptr, nullptr};
  SHOW(cuGraphExecNodeSetParams(exec, node, &values));
  SHOW(cuGraphLaunch(exec, nullptr));
  SHOW(cuGraphExecDestroy(exec));

  SHOW(cuGraphCreate(&outer, 0));
  SHOW(cuGraphAddChildGraphNode(&child, outer, nullptr, 0, graph));
  SHOW(cuGraphInstantiateWithFlags(&exec, outer, 0));
  SHOW(cuGraphExecChildGraphNodeSetParams(exec, child, graph));
  SHOW(cuGraphLaunch(exec, stream));
  ShowCounter();
}

void EndContexts(CUcontext context) {
  unsigned flags = 0;
  int active = 0;
  SHOW(cuCtxEnablePeerAccess(context, 0));
  SHOW(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2048));
  SHOW(cuCtxSetFlags(CU_CTX_SCHED_YIELD));
  SHOW(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_SPIN));
  SHOW(cuDevicePrimaryCtxRetain(&context, 0));
  SHOW(cuDevicePrimaryCtxRelease(0));
  SHOW(cuDevicePrimaryCtxReset(0));
  SHOW(CallVersion("cuDevicePrimaryCtxReset", 7000, CUdevice{0}));
  SHOW(CallVersion("cuDevicePrimaryCtxRelease", 7000, CUdevice{0}));
  SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active));
  SHOW(active);
  SHOW(cuCtxCreate(&context, nullptr, 0, 0));
  SHOW(cuCtxDestroy(context));
}

}  // namespace

int main(int /*argc*/, char** argv) {
  CUcontext context = nullptr;
  SHOW(cuInit(0));
  SHOW(cuDevicePrimaryCtxRetain(&context, 0));
  SHOW(cuCtxSetCurrent(context));
  SHOW(cuProfilerStart());
  LoadCode(std::string(argv[1]) + "/bump.ptx");
  Launch();
  Wait();
  Copy();
  Allocate();
  Replay();
  SHOW(cuProfilerStop());
  EndContexts(context);
  return 0;
}
