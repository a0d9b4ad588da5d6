"""From pushed samples to embedded segments. It works at fixed places in the audio, however the pushes were cut."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from arasid.diarization.channels import separate_talkers
from arasid.diarization.segments import SegmentTable, SpeechRegion, cut_and_embed
from arasid.diarization.sound import BINS, FRAME, Sound, spectra_of
from arasid.diarization.speech import CLEAR_PITCH, COLUMNS, SPEECH, TAIL, SegmentationNetwork, shipped_detector
from arasid.frontend.quality import measure_quality
from arasid.systems.model import Model
from arasid.systems.shipped import conversation_model
from arasid.util import threads
from arasid.util.arrays import Array, runs

T = TypeVar("T")

# In frames.
WINDOW, SHORTEST_PAUSE, SHORTEST_SOUND, CONTEXT = 250, 8, 6, 5


@dataclass(frozen=True)
class Pace:
    """In frames."""

    step: int
    """Speech is sought this often, in the last `WINDOW`."""
    network_window: int
    patience: int
    """While a voice's pitch goes on, the network is asked only this often."""
    unsure: int
    """A window's last frames are decided again by the next."""
    wait: int
    """How much must follow a frame before it is used."""
    longest: int
    """Speech that goes on for longer is not waited for."""
    ahead: int
    """Steps that are taken while an earlier one's segments are being embedded."""


RECORDED = Pace(step=200, network_window=WINDOW, patience=0, unsure=25, wait=25, longest=200, ahead=3)
LIVE = Pace(step=8, network_window=125, patience=40, unsure=16, wait=0, longest=100, ahead=0)


class Steps:
    """Takes blocks (samples, channels) of any length, and gives them back in one size."""

    def __init__(self, size: int) -> None:
        self._size, self._count, self._held = size, 0, list[Array]()

    def push(self, block: Array) -> Iterator[Array]:
        while len(block):
            self._held.append(block[: self._size - self._count])
            self._count, block = self._count + len(self._held[-1]), block[len(self._held[-1]) :]
            if self._count == self._size:
                yield from self.rest()

    def rest(self) -> list[Array]:
        """What is held, if anything is."""
        held, self._held, self._count = self._held, [], 0
        return [np.concatenate(held)] if held else []


