"""Puts a running interpreter, such as a notebook's, on mycudart.

    import mycudart
    mycudart.enable(fast=True)
    import torch
"""
import ctypes
import os
import subprocess
import sys
from pathlib import Path

__all__ = ["TooLateError", "enable"]

_COMMAND = Path(__file__).parent / "bin/mycudart"
_LIBRARIES = Path(__file__).parent / "lib/mycudart"
_LOADER = "libmycudart_loader.so"
_ON = ("1", "on", "true", "yes")
_RUNTIMES = ("libmycudart_preload.", "libmycudart_alias.")


class TooLateError(RuntimeError):
    """The process has loaded the CUDA driver already."""


def enable(*, fast: bool = False, keep_runtime: bool = False) -> None:
    """Does to this process and its later children what `mycudart run` does to a program.

    The arguments are that command's --fast and --keep-runtime. A process that has loaded NVIDIA's
    runtime keeps it in any case. Raises TooLateError if it has loaded the driver.
    """
    if _is_loaded(_LOADER):
        if fast and os.environ.get("MYCUDART_FAST", "").strip().lower() not in _ON:
            raise TooLateError("mycudart is enabled already, without fast=True. Restart Python, "
                               "and pass that to the first call, or --fast to `mycudart run`")
        return
    if _is_loaded("libcuda.so.1"):
        raise TooLateError("mycudart.enable() comes too late: the CUDA driver is loaded already. "
                           "Restart Python, and call it before you import torch, cupy or jax")
    environment = _environment_of_run(["--fast"] * fast + ["--keep-runtime"] * keep_runtime)
    preloaded = os.environ.get("LD_PRELOAD", "").split(":")
    libraries = [name for name in environment.get("LD_PRELOAD", "").split(":")
                 if name and name not in preloaded]
    if _is_loaded("libcudart.so.12") or _is_loaded("libcudart.so.13"):
        libraries = [name for name in libraries if not Path(name).name.startswith(_RUNTIMES)]
    os.environ.update(environment)
    # The loader comes last, since it refers to the others. A bare name is one of ours.
    for name in sorted(libraries, key=lambda library: library.endswith(_LOADER)):
        # PyDLL keeps the GIL, so that no other thread is halfway through an import.
        library = ctypes.PyDLL(str(_LIBRARIES / name), os.RTLD_GLOBAL)
        if name.endswith(_LOADER):
            library.mycudartInterpose()


def _is_loaded(soname: str) -> bool:
    try:
        ctypes.CDLL(soname, os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def _environment_of_run(options: list[str]) -> dict[str, str]:
    run = subprocess.run([_COMMAND, "run", *options, "/usr/bin/env", "-0"], capture_output=True)
    said = os.fsdecode(run.stderr)
    if run.returncode != 0:
        raise RuntimeError(said.strip())
    sys.stderr.write(said)
    return _parse_environment(run.stdout)


def _parse_environment(entries: bytes) -> dict[str, str]:
    variables = (os.fsdecode(entry).partition("=") for entry in entries.split(b"\0"))
    return {name: value for name, _, value in variables if name}
