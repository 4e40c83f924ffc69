"""Makes tensors in the libraries of standin_torch.cc, which are in the current folder."""
import ctypes
import threading

cuda = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
torch = ctypes.CDLL("./libtorch_cpu.so")
torch.Allocate.restype = ctypes.c_void_p
exec(compile("def _engine_run_backward(): torch.RunOnWorker(True)",
             "/lib/python3/site-packages/torch/autograd/graph.py", "exec"))


def bystander():
    torch.Allocate(1 << 20)  #: bystander
    has_called.set()
    threading.Event().wait()


for _ in range(4):
    scratch = torch.Allocate(6 << 20)  #: scratch
    torch.Free(ctypes.c_void_p(scratch), 6 << 20)
    torch.Allocate(4 << 20)  #: leak
has_called = threading.Event()
threading.Thread(target=bystander, daemon=True).start()
has_called.wait()
globals()["_engine_run_backward"]()  #: backward
torch.RunOnWorker(False)
torch.Allocate(1 << 30)  #: too much
print(ctypes.c_int.in_dll(torch, "reports").value)
