#!/usr/bin/env python3
"""What `mycudart profile` adds to an eager PyTorch step, beside torch.profiler with stacks.

Usage: profile_cost.py MYCUDART

Each contender gets several lasting processes, which take turns. The profilers' work after the
steps is not timed.
"""
import contextlib
import statistics
import subprocess
import sys
import tempfile
from typing import Any

import framework_worker

WORKLOADS = {"training": "A small transformer's training step", "gpt2": "GPT-2 generation",
             "elementwise": "Elementwise PyTorch"}
PROCESSES = 4
ROUNDS = 6
ROUNDS_OF_TORCHS = 2  # Its work after each turn takes longer than the turn.


def serve(with_profiler: bool) -> None:
    import torch
    steps = {name: framework_worker.WORKLOADS[name]() for name in WORKLOADS}
    for step in steps.values():
        step()
    print(0, flush=True)
    for line in sys.stdin:
        profiler: Any = (torch.profiler.profile(with_stack=True) if with_profiler
                         else contextlib.nullcontext())
        with profiler:
            nanoseconds = framework_worker.time_step(steps[line.strip()])
        print(nanoseconds, flush=True)


def ask(worker: "subprocess.Popen[str]", request: str = "") -> float:
    assert worker.stdin and worker.stdout
    if request:
        print(request, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def compare(mycudart: str, folder: str) -> None:
    python = [sys.executable, __file__]
    teams = [[subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
              for command in (python + ["--plain"],
                              [mycudart, "profile", "-o", f"{folder}/{i}", *python, "--plain"],
                              python + ["--torch-profiler"])] for i in range(PROCESSES)]
    workers = [worker for team in teams for worker in team]
    for worker in workers:
        ask(worker)
    print("| Step | Alone | `mycudart profile` | `torch.profiler` with stacks |\n|---|--:|--:|--:|")
    for name, title in WORKLOADS.items():
        turns: list[list[float]] = [[], [], []]
        for number in range(ROUNDS):
            for team in teams:
                for times, worker in zip(turns, team if number < ROUNDS_OF_TORCHS else team[:2]):
                    times.append(ask(worker, name))
        alone, ours, theirs = (statistics.median(times) for times in turns)
        print(f"| {title} | {alone / 1e6:.2f} ms | {ours / alone:.2f} | {theirs / alone:.2f} |",
              flush=True)
    for worker in workers:
        worker.communicate()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if sys.argv[1] in ("--plain", "--torch-profiler"):
        serve(sys.argv[1] == "--torch-profiler")
    else:
        with tempfile.TemporaryDirectory() as recordings:
            compare(sys.argv[1], recordings)
