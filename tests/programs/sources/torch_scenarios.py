"""Usage: torch_scenarios.py mycudart|nvidia SCENARIO"""
import ctypes
import os
import statistics
import sys
import threading
import time

import torch
from torch import nn


def check_runtime(expected):
    """Asks the dynamic linker whose cudaMalloc PyTorch's libraries get."""
    process = ctypes.CDLL(None)
    info = (ctypes.c_char_p * 4)()
    process.dladdr(ctypes.cast(process.cudaMalloc, ctypes.c_void_p), info)
    ours = b"libmycudart" in os.path.basename(info[0])
    assert ours == (expected == "mycudart"), info[0]


def train(name, model, inputs, amp=None):
    model = model.cuda()
    inputs = inputs.cuda()
    labels = torch.arange(len(inputs), device="cuda") % 10
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3)
    scaler = torch.amp.GradScaler(enabled=amp == torch.float16)
    losses = []
    for _ in range(12):
        optimiser.zero_grad()
        with torch.autocast("cuda", dtype=amp, enabled=amp is not None):
            loss = nn.functional.cross_entropy(model(inputs), labels)
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        losses.append(loss.item())
    assert losses[-1] < losses[0], losses
    print(name, amp, *(loss.hex() for loss in losses))


def training():
    torch.use_deterministic_algorithms(True)
    for amp in (None, torch.float16, torch.bfloat16):
        torch.manual_seed(0)
        layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
        transformer = nn.Sequential(nn.Embedding(100, 64), nn.TransformerEncoder(layer, 2),
                                    nn.Flatten(), nn.Linear(64 * 16, 10))
        train("transformer", transformer, torch.randint(100, (32, 16)), amp)
        convolutional = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(),
                                      nn.MaxPool2d(2), nn.Conv2d(16, 16, 3), nn.Flatten(),
                                      nn.Linear(16 * 25, 10))
        train("convolutional", convolutional, torch.randn(32, 3, 16, 16), amp)


def warm_step():
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
    model = nn.Sequential(nn.Conv1d(16, 16, 3, padding=1), layer).cuda()
    optimiser = torch.optim.AdamW(model.parameters())
    x = torch.randn(8, 16, 64, device="cuda")

    def step():
        optimiser.zero_grad()
        model(x).square().mean().backward()
        optimiser.step()
        torch.cuda.synchronize()

    step()
    step()
    return step


def count_step():
    step = warm_step()
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        step()
    torch.cuda._sleep(1)
    print(sum(e.device_type == torch.autograd.DeviceType.CUDA
              and not e.name.startswith(("Memcpy", "Memset")) for e in profile.events()))


def graphs():
    model = nn.Sequential(nn.Linear(32, 32), nn.GELU(), nn.LayerNorm(32)).cuda()
    x = torch.randn(8, 32, device="cuda")
    with torch.no_grad():
        model(x)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = model(x)
        for _ in range(3):
            x.normal_()
            graph.replay()
            torch.testing.assert_close(y, model(x))


def compiled():
    def function(x):
        return torch.softmax(x @ x.T, dim=1).sin().sum(dim=0)

    fast = torch.compile(function, mode="reduce-overhead")
    for _ in range(4):
        x = torch.randn(64, 64, device="cuda")
        torch.testing.assert_close(fast(x), function(x))


def streams():
    host = torch.arange(1 << 20, dtype=torch.float32).pin_memory()
    result = torch.empty(1 << 20, pin_memory=True)
    assert host.is_pinned() and not torch.empty(4).is_pinned()
    first, second = torch.cuda.Stream(), torch.cuda.Stream(priority=-1)
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    with torch.cuda.stream(first):
        start.record()
        doubled = host.to("cuda", non_blocking=True)
        torch.cuda._sleep(10_000_000)
        for _ in range(50):
            doubled += 1
        doubled -= 50
        doubled *= 2
    second.wait_stream(first)
    with torch.cuda.stream(second):
        result.copy_(doubled + 1, non_blocking=True)
        end.record()
    end.synchronize()
    assert start.elapsed_time(end) > 1
    assert torch.equal(result, 2 * host + 1)


