"""Usage: framework_scenarios.py FRAMEWORK [fault]

Does some work in a framework that goes straight to the driver, and prints a digest of the result.
Then, if it is asked to, it has a kernel of that framework fault.
"""
import ctypes
import hashlib
import sys
import time

import numpy

DATA = numpy.random.default_rng(0).random((4096, 16384), dtype=numpy.float32)  # 256 MiB


def with_cupy():
    import cupy

    source = "__global__ void twice(float* x, int n) { for (int i = 0; i < n; ++i) x[i] *= 2; }"
    twice = cupy.RawModule(code=source, name_expressions=["twice"]).get_function("twice")
    x = cupy.asarray(DATA)
    twice((1,), (1,), (x, numpy.int32(5)))
    yield (x + (x[:64, :64] @ x[:64, :64]).sum()).get()
    twice((1,), (1,), (numpy.uint64(8), numpy.int32(5)))
    cupy.cuda.Device().synchronize()


def with_jax():
    import jax

    yield numpy.asarray(jax.jit(lambda x: jax.numpy.sin(x) + x[0])(DATA))


def with_numba():
    # numba-cuda still wants these, which NumPy 2.5 has dropped.
    for old, new in {"row_stack": numpy.vstack, "trapz": numpy.trapezoid}.items():
        vars(numpy).setdefault(old, new)
    from numba import cuda

    @cuda.jit
    def twice(x, at):
        x[0, at] *= 2

    x = cuda.to_device(DATA)
    twice[1, 1](x, 5)
    yield x.copy_to_host()
    twice[1, 1](x, 1 << 40)
    cuda.synchronize()


def with_triton():
    import torch
    import triton
    import triton.language

    globals()["tl"] = triton.language  # Where Triton looks for the names in a kernel.

    @triton.jit
    def twice(x, at):
        tl.store(x + at, 2 * tl.load(x + at))  # noqa: F821

    x = torch.from_numpy(DATA).cuda()
    twice[(1,)](x, 5)
    yield x.cpu().numpy()
    twice[(1,)](x, 1 << 40)
    torch.cuda.synchronize()


def with_compile():
    import torch

    @torch.compile
    def function(x):
        y = torch.nn.functional.conv2d(x.view(4, 4, 64, 64), x[:4, :36].reshape(4, 4, 3, 3))
        return (x @ x.T).sin().sum() + y.cos()

    x = torch.from_numpy(DATA).cuda()
    yield (x + function(x[:256, :256].contiguous())[0, 0, 0, 0]).cpu().numpy()


def with_nccl():
    import torch
    import torch.distributed as distributed

    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    x = torch.from_numpy(DATA).cuda()
    for _ in range(20):
        distributed.all_reduce(x, distributed._make_nccl_premul_sum(0.5))
        x += 1
    result = x.cpu().numpy()
    distributed.destroy_process_group()
    yield result


def time_round_trip():
    import cupy

    x = cupy.empty(DATA.shape, DATA.dtype)
    back = DATA.copy()
    seconds = []
    for _ in range(9):
        start = time.perf_counter()
        x.set(DATA)
        x.get(out=back)
        seconds.append(time.perf_counter() - start)
    print(f"{1000 * numpy.median(seconds):.1f} ms")


def main():
    if sys.argv[1] == "round-trip":
        return time_round_trip()
    steps = globals()["with_" + sys.argv[1]]()
    print(hashlib.sha1(next(steps).tobytes()).hexdigest(), flush=True)
    count = getattr(ctypes.CDLL(None), "mycudartGetCount", None)
    print(count(3) if count else 0, "copies staged", file=sys.stderr)
    if len(sys.argv) > 2:
        next(steps, None)


if __name__ == "__main__":
    main()
