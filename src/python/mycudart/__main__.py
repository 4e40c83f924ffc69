"""The mycudart command, which is a program inside this package."""
import os
import signal
import sys

from . import _COMMAND


def main() -> None:
    # Python ignores these, and the user's program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(_COMMAND, ["mycudart", *sys.argv[1:]])


if __name__ == "__main__":
    main()
