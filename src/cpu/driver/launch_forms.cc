// The other ways to launch a kernel. Each is recorded as the cuLaunchKernelEx that it amounts to.
#include "cpu/driver/machine.h"

namespace {

CUstream PerThread(CUstream stream) { return stream ?: CU_STREAM_PER_THREAD; }

}  // namespace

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

extern "C" CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                                        unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                        CUstream stream, void** arguments, void** extra) {
  return cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, PerThread(stream), arguments,
                        extra);
}

extern "C" CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig* config, CUfunction function,
                                          void** arguments, void** extra) {
  CUlaunchConfig per_thread = *config;
  per_thread.hStream = PerThread(config->hStream);
  return cuLaunchKernelEx(&per_thread, function, arguments, extra);
}
