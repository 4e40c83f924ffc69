"""Runs the commands in the manual, and checks its links.

Each sh or console block runs in a temporary folder of its own, which has stand-ins for the files
that it names. A command has to exit with 0 unless OUTCOMES or NOT_RUN says otherwise. Every
mycudart command, even one in running text, has its subcommand and options checked against --help.
"""
import argparse
import contextlib
import dataclasses
import fnmatch
import functools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Optional

# A pattern for the command: why it does not run here, and what covers it instead.
NOT_RUN = {
    "scripts/demo": ("a full build", "its commands, in README.md and course.md"),
    "scripts/test": ("it runs this test", ".ci/run"),
    "scripts/test -R *": ("it builds the project", ".ci/run, without the filter"),
    "MYCUDART_TEST_NEEDS_GPU=1 scripts/test": ("it runs this test", ".ci/run, without a GPU"),
    ".ci/run": ("it runs this test", "CI"),
    "python3 tests/manual/run_commands.py *": ("it is this test", "ctest"),
    "pip install *": ("it builds and installs", "scripts/test-wheel, for a built wheel"),
    "scripts/build-wheel*": ("a full build", "scripts/test-wheel"),
    "cmake -S *": ("it configures a full build", "scripts/test and scripts/test-adoption"),
    "cmake --build *": ("a full build", "scripts/test"),
    "cmake --install *": ("it needs that build", "scripts/test-adoption"),
    "mycudart run --cpu ctest *": ("it needs that build", "tests/programs/cpu_command_test.cc"),
    "taskset * benchmarks/cpu/compare.py *": ("a benchmark, with PoCL", "only scripts/lint"),
    "python3 tests/forms/run_forms.py record *": ("it needs a GPU", "forms, which checks them"),
    "cuobjdump *": ("not every toolkit has it", "nothing"),
    "cpack *": ("it needs that build", "scripts/test-adoption"),
    "mycudart report --diff *": ("it needs two profiles", "tests/programs/advice_test.cc"),
    "mycudart bench *": ("it takes minutes, on a GPU", "tests/programs/bench_test.cc"),
    "python3 benchmarks/publish.py *": ("it rewrites the manual", "only scripts/lint"),
    "benchmarks/profile_cost.py *": ("a benchmark, on a GPU", "only scripts/lint"),
    "build/benchmarks/command_benchmark": ("a benchmark, on a GPU", "only the build"),
    "benchmarks/compare_with_cuobjdump.py *": ("it needs cuobjdump",
                                               "InspectCommand.AgreesWithCuobjdump"),
}


@dataclasses.dataclass(frozen=True)
class Outcome:
    dry_run: Optional[int] = 0  # The exit status. None if the command needs a GPU.
    gpu: int = 0
    is_as_shown: bool = False  # It prints the lines that the page shows, numbers apart.


# The vector add exits with 1 on the dry-run driver, since its kernel does not run. NVIDIA's runtime
# cannot start on that driver, so nvcc's default builds run only with --gpu. Without it, the shim is
# covered by tests/programs/shim_test.cc.
OUTCOMES = {
    'LD_LIBRARY_PATH="$P/lib" ./app': Outcome(dry_run=1, is_as_shown=True),
    'MYCUDART_TRACE=1 LD_PRELOAD="$P/lib/libmycudart.so.13" ./vector_add':
        Outcome(dry_run=1, is_as_shown=True),
    "mycudart trace --explain --cpu ./two_launches": Outcome(is_as_shown=True),
    "mycudart trace --explain --cpu ./no_runtime smooth.ptx": Outcome(is_as_shown=True),
    "mycudart debug --cpu ./transpose hasty": Outcome(1, 1, is_as_shown=True),
    "mycudart profile --cpu ./transpose naive": Outcome(is_as_shown=True),
    "mycudart run --cpu samples/vector_add.cu": Outcome(is_as_shown=True),
    "LD_LIBRARY_PATH=build/lib/mycudart/dry-run MYCUDART_DRYRUN_LOG=1 build/samples/vector_add":
        Outcome(1, 1),
    "mycudart report --flame flame.json profile.trace": Outcome(dry_run=None),
    "mycudart inspect vector_add": Outcome(is_as_shown=True),
    "mycudart inspect --sm 90 ampere_only": Outcome(1, 1, is_as_shown=True),
}

# Stands in for every Python program. It calls the driver, and so needs no package.
PYTHON_PROGRAM = """\
import ctypes, sys
driver = ctypes.CDLL("libcuda.so.1")
context, memory = ctypes.c_void_p(), ctypes.c_void_p()
assert driver.cuInit(0) == 0
assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert driver.cuCtxSetCurrent(context) == 0
assert driver.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(4096)) == 0
assert driver.cuCtxSynchronize() == 0
print("ready", flush=True)
sys.stdin.read()
"""

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


class Failure(Exception):
    pass


@dataclasses.dataclass
class Command:
    line: int
    text: str
    shown: list[str]


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def prose_of(text: str) -> str:
    """Blanks out the code blocks, and keeps the line numbers."""
    return FENCE.sub(lambda block: "\n" * block[0].count("\n"), text)


