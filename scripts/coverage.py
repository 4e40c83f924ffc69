"""Sums up gcov's counts for scripts/coverage, and fails if either figure is below 90%."""
import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

# These match mangled names, since most are too long for gcov to demangle.
WRAPPER = re.compile(r"_ZN8mycudart6layers.*?(8internal7WrapperI|With(Config|Shape)I.*6LaunchE|"
                     r"N_112LaunchKernelE)")
CUPTI = re.compile(r"recorder/(activity|callbacks|cupti|early_records|gpu_time)\.")
LEAST = 0.9


def count(build: Path) -> tuple[Counter[str], Counter[str]]:
    """Returns how often each wrapper was entered, and each line that reads CUPTI was run."""
    wrappers: Counter[str] = Counter()
    lines: Counter[str] = Counter()
    for notes in build.rglob("*.gcno"):
        output = subprocess.check_output(["gcov", "--stdout", "--json-format", notes],
                                         stderr=subprocess.DEVNULL)
        for file in json.loads(output)["files"]:
            for function in file["functions"]:
                if WRAPPER.match(function["name"]):
                    wrappers[function["name"]] += function["execution_count"]
            for line in file["lines"] if CUPTI.search(file["file"]) else []:
                lines[f"{Path(file['file']).name}:{line['line_number']}"] += line["count"]
    return wrappers, lines


def shorten(name: str) -> str:
    """A wrapper's name spells its function out as numbers."""
    layer = re.search(r"LayerE(\d+)E", name)
    letters = "".join(chr(int(code)) for code in re.findall(r"Lc(\d+)E", name))
    if layer is None:
        return name
    return f"{re.split('(?<=.)(?=cu[A-Z])', letters)[0]} in layer {layer[1]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--missing", action="store_true")
    arguments = parser.parse_args()
    status = 0
    for title, counts in zip(["wrappers entered", "lines that read CUPTI"], count(arguments.build)):
        missing = sorted(shorten(name) for name, times in counts.items() if times == 0)
        reached = len(counts) - len(missing)
        print(f"{title}: {reached} of {len(counts)}, {reached / len(counts):.0%}")
        if arguments.missing:
            print("".join(f"  {name}\n" for name in missing), end="")
        if reached < LEAST * len(counts):
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
