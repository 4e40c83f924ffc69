"""Checks that includes point one way, between the folders of src/ and within each."""
import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# What each folder may include, beside its own files and EVERYWHERE. A name is a folder or a header.
EVERYWHERE = {"base", "errors", "mycudart", "versions/major.h", "versions/names.h",
              "versions/properties.h"}
ABOVE_RUNTIME = {"runtime", "convert", "driver", "layers/interface.h"}
ALLOWED: dict[str, set[str]] = {
    "base": set(),
    "errors": set(),
    "output": set(),
    "dl": set(),
    "ptx": set(),
    "image": {"dl", "ptx/outline.h"},
    "symbols": {"dl"},
    "trace": {"dl", "driver/launch_buffer.h", "driver/mirror.h", "driver/search.h",
              "driver/traits.h", "image", "output", "preload/interpose.h", "shim/linking.h",
              "symbols"},
    "journal": {"image", "symbols"},
    "driver": {"dl", "image", "symbols"},
    "convert": {"driver/mirror.h", "driver/status.h"},
    "layers": {"dl", "driver", "image", "journal", "symbols", "trace"},
    "runtime": {"convert", "dl", "driver", "image", "layers/interface.h", "symbols",
                "trace/format/record.h", "trace/format/value.h"},
    "api": ABOVE_RUNTIME,
    "versions": ABOVE_RUNTIME,
    "crt": ABOVE_RUNTIME,
    "shim": {"dl", "driver", "layers/provider.h"},
    "preload": {"dl", "image", "shim/linking.h"},
    "cpu": {"dl", "driver/launch_buffer.h", "driver/mirror.h", "driver/shape.h", "image",
            "output", "ptx", "symbols"},
    "bench": {"driver"},
    "unwind": {"dl"},
    "shared_parts": {"layers/interface.h"},
    "static_parts": {"layers/tracker/storage.h"},
    "newer": {"shim/stubs.h"},
    "dump": {"image"},
    "cli": {"bench", "dl", "driver", "dump", "image", "journal", "layers/staging/rules.h",
            "output", "symbols", "trace"},
}
# Each part of the CPU device knows only those before it.
CPU_ORDER = ["engine", "compiler", "instructions", "checks", "driver"]


def layer_of(name: str) -> str | None:
    parts = name.split("/")
    return parts[1] if parts[0] == "layers" and len(parts) > 2 else None


def is_allowed(name: str, header: str) -> bool:
    folder, other = name.split("/")[0], header.split("/")[0]
    if folder == other == "cpu":
        return CPU_ORDER.index(header.split("/")[1]) <= CPU_ORDER.index(name.split("/")[1])
    if folder == other:  # One layer knows nothing of another.
        return layer_of(name) is None or layer_of(header) in (None, layer_of(name))
    return not {other, header}.isdisjoint(ALLOWED[folder] | EVERYWHERE)


def main() -> int:
    problems = []
    units: dict[str, set[str]] = {}  # A header and its source file are one unit.
    for path in sorted([*ROOT.glob("src/**/*.[ch]*"), *ROOT.glob("crt/*.cc")]):
        name = str(path.relative_to(ROOT)).removeprefix("src/")
        unit = name.rpartition(".")[0]
        for header in re.findall(r'^#include "(.+/.+)"', path.read_text(encoding="utf-8"), re.M):
            if not is_allowed(name, header):
                problems.append(f"{name} must not include {header}")
            units.setdefault(unit, set()).update({header.removesuffix(".h")} - {unit})
    try:
        graphlib.TopologicalSorter(units).prepare()
    except graphlib.CycleError as cycle:
        problems.append("These include each other in a circle: " + " <- ".join(cycle.args[1]))
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
