"""ARASID 4.2's online mode: each channel fills a buffer, which is judged while capture goes on. No audio is kept."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from arasid.arrays import RATE, Array
from arasid.audio.capture import Block, Microphone, pipe_blocks
from arasid.audio.files import check_format
from arasid.conversation.answers import Answer
from arasid.conversation.channels import clearest, scenes_of
from arasid.conversation.household import Household
from arasid.errors import ArasidError, describe, require
from arasid.frontend.quality import NoiseTracker

log = logging.getLogger(__name__)

GUEST_RATE = 0.002  # a television gives 720 chances an hour
SHORTEST_REMAINDER = RATE


@dataclass(frozen=True)
class ListenSettings:
    device: str | int | None = None
    """A name or a number; None for the default microphone; "-" for raw samples on standard input."""
    channels: int = 1
    rate: int | None = None
    """By default the device's own, or 16000 on a pipe."""
    sample_format: str = "s16le"
    window: float = 5.0
    per_channel: bool = False
    guest_rate: float | None = None
    stop: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        require(1 <= self.window <= 60, "the window must be 1 to 60 s")
        check_format(RATE if self.rate is None else self.rate, self.channels)


def buffers(blocks: Iterator[Block], size: int) -> Iterator[Block]:
    """Buffers of `size` samples. A gap in the audio, or its end, sends off what there is."""
    held: list[Array] = []
    count, began = 0, 0.0
    for block in blocks:
        if block.after_gap:
            if count >= SHORTEST_REMAINDER:
                yield Block(np.concatenate(held), began)
            held, count = [], 0
        samples, moment = block.samples, block.time
        while len(samples):
            began = began if count else moment
            held.append(samples[: size - count])
            count, samples, moment = count + len(held[-1]), samples[len(held[-1]) :], moment + len(held[-1]) / RATE
            if count == size:
                yield Block(np.concatenate(held), began)
                held, count = [], 0
    if count >= SHORTEST_REMAINDER:
        yield Block(np.concatenate(held), began)


def _current(members: Callable[[], Household], said: set[str]) -> Household | None:
    """A home that is empty or unreadable for a while must not end months of listening."""
    try:
        household = members()
    except (ArasidError, OSError) as error:
        if describe(error) not in said:
            log.warning("%s; nobody is named until that is mended", describe(error))
        said.add(describe(error))
        return None
    said.clear()
    return household


def listen(members: Callable[[], Household], settings: ListenSettings) -> Iterator[Answer]:
    """`members` is asked before each buffer, so that a new member is picked up."""
    members().thresholds(settings.guest_rate)
    microphone = None if settings.device == "-" else Microphone(settings.device, settings.channels, settings.rate)
    if microphone:
        blocks = microphone.blocks(settings.stop)
    else:
        blocks = pipe_blocks(
            sys.stdin.fileno(), settings.rate or RATE, settings.channels, settings.sample_format, settings.stop
        )
    trackers = [NoiseTracker() for _ in range(settings.channels)]
    scenes = scenes_of(settings.channels, per_channel=settings.per_channel)
    source, position, overruns, said = "default" if settings.device is None else str(settings.device), 0, 0, set[str]()
    for buffer in buffers(blocks, round(settings.window * RATE)):
        if microphone and microphone.overruns > overruns:
            overruns = microphone.overruns
            log.warning("audio was lost because detection fell behind; overruns so far: %d", overruns)
        start, position = position, position + len(buffer.samples)
        noises = [tracker.update(samples) for tracker, samples in zip(trackers, buffer.samples.T, strict=True)]
        if household := _current(members, said):
            rate = settings.guest_rate if household.judge.model.calibration else None
            thresholds = household.thresholds(rate, GUEST_RATE)
            stamp = datetime.fromtimestamp(buffer.time).astimezone().isoformat(timespec="milliseconds")
            for scene in scenes:
                audio = buffer.samples[:, scene]
                heard = household.hear(audio, clearest(audio, noises[scene]))
                answer = household.answer(heard, thresholds, source, start, position, scene.start)
                yield replace(
                    answer, extra={"time": stamp, "noise_dbfs": round(trackers[answer.channel].level_dbfs, 1)}
                )
