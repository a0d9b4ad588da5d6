"""ARASID 4.2's online mode: each channel fills a buffer, which is judged while capture goes on. No audio is kept."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from arasid.arrays import RATE, Array
from arasid.audio.capture import Block, Microphone
from arasid.audio.files import check_format
from arasid.audio.pcm import RAW_SUBTYPES, PcmFormat
from arasid.audio.pipe import pipe_blocks
from arasid.conversation.answers import Answer
from arasid.conversation.channels import clearest, scenes_of
from arasid.conversation.household import Household
from arasid.errors import ArasidError, describe, require
from arasid.frontend.quality import NoiseTracker
from arasid.service.event_log import timestamp

log = logging.getLogger(__name__)

GUEST_RATE = 0.002  # a television gives 720 chances an hour
SHORTEST_REMAINDER = RATE


@dataclass(frozen=True)
class ListenSettings:
    device: str | int | None = None
    """A name or a number; None for the default microphone; "-" for raw samples or WAV on standard input."""
    channels: int = 1
    rate: int | None = None
    """By default the device's own, or 16000 on a pipe."""
    sample_format: str = "s16le"
    window: float = 5.0
    per_channel: bool = False
    guest_rate: float | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    began: float = field(default_factory=time.time)
    """When the writer of a pipe may have begun, by the wall clock."""
    watch: Callable[[Block], None] = lambda block: None
    """Is shown each block once it has been listened to, and an empty one when listening pauses."""

    def __post_init__(self) -> None:
        require(1 <= self.window <= 60, "the window must be 1 to 60 s")
        require(self.sample_format in RAW_SUBTYPES, f"the sample formats are {', '.join(RAW_SUBTYPES)}")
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


class _Members:
    """A home that is empty or unreadable for a while must not end months of listening."""

    def __init__(self, read: Callable[[], Household]) -> None:
        self._read, self.problems = read, set[str]()

    def now(self) -> Household | None:
        try:
            household = self._read()
        except (ArasidError, OSError) as error:
            if describe(error) not in self.problems:
                log.warning("%s; nobody is named until that is mended", describe(error))
            self.problems.add(describe(error))
            return None
        self.problems.clear()
        return household


def _microphone_blocks(settings: ListenSettings) -> Iterator[Block]:
    microphone, overruns = Microphone(settings.device, settings.channels, settings.rate), 0
    for block in microphone.blocks(settings.stop):
        if block.after_gap and microphone.overruns > overruns:
            overruns = microphone.overruns
            log.warning("audio was lost because detection fell behind; overruns so far: %d", overruns)
        yield block


def _blocks(settings: ListenSettings, members: _Members) -> Iterator[Block]:
    if settings.device == "-":
        require(sys.stdin, "standard input is closed; pipe audio to it, or leave out the -")
        assumed = PcmFormat(settings.rate or RATE, settings.channels, RAW_SUBTYPES[settings.sample_format])
        blocks = pipe_blocks(sys.stdin.fileno(), assumed, settings.stop, settings.began)
    else:
        blocks = _microphone_blocks(settings)
    for block in blocks:
        yield block
        # Audio that nobody could be named in must not pass for a silent room.
        settings.watch(Block.gone(block.samples.shape[1], block.time) if members.problems else block)


def listen(read_members: Callable[[], Household], settings: ListenSettings) -> Iterator[Answer]:
    """`read_members` is asked before each buffer, so that a new member is picked up."""
    read_members().thresholds(settings.guest_rate)
    members = _Members(read_members)
    blocks = _blocks(settings, members)
    if not (first := next(blocks, None)):
        return
    channels = first.samples.shape[1]  # a WAV header overrules the settings
    trackers, scenes = [NoiseTracker() for _ in range(channels)], scenes_of(channels, per_channel=settings.per_channel)
    source, position = "default" if settings.device is None else str(settings.device), 0
    for buffer in buffers(chain([first], blocks), round(settings.window * RATE)):
        start, position = position, position + len(buffer.samples)
        noises = [tracker.update(samples) for tracker, samples in zip(trackers, buffer.samples.T, strict=True)]
        if household := members.now():
            rate = settings.guest_rate if household.model.calibration else None
            thresholds = household.thresholds(rate, GUEST_RATE)
            for scene in scenes:
                audio = buffer.samples[:, scene]
                heard = household.hear(audio, clearest(audio, noises[scene]))
                answer = household.answer(heard, thresholds, source, start, position, scene.start)
                noise = round(trackers[answer.channel].level_dbfs, 1)
                yield replace(answer, extra={"time": timestamp(buffer.time), "noise_dbfs": noise})
    if not position and not settings.stop.is_set():
        log.warning("the audio ended after less than a second, which is too little to judge")
