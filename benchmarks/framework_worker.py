"""Real programs as contenders of `mycudart bench`. They know nothing of mycudart.

It talks as worker.cc does. A workload's name gives the time of one step, "digest:NAME" a checksum
of its results, and "has:PACKAGE" whether that can be imported.
"""
import ctypes
import importlib.util
import os
import sys
import time
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

Step = Callable[[], Any]  # It returns its result on the host, as a NumPy array.
SHORT = 1 << 14  # Elements of an array whose kernels take less time than their launches.


def seeded_torch() -> Any:
    import torch
    torch.manual_seed(0)
    return torch


def random_model(kind: str, **shape: Any) -> Any:
    import transformers
    torch = seeded_torch()
    model = getattr(transformers, kind)
    with torch.device("cuda"):
        return model(model.config_class(**shape)).to(torch.bfloat16).eval()


def generation(model: Any) -> Step:
    prompt = seeded_torch().randint(1000, (1, 32)).cuda()
    return lambda: model.generate(prompt, attention_mask=prompt >= 0, do_sample=False,
                                  min_new_tokens=16, max_new_tokens=16,
                                  pad_token_id=0).cpu().numpy()


def inference(model: Any, inputs: Any) -> Step:
    torch = seeded_torch()

    def step() -> Any:
        with torch.inference_mode():
            return model(inputs.cuda()).pooler_output.float().cpu().numpy()
    return step


def gpt2() -> Step:
    return generation(random_model("GPT2LMHeadModel"))


def llama() -> Step:
    return generation(random_model("LlamaForCausalLM", hidden_size=2048, intermediate_size=8192,
                                   num_hidden_layers=16, num_key_value_heads=8))


def bert() -> Step:
    return inference(random_model("BertModel"), seeded_torch().randint(1000, (1, 128)))


def resnet() -> Step:
    return inference(random_model("ResNetModel"), seeded_torch().randn(1, 3, 224, 224).bfloat16())


def training() -> Step:
    torch = seeded_torch()
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 4).cuda()
    inputs = torch.randn(16, 64, 256).cuda()
    optimiser = torch.optim.AdamW(model.parameters())

    def step() -> Any:
        optimiser.zero_grad()
        loss = model(inputs).square().mean()
        loss.backward()
        optimiser.step()
        return loss.detach().cpu().numpy()
    return step


def chain(x: Any, after_each: Callable[[], None] = lambda: None) -> Any:
    for _ in range(200):
        x = x * 0.99
        after_each()
        x = x.sin()
        after_each()
        x = x + x
        after_each()
    return x.cpu().numpy()


def elementwise() -> Step:
    x = seeded_torch().randn(SHORT).cuda()
    return lambda: chain(x)


def synchronised() -> Step:
    torch = seeded_torch()
    x = torch.randn(SHORT).cuda()
    return lambda: chain(x, torch.cuda.current_stream().synchronize)


def gpu_bound() -> Step:
    matrix = seeded_torch().randn(2048, 2048).bfloat16().cuda() / 45

    def step() -> Any:
        x = matrix
        for _ in range(1500):
            x = (x @ matrix).tanh()
        return x[0].float().cpu().numpy()
    return step


def compiled() -> Step:
    torch = seeded_torch()
    layers = [part for _ in range(8) for part in (torch.nn.Linear(256, 256), torch.nn.GELU())]
    model = torch.compile(torch.nn.Sequential(*layers).cuda(), mode="reduce-overhead")
    inputs = torch.randn(8, 256).cuda()

    def step() -> Any:
        with torch.no_grad():
            return sum(model(inputs).clone() for _ in range(50)).cpu().numpy()
    return step


def stencil() -> Step:
    import cupy
    start = cupy.sin(cupy.arange(SHORT, dtype=cupy.float32)).reshape(128, -1)

    def step() -> Any:
        u = start.copy()
        for _ in range(100):
            u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        return u.get()
    return step


def eager_jax() -> Step:
    import jax
    start = jax.numpy.linspace(0, 1, SHORT)

    def step() -> Any:
        x = start
        for _ in range(100):
            x = jax.numpy.sin(x) * start + x
        return jax.device_get(x)
    return step


WORKLOADS = {make.__name__: cache(make) for make in (
    gpt2, llama, bert, resnet, training, elementwise, synchronised, gpu_bound, compiled, stencil,
    eager_jax)}


def time_step(step: Step) -> float:
    """Steps for 50 ms, after one that warms the caches that another process has had."""
    step()
    start, count = time.perf_counter_ns(), 0
    while (elapsed := time.perf_counter_ns() - start) < 50e6:
        step()
        count += 1
    return elapsed / count


def first_step() -> float:
    """In a child, in which PyTorch is imported and CUDA has not started."""
    torch = seeded_torch()
    torch.optim.AdamW([torch.zeros(1)])  # The first optimiser takes seconds to import more.
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            start = time.perf_counter_ns()
            training()()
            os.write(writer, str(time.perf_counter_ns() - start).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        nanoseconds = float(pipe.read() or -1)
    os.wait()
    return nanoseconds


def answer(request: str) -> float:
    verb, _, name = request.rpartition(":")
    if name == "is-ours":
        return hasattr(ctypes.CDLL(None), "mycudartGetCount")
    if verb == "has":
        return importlib.util.find_spec(name) is not None
    if name == "first-step":
        return first_step()
    step = WORKLOADS[name]()
    if verb == "digest":
        return zlib.crc32(b"".join(step().tobytes() for _ in range(5)))
    return time_step(step)


def main() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Ten processes share the GPU.
    for line in sys.stdin:
        print(float(answer(line.split()[0])), flush=True)


if __name__ == "__main__":
    main()