def commands_in(language: str, body: str, first_line: int) -> list[Command]:
    commands: list[Command] = []
    for number, line in enumerate(map(str.strip, body.splitlines()), first_line):
        if commands and commands[-1].text.endswith("\\"):
            commands[-1].text = commands[-1].text[:-1] + line
        elif line.startswith("$ ") or (language == "sh" and line and not line.startswith("#")):
            commands.append(Command(number, re.sub(r"\s+# .*", "", line.removeprefix("$ ")), []))
        elif commands and language != "sh":
            commands[-1].shown.append(line)
    return commands


def without_numbers(line: str) -> str:
    return " ".join(re.sub(r"\d+", "N", line).split())


@functools.cache
def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def check_link(page: Path, link: str) -> None:
    if re.match(r"[a-z]+:", link):
        return
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not target.exists():
        raise Failure(f"{path} does not exist")
    if anchor and (target.suffix != ".md" or anchor not in anchors_of(target)):
        raise Failure(f"{target.name} has no heading for #{anchor}")


class Runner:
    def __init__(self, source: Path, build: Path, scratch: Path, gpu: bool) -> None:
        self.source, self.build, self.scratch, self.gpu = source, build, scratch, gpu
        self.compiled: dict[str, Path] = {}
        self.helps: dict[tuple[str, ...], str] = {}
        self.entries_used: set[str] = set()
        self.ran = self.left_out = 0

        tools = scratch / "tools"
        tools.mkdir()
        for name in "python", "python3":
            (tools / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
            (tools / name).chmod(0o755)

        self.environment = {name: value for name, value in os.environ.items()
                            if not name.startswith("MYCUDART_")}
        self.environment.update(P=str(build), TMPDIR=str(scratch), XDG_CACHE_HOME=str(scratch))
        self.put_first("PATH", tools, build / "bin", self.nvcc_folder())
        if not gpu:
            self.put_first("LD_LIBRARY_PATH", build / "lib/mycudart/dry-run")

    def nvcc_folder(self) -> Optional[Path]:
        """That of the build. If it was made on another machine, PATH has to have nvcc."""
        cache = self.build / "CMakeCache.txt"
        found = cache.exists() and re.search(r"^MYCUDART_NVCC:\w+=(.*)", cache.read_text(), re.M)
        return Path(found[1]).parent if found else None

    def put_first(self, variable: str, *folders: Optional[Path]) -> None:
        parts = [*folders, self.environment.get(variable)]
        self.environment[variable] = ":".join(str(part) for part in parts if part)

    def shell(self, text: str, folder: Path, status: int = 0) -> str:
        with subprocess.Popen(["bash", "-o", "pipefail", "-c", text], cwd=folder,
                              env=self.environment, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8",
                              errors="replace", start_new_session=True) as process:
            try:
                output = process.communicate(timeout=120)[0]
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise Failure("it did not end") from None
        if process.returncode != status:
            raise Failure(f"it exited with {process.returncode}, not {status}. Mend it, or list it "
                          f"in OUTCOMES or NOT_RUN. It printed:\n{output}")
        return output

    def help(self, *subcommand: str) -> str:
        if subcommand not in self.helps:
            self.helps[subcommand] = self.shell(
                shlex.join(["mycudart", *subcommand, "--help"]), self.scratch)
        return self.helps[subcommand]

    def check_usage(self, text: str) -> None:
        for found in re.finditer(r"(?:^|&& |\| )(?:\w+=\S* )*mycudart +([^&|>]+)", text):
            words = shlex.split(found[1])
            if words[0] == "nvcc":  # Its options are nvcc's own.
                continue
            subcommand = [] if words[0].startswith("-") else [words.pop(0)]
            if subcommand and not re.search(rf"^  {re.escape(subcommand[0])} ", self.help(), re.M):
                raise Failure(f"mycudart has no subcommand {subcommand[0]}")
            usage = self.help(*subcommand)
            # A line such as "  -o,--output FILE" names an option that takes a value.
            lines = re.findall(r"^  (-[\w,-]+)( (?!Needs:|Excludes:)[A-Z])?", usage, re.M)
            takes_value = {name: bool(value) for names, value in lines for name in names.split(",")}
            rest = iter(words)
            for word in rest:
                name = word.partition("=")[0]
                if word == "--" or (not word.startswith("-") and "PROGRAM" in usage):
                    break
                if word.startswith("-") and name not in takes_value:
                    raise Failure(f"--help has no option {name}")
                if takes_value.get(word):
                    next(rest, None)

    def make_stand_in(self, file: Path) -> None:
        program = self.build / "tests/traced_ours"  # It exits with 0 even if no kernel runs.
        links = {"app": program, "vector_add": self.build / "samples/vector_add",
                 "build": self.build, "samples": self.source / "samples"}
        if file.name in links:
            file.symlink_to(links[file.name])
        elif file.suffix == ".py":
            file.write_text(PYTHON_PROGRAM)
        elif file.suffix == ".whl":
            with zipfile.ZipFile(file, "w") as wheel:
                wheel.write(self.build / "samples/vector_add", "pkg/kernels.so")
        elif file.suffix == ".trace":
            how = "profile" if self.gpu and file.stem == "profile" else "trace"
            self.shell(shlex.join(["mycudart", how, "-o", file.name, str(program)]), file.parent)

    def make_stand_ins(self, words: list[str], folder: Path) -> None:
        for before, word in zip(["", *words], words):
            name = word.removeprefix("./").partition("/")[0]
            if before != "-o" and not os.path.lexists(folder / name):
                self.make_stand_in(folder / name)

    def compile(self, text: str, folder: Path) -> None:
        """nvcc takes over a second, so it runs once for commands that differ only in their -o."""
        output = re.search(r" -o (\S+)", text)
        file = folder / (output[1] if output else "a.out")
        key = text.replace(output[0], "") if output else text
        file.unlink(missing_ok=True)  # It may be a link into the build.
        if key in self.compiled:
            shutil.copy(self.compiled[key], file)
        else:
            self.shell(text, folder)
            self.compiled[key] = Path(shutil.copy(file, self.scratch / f"{len(self.compiled)}.out"))

    @contextlib.contextmanager
    def waiting_process(self, folder: Path) -> Iterator[int]:
        with subprocess.Popen(["mycudart", "run", "python", "-c", PYTHON_PROGRAM], cwd=folder,
                              env=self.environment, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as process:
            if not process.stdout or not process.stdout.readline():
                raise Failure("the process to look at did not start")
            yield process.pid

    def run(self, command: Command, folder: Path) -> None:
        text = command.text
        listed = [pattern for pattern in NOT_RUN if fnmatch.fnmatchcase(text, pattern)]
        self.entries_used.update([text, *listed])
        self.check_usage(text)
        outcome = OUTCOMES.get(text, Outcome())
        status = outcome.gpu if self.gpu else outcome.dry_run
        if listed or status is None:
            self.left_out += 1
            for word in shlex.split(text):
                if re.match(r"(scripts|benchmarks|tests|\.ci)/", word):
                    check_link(self.source / "README.md", word)
            return

        self.ran += 1
        self.make_stand_ins(shlex.split(text), folder)
        if text.startswith("nvcc "):
            self.compile(text, folder)
            return
        text = re.sub(r" steps \d+$", " steps 1000", text)  # The page's count takes seconds.
        # The driver may be on the library path that the command replaces.
        text = re.sub(r"^LD_LIBRARY_PATH=\S+", r'\g<0>:"$LD_LIBRARY_PATH"', text)
        with contextlib.ExitStack() as stack:
            if text.startswith("mycudart status "):  # It gets a process of ours to look at.
                text = re.sub(r"\w+$", str(stack.enter_context(self.waiting_process(folder))), text)
            output = self.shell(text, folder, status)
        printed = {"", "...", *map(without_numbers, output.splitlines())}
        for line in command.shown if outcome.is_as_shown else []:
            if without_numbers(line) not in printed:
                raise Failure(f"the page shows\n{line}\nbut it printed:\n{output}")


def check_page(page: Path, runner: Runner) -> list[str]:
    text = page.read_text(encoding="utf-8")
    failures = []

    @contextlib.contextmanager
    def checking(line: int, what: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            failures.append(f"{page.relative_to(runner.source)}:{line}: {what}: {failure}")

    prose = prose_of(text)
    for link in re.finditer(r"\]\(([^)\s]+)\)", prose):
        with checking(line_of(prose, link.start()), link[1]):
            check_link(page, link[1])
    for span in re.finditer(r"`([^`]+)`", prose):
        with checking(line_of(prose, span.start()), span[1]):
            # Quoted messages also start with the name, as in "mycudart is not installed".
            if not span[1].startswith("mycudart is "):
                runner.check_usage(span[1])
    for block in FENCE.finditer(text):
        folder = Path(tempfile.mkdtemp(dir=runner.scratch))
        for command in commands_in(block[1], block[2], line_of(text, block.start(2))):
            with checking(command.line, command.text):
                if block[1] not in ("sh", "console"):
                    raise Failure("a command belongs in an sh or console block")
                runner.run(command, folder)
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("build", type=Path)
    parser.add_argument("--gpu", action="store_true", help="use the real driver")
    arguments = parser.parse_args()
    source, build = arguments.source.resolve(), arguments.build.resolve()

    pages = [source / "README.md", source / "CONTRIBUTING.md", *sorted(source.glob("docs/*.md"))]
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(source, build, Path(scratch), arguments.gpu)
        failures = [failure for page in pages for failure in check_page(page, runner)]
    failures += [f"{Path(__file__).name} lists a command that no page has: {entry}"
                 for entry in [*NOT_RUN, *OUTCOMES] if entry not in runner.entries_used]
    for failure in failures:
        print(failure)
    print(f"{runner.ran} commands ran, {runner.left_out} are listed as not run, "
          f"and {len(failures)} checks failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
