"""The `arasid` command's entry: errors become one line and exit status 2."""

import ctypes
import io
import logging
import os
import platform
import sys
import traceback
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from arasid.cli.arguments import build_parser
from arasid.cli.process import tune_garbage_collector
from arasid.errors import ArasidError, describe

BAD_INPUT = 2


def _tune_process() -> None:
    # The matrices are small, so more threads only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if platform.libc_ver()[0] == "glibc":
        # Keeps freed arrays for reuse (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD); fresh pages cost as much as the maths.
        libc = ctypes.CDLL(None)
        libc.mallopt(-1, 64 << 20)
        libc.mallopt(-3, 16 << 20)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _hold_exit_status(status: int) -> None:
    """However the process now exits, it is with `status`: OpenBLAS calls exit(1) when it runs out of memory."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(status), None)  # the last one registered runs first


def _report(error: Exception) -> None:
    if isinstance(error, MemoryError):
        message = "out of memory"
    elif isinstance(error, ArasidError | OSError):
        message = describe(error)
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = str(error).strip().rpartition("\n")[2][:300]
        message = f"unexpected {type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {cause}"
    with suppress(OSError):
        print(f"arasid: error: {message}", file=sys.stderr)


def _run(arguments: Namespace) -> int:
    try:
        status = import_module(f"arasid.cli.commands.{arguments.command}").run(arguments) or 0
        if sys.stdout:
            sys.stdout.flush()  # so that a full disk is an error here, and not a cut file with status 0
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:  # Python's own status for these is 1, which `verify` gives for "no match"
        _report(error)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 130


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit status. Without `argv` it takes the process for its own."""
    parser = build_parser()
    arguments, rest = parser.parse_known_args(argv)
    if rest and hasattr(arguments, "files") and not any(word.startswith("-") for word in rest):
        arguments.files += rest  # argparse stops collecting files at the first option
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if arguments.version:
        from importlib.metadata import version

        print(f"arasid {version('arasid')}")
        return 0
    if not arguments.command:
        parser.print_help(sys.stderr)
        return BAD_INPUT
    _tune_process()
    logging.basicConfig(format="arasid: %(message)s")
    if argv is not None:
        return _run(arguments)
    _hold_exit_status(BAD_INPUT)
    tune_garbage_collector()
    _hold_exit_status(status := _run(arguments))
    return status
