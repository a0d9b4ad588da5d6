"""Gives a function a command line: positional parameters are arguments, and keyword-only ones are options."""

import argparse
import inspect
import logging
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import UnionType
from typing import get_args, get_origin, get_type_hints

from threadpoolctl import threadpool_limits

from arasid.errors import ArasidError, describe
from arasid.recipe.data.conf import parse_value
from arasid.recipe.engine.parallel import Launcher
from arasid.recipe.engine.runner import stop_as_on_ctrl_c
from arasid.recipe.engine.step import UpToDate


def _convert(kind: object, text: str) -> object:
    if isinstance(kind, UnionType):  # shell has no None, so an empty value stands for it
        return _convert(get_args(kind)[0], text) if text else None
    try:
        return parse_value(text, kind)
    except ValueError as expected:
        raise argparse.ArgumentTypeError(f"takes {expected}, not {text!r}") from None


def _parser(function: Callable[..., None], name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        name, description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    hints = get_type_hints(function)
    for parameter in inspect.signature(function).parameters.values():
        kind, flag = hints[parameter.name], "--" + parameter.name.replace("_", "-")
        if kind is Launcher:
            parser.add_argument("--nj", type=int, default=Launcher.nj)
            parser.add_argument("--cmd", default=Launcher.cmd)
        elif parameter.kind is parameter.KEYWORD_ONLY:
            required = parameter.default is parameter.empty
            parser.add_argument(flag, type=partial(_convert, kind), default=parameter.default, required=required)
        elif get_origin(kind) is list:
            parser.add_argument(parameter.name, type=partial(_convert, get_args(kind)[0]), nargs="+")
        else:
            parser.add_argument(parameter.name, type=partial(_convert, kind))
    return parser


def run_command(
    function: Callable[..., None], arguments: Sequence[str], description: str | None = None, name: str = ""
) -> int:
    """Returns the exit status. Bad input gives one message and no traceback."""
    name = name or Path(sys.argv[0]).name
    values = vars(_parser(function, name, description).parse_args(arguments))
    console = logging.StreamHandler()
    console.setLevel(logging.INFO)
    console.setFormatter(logging.Formatter(f"{name}: %(message)s"))
    logger = logging.getLogger("arasid")
    logger.handlers, logger.propagate = [console], False
    logger.setLevel(logging.DEBUG)
    stop_as_on_ctrl_c()
    try:
        if "nj" in values:
            values["launcher"] = Launcher(values.pop("nj"), values.pop("cmd"))
        with threadpool_limits(1):  # jobs are the parallelism, and one thread keeps sums in one order
            function(**values)
    except UpToDate as done:
        logger.info("%s", done)
    except (ArasidError, OSError) as error:
        logger.error("error: %s", describe(error))
        return 1
    except KeyboardInterrupt:
        logger.error("interrupted; run the same command again to carry on")
        return 130
    return 0
