#!/usr/bin/env python3
"""Checks that `mycudart inspect` and cuobjdump say the same of files, and times the two."""
import argparse
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

RESOURCES = re.compile(
    r" Function (.*):\n +REG:(\d+) STACK:(\w+) SHARED:(\d+) LOCAL:(\d+).* CONSTANT\[0\]:(\d+)")

# The images' names, and for each cubin its kernels' resources.
Listing = tuple[list[str], list[dict[str, tuple[int | None, ...]]]]


def output(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def ours(mycudart: str, path: str) -> Listing:
    [listing] = json.loads(output([mycudart, "inspect", "--json", "--mangled", path]))
    result: Listing = [], []
    names, cubins = result
    # cuobjdump puts relocatable code last.
    for fat_binary in sorted(listing["fat_binaries"],
                             key=lambda f: bool(f["role"] == "relocatable")):
        # Before the device link no stack size is known. cuobjdump prints 0 then.
        unknown = 0 if fat_binary["role"] == "relocatable" else None
        for image in fat_binary["images"]:
            names.append(f"sm_{image['sm']}{image['variant']}.{image['kind']}")
            if image["kind"] == "cubin":
                names[-1] = names[-1].replace("f.", ".")  # cuobjdump shows "f" only for PTX.
                cubins.append({
                    k["name"]: (k["registers"], unknown if k["stack"] is None else k["stack"],
                                k["shared"], k["local"], k["constant"]) for k in image["kernels"]})
    return names, cubins


def theirs(path: str) -> Listing:
    """Kernels are the functions that have a constant bank 0."""
    listing = output(["cuobjdump", "-all", "-lelf", "-lptx", path])
    names = re.findall(r"\.(sm_\w+\.(?:cubin|ptx))$", listing, re.MULTILINE)
    usage = output(["cuobjdump", "-all", "-res-usage", path])
    cubins = [{name: tuple(int(n) if n.isdigit() else None for n in numbers)
               for name, *numbers in RESOURCES.findall(cubin)}
              for cubin in usage.split("Resource usage:")[1:]]
    return names, cubins


def differences(mine: Listing, other: Listing) -> Iterator[str]:
    (names, cubins), (other_names, other_cubins) = mine, other
    if names != other_names or len(cubins) != len(other_cubins):
        yield f"images: {names} against {other_names}"
        return
    for number, (a, b) in enumerate(zip(cubins, other_cubins), 1):
        for name in sorted(a.keys() | b.keys()):
            if a.get(name) != b.get(name):
                yield f"cubin {number}, {name}: {a.get(name)} against {b.get(name)}"


def race(commands: list[list[str]], runs: int) -> list[float]:
    """Median seconds. The commands take turns, so that they meet the same load."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, seconds in zip(commands, times):
            start = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in times]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=0, help="how often to time each command")
    parser.add_argument("mycudart")
    parser.add_argument("files", nargs="+")
    arguments = parser.parse_args()
    status = 0
    for path in arguments.files:
        names, cubins = mine = ours(arguments.mycudart, path)
        found = list(differences(mine, theirs(path)))
        status |= bool(found)
        print(f"{path}: {len(names)} images, {sum(map(len, cubins))} kernels in cubins, "
              f"{len(found)} differences", *found[:10], sep="\n  ", flush=True)
        if not arguments.runs:
            continue
        for what, our_flags, their_flags in [("images", "--images", "-lelf -lptx"),
                                             ("kernels", "", "-res-usage")]:
            a, b = race([[arguments.mycudart, "inspect", *our_flags.split(), path],
                         ["cuobjdump", "-all", *their_flags.split(), path]], arguments.runs)
            print(f"  {what}: inspect {a * 1e3:.1f} ms, cuobjdump {b * 1e3:.1f} ms", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
