"""How every speed benchmark takes a time: both sides run equally often, in turn, and each one's median counts."""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median
from typing import NamedTuple

import numpy as np

MOST_RUNS, ENOUGH_S = 5, 30
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process would compile the package anew


class Cost(NamedTuple):
    wall: float
    processor: float
    """Seconds, with the children's."""
    printed: str


def cost(*command, statuses=(0,), **options):
    """Of one whole process."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors, **options)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        out.seek(0), errors.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{' '.join(map(str, command))[:500]}\n{errors.read()[-2000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, out.read())


def seconds(work, *arguments, **options):
    """Of one call, by the wall clock."""
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def race(*sides, enough=ENOUGH_S):
    """The median of the seconds that each side returns, and the number of rounds: five, or fewer if they are long."""
    rounds, end = [], time.perf_counter() + enough
    while len(rounds) < MOST_RUNS and (time.perf_counter() < end or len(rounds) % 2 == 0):
        rounds.append([side() for side in sides])
    return *map(median, zip(*rounds, strict=True)), len(rounds)


def product_seconds():
    """The peer where no program is one: a product of two float32 1000 x 1000 matrices, on one core."""
    from threadpoolctl import threadpool_limits

    square = np.ones((1000, 1000), np.float32)
    with threadpool_limits(1):
        return median(seconds(np.matmul, square, square) for _ in range(21))
