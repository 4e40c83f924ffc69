"""PyTorch as a contender of `mycudart bench`. It talks as worker.cc does.

Usage: torch_worker.py CUDA_MAJOR. Exits at once without a PyTorch for that version of CUDA.
"""
import ctypes
import os
import sys
import time
from collections.abc import Callable
from functools import cache

try:
    import torch
    from torch import nn
except ImportError:
    sys.exit(1)


@cache
def training_step() -> Callable[[], None]:
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = nn.TransformerEncoder(layer, 4).cuda()
    inputs = torch.randn(16, 64, 256).cuda()
    optimiser = torch.optim.AdamW(model.parameters())

    def step() -> None:
        optimiser.zero_grad()
        loss = model(inputs).square().mean()
        loss.backward()
        optimiser.step()
        loss.item()

    return step


def time_steps(count: int) -> float:
    start = time.perf_counter_ns()
    for _ in range(count):
        training_step()()
    return (time.perf_counter_ns() - start) / count


def first_step() -> float:
    """In a child, in which PyTorch is imported and CUDA has not started."""
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            os.write(writer, str(time_steps(1)).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as answer:
        nanoseconds = float(answer.read() or -1)
    os.wait()
    return nanoseconds


def main() -> None:
    if (torch.version.cuda or "").split(".")[0] != sys.argv[1]:
        sys.exit(1)
    torch.optim.AdamW([torch.zeros(1)])  # The first optimiser takes seconds to import more.
    answers: dict[str, Callable[[], float]] = {
        "is-ours": lambda: float(hasattr(ctypes.CDLL(None), "mycudartGetCount")),
        "first-step": first_step,
        "steady-step": lambda: time_steps(5),
    }
    for line in sys.stdin:
        print(answers[line.split()[0]](), flush=True)


if __name__ == "__main__":
    main()
