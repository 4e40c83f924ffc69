// Usage: driver_only IMAGE [fault]
// A program of the driver API alone. It launches the image's kernel "probe" in every way there is,
// and prints the result and the last status.
#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>

namespace {

int LaunchInEveryWay(CUfunction probe, CUkernel in_library, CUdeviceptr out) {
  void* arguments[] = {&out};
  size_t size = sizeof out;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &out, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  CUlaunchAttribute attributes[2] = {};
  attributes[0].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  attributes[0].value.clusterDim = {2, 1, 1};
  attributes[1].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  attributes[1].value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{4, 1, 1, 1, 1, 1, 0, nullptr, attributes, 2};
  void* per_thread = nullptr;
  return cuLaunchKernel(probe, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr)
      ?: cuLaunchKernel(probe, 2, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra)
      ?: cuLaunchCooperativeKernel(probe, 3, 1, 1, 1, 1, 1, 0, nullptr, arguments)
      ?: cuLaunchKernelEx(&config, probe, arguments, nullptr)
      ?: cuGetProcAddress("cuLaunchKernel", &per_thread, 12000,
                          CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, nullptr)
      ?: reinterpret_cast<PFN_cuLaunchKernel_v7000_ptsz>(per_thread)(
             reinterpret_cast<CUfunction>(in_library), 5, 1, 1, 1, 1, 1, 0, nullptr, arguments,
             nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  std::ifstream file(argv[1], std::ios::binary);
  const std::string image(std::istreambuf_iterator<char>(file), {});
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  CUfunction probe = nullptr;
  CUkernel in_library = nullptr;
  CUdeviceptr out = 0;
  int value = 0;
  const int result =
      cuInit(0)
      ?: cuDevicePrimaryCtxRetain(&context, 0)
      ?: cuCtxSetCurrent(context)
      ?: cuModuleLoadData(&module, image.c_str())
      ?: cuModuleGetFunction(&probe, module, "probe")
      ?: cuLibraryLoadData(&library, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0)
      ?: cuLibraryGetKernel(&in_library, library, "probe")
      ?: cuMemAlloc(&out, sizeof value)
      ?: LaunchInEveryWay(probe, in_library, argc > 2 ? 0 : out)
      ?: cuCtxSynchronize()
      ?: cuMemcpyDtoH(&value, out, sizeof value);
  std::printf("%d %d\n", value, result);
  return 0;
}
