"""Live audio from a pipe. Samples carry no times, so those are worked out from when they arrive."""

import logging
import os
import select
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from arasid.audio.capture import Block, at_package_rate
from arasid.audio.pcm import PcmDecoder, PcmFormat
from arasid.errors import require
from arasid.util.arrays import Array

log = logging.getLogger(__name__)

POLL_S = 0.2
LATE_S = 0.5  # less is a writer's buffering
GAP_S = 1.0  # less is a slow clock, and parts no speech
GONE_S = 15  # streams from the web come in pieces of up to 10 s
LEAST_GAIN_S, STEADY_S = 0.05, 1.0  # a backlog has ended when the writer gains so little in so long
PACE_S = 10
MOST_HELD_BYTES = 64 << 20


@dataclass(frozen=True)
class Arrival:
    """What one look at the pipe gave: `seconds` of samples, maybe none, at the wall clock's `time`."""

    samples: Array
    seconds: float
    time: float
    waited: float
    """Seconds for which the pipe had been empty."""


def _catch_up(first: Arrival, arrivals: Iterator[Arrival], clock: float) -> tuple[list[Arrival], int, float]:
    """Reads on until the writer is back on `clock` or gains no more.

    Returns what came, how many of those were its backlog, and the seconds that are still missing.
    """
    held, backlog, size = list[Arrival](), 0, 0
    missing = marked = float("inf")
    gained_at = first.time
    for arrival in chain([first], arrivals):
        if arrival.seconds:
            held.append(arrival)
            clock, size = clock + arrival.seconds, size + arrival.samples.nbytes
            missing = min(missing, arrival.time - clock)
            if missing < marked - LEAST_GAIN_S:
                marked, gained_at, backlog = missing, arrival.time, len(held)
        if missing <= 0 or abs(arrival.time - gained_at) > STEADY_S or size > MOST_HELD_BYTES:
            break
    return held, backlog, max(missing, 0.0)


def timed(arrivals: Iterator[Arrival], began: float) -> Iterator[Block]:
    """Time runs at the audio's pace, from no earlier than `began`, and is put right where audio was lost.

    Late samples are held until it is known whether they are a backlog, which keeps its times, or follow a gap.
    """
    clock, started, gone = began, False, False
    paced_since, was_ahead = began, 0.0
    for arrival in arrivals:
        if not arrival.seconds:
            if started and not gone and arrival.time - clock > GONE_S:
                log.warning("no audio has come for %d s; waiting for it", GONE_S)
                gone = True
                yield Block.gone(arrival.samples.shape[1], clock)
            continue
        if not started:
            clock = min(clock, arrival.time - arrival.seconds)
        held, place, step = [arrival], 0, 0.0
        ahead = clock + arrival.seconds - arrival.time
        if ahead < -LATE_S:
            held, backlog, step = _catch_up(arrival, arrivals, clock)
            # A writer that stalled lost audio before what it sends now. One that we kept waiting lost it after.
            place = backlog if started and arrival.waited < LATE_S else 0
        elif abs(arrival.time - paced_since) > PACE_S:
            # A recording runs ever further ahead. A live writer stays put, so its lead is a clock's error.
            if arrival.waited and ahead > LATE_S and abs(ahead - was_ahead) < LATE_S / 2:
                step = -ahead
            paced_since, was_ahead = arrival.time, ahead + step
        for number, own in enumerate(held):
            jump = step if number == place else 0.0
            if started and jump > GAP_S:
                log.warning("%.1f s of audio never came through the pipe", jump)
            yield Block(own.samples, clock + jump, started and abs(jump) > GAP_S)
            clock += jump + own.seconds
        started, gone = True, False


def _arrivals(descriptor: int, decoder: PcmDecoder, stop: threading.Event) -> Iterator[Arrival]:
    waited = 0.0
    while not stop.is_set():
        data, asked = b"", time.monotonic()
        if not (ready := select.select([descriptor], [], [], 0)[0]):
            ready = select.select([descriptor], [], [], POLL_S)[0]
            waited += min(time.monotonic() - asked, POLL_S)  # any more, and it was we who were held up
        if ready and not (data := os.read(descriptor, 1 << 16)):
            return
        samples = decoder.feed(data)
        yield Arrival(samples, len(samples) / decoder.format.rate, time.time(), waited)
        waited = 0.0 if len(samples) else waited


def pipe_blocks(descriptor: int, assumed: PcmFormat, stop: threading.Event, began: float) -> Iterator[Block]:
    """Blocks at the package's rate. Nothing is dropped: a writer that is ahead of us waits."""
    require(not os.isatty(descriptor), "standard input is a terminal; pipe audio to it, or leave out the -")
    decoder = PcmDecoder(assumed)
    blocks = timed(_arrivals(descriptor, decoder, stop), began)
    first = next(blocks, None)
    require(first or stop.is_set(), "standard input ended before any audio came; did the program that writes it fail?")
    if first:
        yield from at_package_rate(chain([first], blocks), decoder.format.rate, decoder.format.channels)
