"""Times six kernels on the CPU device, and the same in OpenCL if there is an implementation.

  mycudart run --cpu python3 benchmarks/cpu/compare.py [PATH OF libOpenCL.so.1]

Each time is the least of seven launches. Use taskset to choose the CPUs of both.
"""
import ctypes
import math
import random
import subprocess
import sys
import time
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).with_name("kernels.cl")
COUNT = 1 << 22
BYTES = ctypes.c_size_t(4 * COUNT)

Shape = tuple[int, int]
# Each kernel's size, grid and block.
KERNELS: dict[str, tuple[int, Shape, Shape]] = {
    "vector_add": (COUNT, (COUNT // 256, 1), (256, 1)),
    "tiled_product": (512, (32, 32), (16, 16)),
    "stencil": (2048, (64, 256), (32, 8)),
    "n_body": (8192, (128, 1), (64, 1)),
    "reduction": (COUNT, (COUNT // 512, 1), (256, 1)),
    "histogram": (COUNT, (COUNT // 16384, 1), (256, 1)),
}
Results = dict[str, tuple[float, float]]  # The time, and the sum of the first outputs.


def checked(result: int) -> None:
    if result != 0:
        raise RuntimeError(f"error {result}")


def least_time(launch: Callable[[], None]) -> float:
    times = []
    for _ in range(7):
        start = time.perf_counter()
        launch()
        times.append(time.perf_counter() - start)
    return min(times)


def on_cpu_device(inputs: bytes) -> Results:
    ptx = subprocess.check_output(["mycudart", "nvcc", "-x", "cu", "-ptx", "-o", "-", SOURCE])
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, function, a, b, out = (ctypes.c_void_p() for _ in range(6))
    checked(cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
    checked(cuda.cuCtxSetCurrent(context) or cuda.cuModuleLoadData(ctypes.byref(module), ptx))
    for buffer in (a, b, out):
        checked(cuda.cuMemAlloc_v2(ctypes.byref(buffer), BYTES))
        checked(cuda.cuMemcpyHtoD_v2(buffer, inputs, BYTES))
    results: Results = {}
    for name, (size, grid, block) in KERNELS.items():
        n, first = ctypes.c_int(size), (ctypes.c_float * 4096)()
        arguments = (ctypes.c_void_p * 4)(*map(ctypes.addressof, (a, b, out, n)))
        checked(cuda.cuModuleGetFunction(ctypes.byref(function), module, name.encode()))
        seconds = least_time(lambda: checked(
            cuda.cuLaunchKernel(function, *grid, 1, *block, 1, 0, None, arguments, None)
            or cuda.cuCtxSynchronize()))
        checked(cuda.cuMemcpyDtoH_v2(first, out, ctypes.c_size_t(ctypes.sizeof(first))))
        results[name] = (seconds, sum(first))
    return results


def on_opencl(library: str, inputs: bytes) -> Results:
    cl = ctypes.CDLL(library)

    def create(name: str, *arguments: Any) -> ctypes.c_void_p:
        getattr(cl, name).restype = ctypes.c_void_p
        return ctypes.c_void_p(getattr(cl, name)(*arguments, None))

    size_t, at = ctypes.c_size_t, ctypes.byref
    platform, device = ctypes.c_void_p(), ctypes.c_void_p()
    checked(cl.clGetPlatformIDs(1, at(platform), None))
    checked(cl.clGetDeviceIDs(platform, size_t(2), 1, at(device), None))
    context = create("clCreateContext", None, 1, at(device), None, None)
    queue = create("clCreateCommandQueue", context, device, size_t(0))
    text = ctypes.c_char_p(SOURCE.read_bytes())
    program = create("clCreateProgramWithSource", context, 1, at(text), None)
    checked(cl.clBuildProgram(program, 0, None, None, None, None))
    buffers = [create("clCreateBuffer", context, size_t(32), BYTES, inputs) for _ in range(3)]
    results: Results = {}
    for name, (size, grid, block) in KERNELS.items():
        kernel, first = create("clCreateKernel", program, name.encode()), (ctypes.c_float * 4096)()
        values: list[Any] = [*buffers, ctypes.c_int(size)]
        for index, value in enumerate(values):
            checked(cl.clSetKernelArg(kernel, index, size_t(ctypes.sizeof(value)), at(value)))
        whole, group = (size_t * 2)(grid[0] * block[0], grid[1] * block[1]), (size_t * 2)(*block)
        seconds = least_time(lambda: checked(
            cl.clEnqueueNDRangeKernel(queue, kernel, 2, None, whole, group, 0, None, None)
            or cl.clFinish(queue)))
        checked(cl.clEnqueueReadBuffer(queue, buffers[2], 1, size_t(0),
                                       size_t(ctypes.sizeof(first)), first, 0, None, None))
        results[name] = (seconds, sum(first))
    return results


def main() -> None:
    generator = random.Random(1)
    inputs = array("f", (generator.getrandbits(16) / 65536 for _ in range(COUNT))).tobytes()
    ours = on_cpu_device(inputs)
    theirs = on_opencl(sys.argv[1], inputs) if sys.argv[1:] else {}
    for name, (seconds, total) in ours.items():
        print(f"{name:14}{1000 * seconds:8.2f} ms", end="" if theirs else "\n")
        if theirs:
            assert math.isclose(total, theirs[name][1], rel_tol=1e-4), f"{name}: the results differ"
            peer = theirs[name][0]
            print(f"   OpenCL{1000 * peer:8.2f} ms{seconds / peer:7.1f} times")
    if theirs:
        ratio = math.prod(ours[name][0] / theirs[name][0] for name in ours) ** (1 / len(ours))
        print(f"geometric mean: {ratio:.1f} times")


if __name__ == "__main__":
    main()
