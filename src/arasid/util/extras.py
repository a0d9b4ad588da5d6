"""The `recipe` and `train` extras hold the libraries that homes do without. What needs one says how to get it."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec

from arasid.errors import ArasidError

RECIPE_MODULES = ("kaldi_io", "kaldi_native_io", "numba", "pandas", "pyroomacoustics", "scipy", "sklearn")


def _missing(feature: str, extra: str = "recipe") -> ArasidError:
    command = f'{shlex.quote(sys.executable)} -m pip install ".[{extra}]"'
    return ArasidError(f"{feature} needs the {extra} extra; in a clone of arasid, run: {command}")


@cache  # only success is remembered, so a running service notices an install
def require_recipe_extra(feature: str) -> None:
    """Refuses `feature` before any work is done, and imports nothing."""
    if not all(map(find_spec, RECIPE_MODULES)):
        raise _missing(feature)


@contextmanager
def needing_extra(feature: str, extra: str = "recipe") -> Iterator[None]:
    """Goes around an import of an extra's libraries."""
    try:
        yield
    except ModuleNotFoundError:
        raise _missing(feature, extra) from None
