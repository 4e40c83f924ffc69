"""Plants what its argument names, in PyTorch. The tests find a line by the words after "#:"."""
import sys
import time

import torch
import triton
import triton.language as tl


class Tokens(torch.utils.data.Dataset):
    def __init__(self, pause, largest):
        self.pause, self.largest = pause, largest

    def __len__(self):
        return 4096

    def __getitem__(self, index):
        time.sleep(self.pause)
        tokens = torch.arange(64)
        return {"input_ids": tokens, "labels": tokens.clone().fill_(self.largest)}


def train(data):
    import transformers
    with torch.device("cuda"):
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(
            vocab_size=100, hidden_size=64, intermediate_size=64, num_hidden_layers=1,
            num_attention_heads=1))
    options = transformers.TrainingArguments(
        "out", max_steps=16, per_device_train_batch_size=4, dataloader_num_workers=1,
        report_to=[], save_strategy="no", disable_tqdm=True)
    transformers.Trainer(model=model, args=options, train_dataset=data).train()  #: train


def bad_token():
    train(Tokens(0, 100))


def slow_data():
    train(Tokens(0.04, 1))


def backward_fault():
    layer = torch.nn.Linear(256, 256).cuda()
    index = torch.zeros(64, 256, dtype=torch.long, device="cuda")
    for step in range(3):
        loss = layer(layer(torch.ones(64, 256, device="cuda")).gather(1, index)).sum()
        index.data.fill_(9999 if step == 2 else 0)
        loss.backward()  #: backward
        loss.item()


def compiled_fault():
    look_up = torch.compile(lambda table, rows: (table * 2)[rows].sin())
    table = torch.ones(1000, 64, device="cuda")
    for row in (5, 5000):
        result = look_up(table, torch.full((512,), row, device="cuda"))  #: compiled
    result.sum().item()


def leak():
    torch.cuda.set_per_process_memory_fraction(0.02)
    history = []
    x = torch.ones(16 << 20, device="cuda")
    while True:
        torch.zeros(64 << 20, device="cuda")
        history.append(x + 1)  #: leak


def pool():
    import cupy
    cupy.ones(1 << 20).sum().item()


@triton.autotune([triton.Config({"BLOCK": size}) for size in (64, 128)], key=["count"])
@triton.jit(do_not_specialize=["count"])
def clear(values, count, BLOCK: tl.constexpr):
    tl.store(values + tl.arange(0, BLOCK), 0, mask=tl.arange(0, BLOCK) < count)


def again():
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.cufft_plan_cache.max_size = 0
    conv = torch.nn.Conv2d(8, 8, 3).cuda()
    x = torch.ones(8, 8, 64, 64, device="cuda")
    double = torch.compile(lambda values, step: values * step, backend="eager", dynamic=False)
    for step in range(7):
        conv(x[:, :, :64 - step].contiguous())  #: cudnn
        torch.fft.fft(x.view(-1)[:1000 + step])  #: cufft
        clear[(1,)](x, step + 2)  #: triton
        double(x, step)  #: recompile
    torch.cuda.synchronize()


def waits():
    x = torch.ones(16 << 20, device="cuda")
    for _ in range(300):
        x.sin().nonzero()  #: nonzero
        x.sin().sum().item()  #: item


globals()[sys.argv[1]]()