def loader():
    total = torch.zeros((), dtype=torch.int64, device="cuda")  # The workers fork after this.
    data = torch.utils.data.TensorDataset(torch.arange(1000))
    for (batch,) in torch.utils.data.DataLoader(data, 50, num_workers=3, pin_memory=True):
        assert batch.is_pinned()
        total += batch.cuda(non_blocking=True).sum()
    assert total.item() == 499500


def triple(tensor, event, runtime):
    check_runtime(runtime)
    event.wait()
    tensor *= 3
    torch.cuda.synchronize()


def sharing():
    tensor = torch.arange(100, device="cuda") - 50
    for _ in range(50):
        tensor += 1
    event = torch.cuda.Event(interprocess=True)
    event.record()
    context = torch.multiprocessing.get_context("spawn")
    child = context.Process(target=triple, args=(tensor, event, sys.argv[1]))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert tensor.tolist() == list(range(0, 300, 3))


def allocator():
    settings = os.environ.get("PYTORCH_CUDA_ALLOC_CONF", "")
    kept = [torch.full((n << 18,), n, device="cuda") for n in range(1, 20)]
    asynchronous = torch.cuda.get_allocator_backend() == "cudaMallocAsync"
    assert asynchronous == ("cudaMallocAsync" in settings)
    if not asynchronous:
        segments = torch.cuda.memory_snapshot()
        assert any(s["is_expandable"] for s in segments) == ("expandable" in settings)
    try:
        torch.empty(1 << 42, dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError:
        pass
    else:
        raise AssertionError("4 TiB were allocated")
    del kept[::2]
    torch.cuda.empty_cache()
    assert [int(tensor[-1] + 1) for tensor in kept] == list(range(3, 20, 2))
    graphs()


def one_runtime():
    """As serving frameworks do: finds the runtime among the mapped files, and clears an error."""
    x = torch.ones(4, device="cuda")
    with open("/proc/self/maps") as maps:
        paths = {line.split(maxsplit=5)[-1].strip() for line in maps if "/libcudart" in line}
    assert len(paths) == 1, paths
    wheel = os.path.join(os.path.dirname(torch.__file__), "../nvidia/cu13/lib/libcudart.so.13")
    for path in (*paths, wheel):
        assert torch.cuda.cudart().cudaHostUnregister(8) != 0
        assert ctypes.CDLL(path).cudaGetLastError() != 0
        assert (x + 1).sum().item() == 8


def checkpoint():
    """Takes snapshots of a tensor that another thread keeps updating, through cuBLAS."""
    weights = torch.zeros(8192, 8192, device="cuda")
    ones = torch.ones(8192, 8, device="cuda")
    done = threading.Event()

    def update():
        while not done.wait(0.001):
            weights.addmm_(ones, ones.T)

    updater = threading.Thread(target=update)
    updater.start()
    ends = [weights.cpu().view(-1)[[0, -1]].tolist() for _ in range(20)]
    done.set()
    updater.join()
    assert all(first == last for first, last in ends) and ends[0] != ends[-1], ends
    count = ctypes.CDLL(None).mycudartGetCount
    assert count(3) == 20, "copies staged"


def pageable_step():
    """Times a ResNet-18 step whose batch is in pageable memory."""
    import torchvision

    model = torchvision.models.resnet18().cuda().to(memory_format=torch.channels_last)
    batch = torch.randn(512, 3, 224, 224)
    seconds = []
    for _ in range(11):
        start = time.perf_counter()
        with torch.autocast("cuda", dtype=torch.bfloat16):
            model(batch.cuda()).square().mean().backward()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    print(f"{1000 * statistics.median(seconds[2:]):.0f} ms")


def profiler():
    x = torch.randn(256, 256, device="cuda")
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) as profile:
        for _ in range(5):
            x = x.sin()
        torch.cuda.synchronize()
    kernels = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    assert sum("sin_kernel" in kernel.name for kernel in kernels) == 5, kernels
    operators = [e for e in profile.events() if e.name == "aten::sin"]
    assert [e.device_time_total > 0 for e in operators] == [True] * 5
    print(sorted({e.name for e in profile.events() if e.name.startswith("cu")}), file=sys.stderr)


if __name__ == "__main__":
    check_runtime(sys.argv[1])
    globals()[sys.argv[2]]()
    print(sys.argv[2], "passed")
