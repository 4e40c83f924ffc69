"""Runs a kernel through the package that the argument names, and prints "right"."""
import ctypes
import sys

import numpy as np

RANDOM = np.random.default_rng(1)


def through_triton():
    """Triton's own launcher needs PyTorch, so its cubin is launched through the driver API."""
    import triton
    import triton.language as tl
    from triton.backends.compiler import GPUTarget

    @triton.jit
    def softmax_of_product(a, b, out, SIZE: tl.constexpr):
        places = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
        product = tl.dot(tl.load(a + places), tl.load(b + places))
        weights = tl.exp(product - tl.max(product, 1)[:, None])
        tl.store(out + places, weights / tl.sum(weights, 1)[:, None])

    types = {"a": "*fp16", "b": "*fp16", "out": "*fp32", "SIZE": "constexpr"}
    source = triton.compiler.ASTSource(softmax_of_product, types, {"SIZE": 64})
    kernel = triton.compile(source, GPUTarget("cuda", 80, 32))
    a, b = RANDOM.random((2, 64, 64)).astype(np.float16)
    out = np.zeros((64, 64), np.float32)

    driver, at = ctypes.CDLL("libcuda.so.1"), ctypes.byref
    context, module, function, scratch = (ctypes.c_void_p() for _ in range(4))
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (a, b, out)]
    arguments = (ctypes.c_void_p * 5)(*map(ctypes.addressof, [*pointers, scratch, scratch]))
    assert not (driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(at(context), 0)
                or driver.cuCtxSetCurrent(context)
                or driver.cuModuleLoadData(at(module), kernel.asm["cubin"])
                or driver.cuModuleGetFunction(at(function), module, kernel.name.encode()))
    for pointer, array in zip(pointers, (a, b, out)):
        assert not driver.cuMemHostRegister_v2(pointer, ctypes.c_size_t(array.nbytes), 0)
    assert not (driver.cuLaunchKernel(function, 1, 1, 1, 32 * kernel.metadata.num_warps, 1, 1,
                                      kernel.metadata.shared, None, arguments, None)
                or driver.cuCtxSynchronize())
    weights = np.exp(a.astype(float) @ b.astype(float))
    return out, weights / weights.sum(1, keepdims=True)


def through_cuda_core():
    try:
        from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, Program, launch
    except ImportError:
        from cuda.core.experimental import (Device, LaunchConfig, LegacyPinnedMemoryResource,
                                            Program, launch)
    device = Device()
    device.set_current()
    stream = device.create_stream()
    code = """template <typename T> __global__ void square(T* x) {
                  const int i = blockIdx.x * blockDim.x + threadIdx.x;
                  x[i] = x[i] * x[i] + __shfl_xor_sync(~0u, x[i], 1); }"""
    module = Program(code, "c++").compile("ptx", name_expressions=["square<float>"])
    buffer = LegacyPinnedMemoryResource().allocate(4 * 1024)
    values = np.from_dlpack(buffer).view(np.float32)
    values[:] = given = RANDOM.random(1024, np.float32)
    launch(stream, LaunchConfig(grid=4, block=256), module.get_kernel("square<float>"), buffer)
    stream.sync()
    return values.copy(), given * given + given[np.arange(1024) ^ 1]


def through_numba():
    # numba-cuda still wants these, which NumPy 2.5 has dropped.
    for old, new in {"row_stack": np.vstack, "trapz": np.trapezoid}.items():
        vars(np).setdefault(old, new)
    from numba import cuda

    @cuda.jit(lineinfo=True)  # Numba loads a cubin, which then carries its PTX.
    def histogram(values, bins):
        if cuda.grid(1) < values.size:
            cuda.atomic.add(bins, int(values[cuda.grid(1)] * 16), 1)

    values, bins = RANDOM.random(50_000), cuda.to_device(np.zeros(16, np.int32))
    histogram[196, 256](cuda.to_device(values), bins)
    return bins.copy_to_host(), np.histogram(values, 16, (0, 1))[0]


np.testing.assert_allclose(*globals()["through_" + sys.argv[1]](), rtol=1e-4)
print("right")
