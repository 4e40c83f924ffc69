"""Allocates through the driver, whose calls ctypes makes without the GIL, and then runs out."""
import ctypes
import json
import threading

cuda = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()


def allocate(size):
    cuda.cuCtxSetCurrent(context)
    cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(size))  #: function


def generator():
    yield cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(4096))  #: generator


cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
thread = threading.Thread(target=allocate, args=[1024])
thread.start()
thread.join()
allocate(1024)
list(generator())

# As if it were installed, and so is not the user's line.
source = "cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(8192))"
exec(compile(source, json.__file__, "exec"))  #: library
exec(compile("\n" + source, "été/模型\U0001F600.py", "exec"))

# Once a call of a class is hot, the interpreter puts a frame of its own under the constructor's.
exec(compile("""
def small():
    cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(1024))
class Buffer:
    def __init__(self):
        cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(2048))
""", json.__file__, "exec"))


def construct(small, buffer):
    for _ in range(100):
        small()
        buffer()  #: constructor


construct(globals()["small"], globals()["Buffer"])
allocate(1 << 50)
