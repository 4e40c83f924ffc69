"""Runs one script after another. Each is freed before the next, which gets the same addresses."""
import ctypes

cuda = ctypes.CDLL("libcuda.so.1")
context, memory = ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
for step in range(1, 21):
    size = ctypes.c_size_t(step << 10)
    exec(compile("cuda.cuMemAlloc_v2(ctypes.byref(memory), size)", f"{step}/step.py", "exec"))
cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(1 << 50))
