"""The mycudart command, which is a program inside this package."""
import os
import signal
import sys
from pathlib import Path

from . import _COMMAND, _parse_environment


def main() -> None:
    # Python ignores these, and the user's program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    # As it was before Python started, which in the C locale sets LC_CTYPE.
    environment = _parse_environment(Path("/proc/self/environ").read_bytes())
    os.execve(_COMMAND, ["mycudart", *sys.argv[1:]], environment)


def nvcc() -> None:
    """`mycudart nvcc` as one word, for build systems."""
    sys.argv.insert(1, "nvcc")
    main()


if __name__ == "__main__":
    main()
