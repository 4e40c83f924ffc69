// Launches the kernel of smooth.cu through the driver alone, as Triton launches its own. For lab 5.
#include <cuda.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

#define CHECK(call) Check((call), #call)

void Check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "%s failed with error %d\n", call, result);
  std::exit(2);
}

int main(int count, char** words) {
  std::ifstream file(count > 1 ? words[1] : "smooth.ptx", std::ios::binary);
  const std::string image(std::istreambuf_iterator<char>(file), {});

  CUcontext context = nullptr;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));

  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CHECK(cuModuleLoadData(&module, image.c_str()));
  CHECK(cuModuleGetFunction(&function, module, "smooth"));

  std::array<float, 8> values = {0, 0, 0, 9, 0, 0, 0, 0};
  CUdeviceptr on_device = 0;
  CHECK(cuMemAlloc(&on_device, sizeof values));
  CHECK(cuMemcpyHtoD(on_device, values.data(), sizeof values));

  CUlaunchConfig config = {};
  config.gridDimX = config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
  config.blockDimX = values.size();
  config.sharedMemBytes = sizeof values;
  void* arguments[] = {&on_device};
  CHECK(cuLaunchKernelEx(&config, function, arguments, nullptr));

  CHECK(cuMemcpyDtoH(values.data(), on_device, sizeof values));
  CHECK(cuMemFree(on_device));
  for (const float value : values) std::printf("%g ", value);
  std::printf("\n");
}
