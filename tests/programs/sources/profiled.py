"""Usage: profiled.py planted|clean|marked|torch-profiler

Trains a small Llama. The last two take the same steps, for mycudart and for torch.profiler.
"""
import json
import sys
import time

import torch
import transformers
from torch.cuda import nvtx

torch.manual_seed(0)
with torch.device("cuda"):
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(
        hidden_size=512, intermediate_size=1408, num_hidden_layers=4, num_attention_heads=8,
        vocab_size=8000)).bfloat16()
    tokens = torch.randint(8000, (8, 256))
optimiser = torch.optim.AdamW(model.parameters())


def step():
    with nvtx.range("forward"):
        loss = model(tokens, labels=tokens).loss
    with nvtx.range("backward"):
        loss.backward()  #: backward
    with nvtx.range("optimiser"):
        optimiser.step()
        optimiser.zero_grad()
    return loss


def planted():
    batch = torch.ones(64 << 20)
    for number in range(13):
        with nvtx.range(f"step {number}"):
            batch.cuda()  #: upload
            step().item()
            if number == 8:
                time.sleep(0.02)  #: stall


def clean():
    matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16) / 90
    for _ in range(13):
        x = matrix
        for _ in range(30):
            x = torch.nn.functional.gelu(x @ matrix)
        x.float().mul(2).sum().item()


def measured(start, stop):
    for number in range(13):
        if number == 3:
            torch.cuda.synchronize()
            start()
        step()
    torch.cuda.synchronize()
    stop()


def with_torch_profiler():
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    measured(profiler.start, profiler.stop)
    kernels = [event for event in profiler.events() if event.device_type.name == "CUDA"
               and not event.is_user_annotation and not event.name.startswith("Mem")]
    print(json.dumps({"count": len(kernels),
                      "total_ns": 1000 * sum(event.device_time for event in kernels)}))


{"planted": planted, "clean": clean, "torch-profiler": with_torch_profiler,
 "marked": lambda: measured(torch.cuda.profiler.start, torch.cuda.profiler.stop)}[sys.argv[1]]()
