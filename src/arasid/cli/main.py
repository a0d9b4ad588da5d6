"""The `arasid` command's entry: errors become one line and exit status 2."""

import ctypes
import io
import logging
import os
import platform
import sys
from collections.abc import Sequence
from importlib import import_module

from arasid.cli.arguments import build_parser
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


def main(argv: Sequence[str] | None = None) -> int:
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
    try:
        return import_module(f"arasid.cli.commands.{arguments.command}").run(arguments) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ArasidError, OSError) as error:
        print(f"arasid: error: {describe(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 130