class Segmenter(Generic[T]):
    """Holds under a minute of one scene's audio."""

    def __init__(
        self,
        cut: Callable[[SpeechRegion], tuple[int, Callable[[], T]]],
        model: Model,
        network: SegmentationNetwork | None,
        channels: int,
        pace: Pace,
        start: int = 0,
    ) -> None:
        """`cut` is as `cut_and_embed`. `start` is the number of the first sample to come."""
        self._cut, self._model, self._pace, self._steps = cut, model, pace, Steps(pace.step * FRAME)
        self._network = network or shipped_detector()
        self._start, self._audio = start, np.zeros((0, channels), np.float32)
        self._spectra, self._activity = (np.zeros((channels, 0, size), np.float32) for size in (BINS, len(COLUMNS)))
        self._done, self._unjudged = np.zeros(channels, int), 0
        self._embedding = deque[list[Callable[[], T]]]()
        self._measured: dict[int, tuple[int, Future[Array]]] = {}
        self.lead = 0
        """The channel that was last the clearest."""

    @property
    def position(self) -> int:
        """The number of the first sample that has not been looked at."""
        return self._start + len(self._audio)

    @property
    def settled(self) -> int:
        """No segment that is still to be cut starts before this sample."""
        return self._start + int(self._done.min()) * FRAME

    def recent(self, channel: int) -> Array:
        """The last few seconds of one channel."""
        return self._audio[-WINDOW * FRAME :, channel]

    def push(self, block: Array) -> Iterator[list[T]]:
        """For each step, the regions of speech that it completes. `block` is (samples, channels)."""
        for step in self._steps.push(block):
            self._append(step)
            self._embedding.append(self._completed(final=False) if self._detect(self._pace.patience) else [])
            yield from self._embedded(self._pace.ahead)

    def close(self) -> list[list[T]]:
        """Those of the remaining steps."""
        for rest in self._steps.rest():
            self._append(rest)
        if self._unjudged:
            self._detect(0)
        self._embedding.append(self._completed(final=True))
        return list(self._embedded(0))

    def whole(self, blocks: Iterable[Array]) -> list[T]:
        """Every region of a recording."""
        steps = [*(step for block in blocks for step in self.push(block)), *self.close()]
        return [region for step in steps for region in step]

    def _embedded(self, left: int) -> Iterator[list[T]]:
        while len(self._embedding) > left:
            yield [wait() for wait in self._embedding.popleft()]

    def _append(self, step: Array) -> None:
        spent = max(0, min(self._activity.shape[1] - WINDOW, int(self._done.min()) - CONTEXT))
        self._start, self._done = self._start + spent * FRAME, self._done - spent
        self._audio = np.concatenate([self._audio[spent * FRAME :], step])
        self._spectra = np.concatenate([self._spectra, spectra_of(step)], axis=1)[:, -WINDOW:]
        self._activity = np.pad(self._activity[:, spent:], ((0, 0), (0, len(step) // FRAME), (0, 0)))
        self._unjudged += len(step) // FRAME

    def _unbroken(self, sound: Sound) -> bool:
        """Whether no pause can have ended an utterance since the last judgement."""
        unpitched = sound.pitch[-self._unjudged - SHORTEST_PAUSE :] <= CLEAR_PITCH
        return all(last - first <= SHORTEST_PAUSE for first, last in runs(unpitched))

    def _detect(self, patience: int) -> bool:
        """Judges the newest frames, unless that can wait because the talk goes on."""
        frames, sounds = self._activity.shape[1], list(map(Sound, self._spectra))
        fresh = min(frames, self._unjudged + self._pace.unsure)
        talkers = separate_talkers(sounds, self.lead)
        self.lead = talkers[0] if talkers else self.lead
        found = [channel for channel in talkers if sounds[channel].heard[-fresh:].any()]
        if self._unjudged < patience and found and all(self._unbroken(sounds[channel]) for channel in found):
            return False
        self._activity[:, -fresh:], self._unjudged = 0, 0
        for channel in found:
            first = max(0, frames - self._pace.network_window)
            activity = self._network.activity(self._audio[first * FRAME : frames * FRAME, channel], sounds[channel])
            self._activity[channel, -fresh:] = activity[-fresh:]
        return True

    def _acoustics(self, channel: int) -> "Future[Array]":
        """A second is too little to tell the room or the noise by, so segments share the measure of a window."""
        if self._measured.get(channel, (0,))[0] <= self.position:
            samples = self.recent(channel) - self.recent(channel).mean()
            measure = threads.start(lambda: self._model.acoustics(samples, measure_quality(samples)))
            self._measured[channel] = self.position + 2 * len(samples), measure
        return self._measured[channel][1]

    def _completed(self, *, final: bool) -> list[Callable[[], T]]:
        usable = max(0, self._activity.shape[1] - (0 if final else self._pace.wait))
        return [own for channel in range(len(self._done)) for own in self._of_channel(channel, usable, final=final)]

    def _of_channel(self, channel: int, usable: int, *, final: bool) -> Iterator[Callable[[], T]]:
        done = int(self._done[channel])
        speech = self._activity[channel, done:usable, SPEECH] > 0
        for first, last in runs(~speech):
            speech[first:last] = first > 0 and last < len(speech) and last - first < SHORTEST_PAUSE
        self._done[channel] = usable if final else max(done, usable - self._pace.unsure)
        for first, last in np.array(runs(speech), int).reshape(-1, 2) + done:
            goes_on = not final and usable - last < SHORTEST_PAUSE
            if goes_on and last - first < self._pace.longest:
                self._done[channel] = min(first, self._done[channel])
            elif last - first >= SHORTEST_SOUND:
                lead, start = min(first, CONTEXT) * FRAME, self._start + int(first) * FRAME
                samples = self._audio[first * FRAME - lead : (last + CONTEXT) * FRAME, channel]
                activity = self._activity[channel, first : last if goes_on else last - TAIL].copy()
                heard = samples - samples.mean(), lead, activity, self._acoustics(channel)
                used, waiting = self._cut(SpeechRegion(start, channel, *heard, goes_on))
                self._done[channel] = first + used if goes_on else max(first + used, self._done[channel])
                yield waiting


def embedding_segmenter(
    model: Model, network: SegmentationNetwork | None, channels: int, pace: Pace, start: int = 0
) -> Segmenter[SegmentTable]:
    """For a model that `follows_voices`."""
    assert model.system.vectors
    cut = partial(cut_and_embed, model.system.vectors, conversation_model(model).change)
    return Segmenter(cut, model, network, channels, pace, start)
