"""Feeds a microphone or a pipe to the live pipeline while capture goes on. No audio is stored."""

import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from arasid.audio.capture import Block, Microphone
from arasid.audio.files import check_format
from arasid.audio.pcm import RAW_SUBTYPES, PcmFormat
from arasid.audio.pipe import pipe_blocks
from arasid.errors import require
from arasid.formats.event_log import timestamp
from arasid.naming.answers import Answer
from arasid.naming.household import Household
from arasid.naming.pipeline import Live
from arasid.util.arrays import RATE

log = logging.getLogger(__name__)

LONGEST_WINDOW_S = 60


@dataclass(frozen=True)
class ListenSettings:
    device: str | int | None = None
    """A name or a number; None for the default microphone; "-" for raw samples or WAV on standard input."""
    channels: int = 1
    rate: int | None = None
    """By default the device's own, or 16000 on a pipe."""
    sample_format: str = "s16le"
    window: float | None = None
    """Seconds in each answer. By default there is one for each utterance."""
    per_channel: bool = False
    guest_rate: float | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    began: float = field(default_factory=time.time)
    """When the writer of a pipe may have begun, by the wall clock."""
    watch: Callable[[Block], None] = lambda block: None
    """Is shown each block once it has been listened to, and an empty one when listening pauses."""

    def __post_init__(self) -> None:
        fits = self.window is None or 1 <= self.window <= LONGEST_WINDOW_S
        require(fits, f"the window must be 1 to {LONGEST_WINDOW_S} s")
        require(self.sample_format in RAW_SUBTYPES, f"the sample formats are {', '.join(RAW_SUBTYPES)}")
        check_format(RATE if self.rate is None else self.rate, self.channels)


class _Clock:
    """When each recent sample was heard. Blocks bring their own times, since audio gets lost and clocks get set."""

    def __init__(self) -> None:
        self._marks: deque[tuple[int, float]] = deque()
        self.position = self.stamps = 0

    def note(self, block: Block) -> None:
        while len(self._marks) > 1 and self._marks[1][0] < self.position - (LONGEST_WINDOW_S + 10) * RATE:
            self._marks.popleft()
        if len(block.samples):
            self._marks.append((self.position, block.time))
        self.position += len(block.samples)

    def stamped(self, answer: Answer) -> Answer:
        start, self.stamps = answer.start * RATE + RATE // 2000, self.stamps + 1  # starts are rounded to milliseconds
        position, moment = next((mark for mark in reversed(self._marks) if mark[0] <= start), self._marks[0])
        return replace(answer, extra={"time": timestamp(moment + answer.start - position / RATE)} | answer.extra)


def _microphone_blocks(settings: ListenSettings) -> Iterator[Block]:
    microphone, overruns = Microphone(settings.device, settings.channels, settings.rate), 0
    for block in microphone.blocks(settings.stop):
        if block.after_gap and microphone.overruns > overruns:
            overruns = microphone.overruns
            log.warning("audio was lost because detection fell behind; overruns so far: %d", overruns)
        yield block


def _blocks(settings: ListenSettings) -> Iterator[Block]:
    if settings.device == "-":
        require(sys.stdin, "standard input is closed; pipe audio to it, or leave out the -")
        assumed = PcmFormat(settings.rate or RATE, settings.channels, RAW_SUBTYPES[settings.sample_format])
        return pipe_blocks(sys.stdin.fileno(), assumed, settings.stop, settings.began)
    return _microphone_blocks(settings)


def listen(read_members: Callable[[], Household], settings: ListenSettings) -> Iterator[Answer]:
    """`read_members` is asked a few times a second, so that a new member is picked up."""
    read_members().thresholds(settings.guest_rate)
    blocks, source = _blocks(settings), "default" if settings.device is None else str(settings.device)
    if not (first := next(blocks, None)):
        return
    channels, clock = first.samples.shape[1], _Clock()  # a WAV header overrules the settings
    window, rate = settings.window, settings.guest_rate
    live = Live(read_members, source, channels, window=window, per_channel=settings.per_channel, guest_rate=rate)
    for block in chain([first], blocks):
        if block.after_gap:
            yield from map(clock.stamped, live.pause())
        clock.note(block)
        yield from map(clock.stamped, live.push(block.samples))
        # Audio that nobody could be named in must not pass for a silent room.
        settings.watch(Block.gone(block.samples.shape[1], block.time) if live.problems else block)
    yield from map(clock.stamped, live.pause())
    if clock.position < RATE and not clock.stamps and not settings.stop.is_set():
        log.warning("the audio ended after less than a second, which is too little to judge")
