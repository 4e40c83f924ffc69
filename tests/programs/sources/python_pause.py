"""Pauses between two calls of the driver's, while a thread that made an earlier one has ended."""
import ctypes
import threading
import time

cuda = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()


def wait():
    cuda.cuCtxSetCurrent(context)
    cuda.cuStreamSynchronize(None)  #: wait


cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
thread = threading.Thread(target=wait)
thread.start()
thread.join()
time.sleep(0.05)
wait()
time.sleep(0.3)  #: pause
wait()
