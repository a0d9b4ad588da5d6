"""How every benchmark takes a time. In a race, the sides run equally often, in turn, and each one's median counts."""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median
from typing import NamedTuple

import numpy as np

MOST_RUNS, ENOUGH_S = 5, 30
# A child's peak memory starts from its parent's, so a small process stands between.
PEAK_REPORTER = """
import pathlib, resource, subprocess, sys
status = subprocess.call(sys.argv[2:])
pathlib.Path(sys.argv[1]).write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""


class Stopwatch:
    """Adds up the seconds that are spent within `with`."""

    def __init__(self, clock=time.perf_counter):
        self.seconds, self._clock = 0.0, clock

    def __enter__(self):
        self._began = self._clock()
        return self

    def __exit__(self, *_):
        self.seconds += self._clock() - self._began


class Cost(NamedTuple):
    wall: float
    processor: float
    """Seconds, with the children's."""
    printed: str


def cost(*command, statuses=(0,), **options):
    """Of one whole process."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # or each process might compile the package anew
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        with Stopwatch() as wall:
            process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors, env=environment, **options)
            _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0), errors.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{' '.join(map(str, command))[:500]}\n{errors.read()[-2000:]}")
        return Cost(wall.seconds, usage.ru_utime + usage.ru_stime, out.read())


def cost_and_peak(*command, **options):
    """Its `cost`, and the most memory that any one of its processes held, in Linux's kilobytes."""
    with tempfile.NamedTemporaryFile("r") as peak:
        return cost(sys.executable, "-c", PEAK_REPORTER, peak.name, *command, **options), int(peak.read())


def seconds(work, *arguments, clock=time.perf_counter):
    """Of one call."""
    with Stopwatch(clock) as watch:
        work(*arguments)
    return watch.seconds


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
