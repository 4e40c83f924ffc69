"""Plants the fault that its argument names. The tests find a line by the words after "#:"."""
import sys


def torch_index():
    import torch
    x = torch.ones(1000, device="cuda")
    index = torch.tensor([5000], device="cuda")
    (x.sin() * 2 + x).sum().item()
    x[index]  #: launch torch_index
    for _ in range(300):
        x = x.sin() * 2 + x
    torch.cuda.synchronize()


def torch_graph():
    import torch
    x = torch.ones(1000, device="cuda")
    index = torch.tensor([5], device="cuda")
    graph = torch.cuda.CUDAGraph()
    x.sin()[index]
    with torch.cuda.graph(graph):
        x.sin()[index]
    index.fill_(5000)
    graph.replay()  #: launch torch_graph
    torch.cuda.synchronize()


def triton_store():
    global tl
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def poke(data, offset):
        tl.store(data + offset + tl.arange(0, 32), 1.0)  #: poke

    poke[(1,)](torch.ones(32, device="cuda"), 1 << 40)  #: launch triton_store
    torch.cuda.synchronize()


def cupy_cublas():
    import cupy
    a = cupy.ones((256, 256), dtype=cupy.float32)
    (a @ a).get()
    nowhere = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(4096, a.nbytes, None, 0), 0)
    a @ cupy.ndarray(a.shape, a.dtype, nowhere)  #: launch cupy_cublas
    cupy.cuda.Device().synchronize()


def jax_pallas():
    import jax
    from jax.experimental import pallas
    from jax.experimental.pallas import triton

    def poke(index, out):
        out[index[0]] = 1.0

    index = jax.numpy.array([1 << 30])
    call = pallas.pallas_call(poke, jax.ShapeDtypeStruct((32,), "float32"),
                              compiler_params=triton.CompilerParams())
    call(index).block_until_ready()  #: launch jax_pallas


globals()[sys.argv[1]]()
