"""From pushed samples to embedded stretches. It works at fixed places in the audio, however the pushes were cut."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arasid.conversation.channels import separate_talkers
from arasid.conversation.sound import BINS, FRAME, Sound, spectra_of
from arasid.conversation.speech import CLEAR_PITCH, SPEECH, TAIL, SegmentationNetwork, shipped_detector
from arasid.conversation.stretches import CutUtterance, Stretch, Utterance
from arasid.systems.model import Model
from arasid.util.arrays import Array, runs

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
    """An utterance that goes on for longer is not waited for."""
    ahead: int
    """Steps that are taken while an earlier one's stretches are being embedded."""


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


class Segmenter:
    """Holds under a minute of one scene's audio."""

    def __init__(
        self, model: Model, network: SegmentationNetwork | None, channels: int, pace: Pace, start: int = 0
    ) -> None:
        """`start` is the number of the first sample to come."""
        self._model, self._pace, self._steps = model, pace, Steps(pace.step * FRAME)
        self._network = network or shipped_detector()
        self._start, self._audio = start, np.zeros((0, channels), np.float32)
        self._spectra, self._activity = (np.zeros((channels, 0, size), np.float32) for size in (BINS, 4))
        self._done, self._unjudged = np.zeros(channels, int), 0
        self._embedding = deque[list[CutUtterance]]()
        self.lead = 0
        """The channel that was last the clearest."""

    @property
    def position(self) -> int:
        """The number of the first sample that has not been looked at."""
        return self._start + len(self._audio)

    @property
    def settled(self) -> int:
        """No stretch that is still to be cut starts before this sample."""
        return self._start + int(self._done.min()) * FRAME

    def recent(self, channel: int) -> Array:
        """The last few seconds of one channel."""
        return self._audio[-WINDOW * FRAME :, channel]

    def push(self, block: Array) -> Iterator[list[Stretch]]:
        """The stretches that each step completes. `block` is (samples, channels)."""
        for step in self._steps.push(block):
            self._append(step)
            self._embedding.append(self._completed(final=False) if self._detect(self._pace.patience) else [])
            yield from self._embedded(self._pace.ahead)

    def close(self) -> list[list[Stretch]]:
        """Those of the remaining steps."""
        for rest in self._steps.rest():
            self._append(rest)
        if self._unjudged:
            self._detect(0)
        self._embedding.append(self._completed(final=True))
        return list(self._embedded(0))

    def _embedded(self, left: int) -> Iterator[list[Stretch]]:
        while len(self._embedding) > left:
            yield [stretch for utterance in self._embedding.popleft() for stretch in utterance.stretches()]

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

    def _completed(self, *, final: bool) -> list[CutUtterance]:
        usable = max(0, self._activity.shape[1] - (0 if final else self._pace.wait))
        return [own for channel in range(len(self._done)) for own in self._of_channel(channel, usable, final=final)]

    def _of_channel(self, channel: int, usable: int, *, final: bool) -> list[CutUtterance]:
        done, found = int(self._done[channel]), list[CutUtterance]()
        speech = self._activity[channel, done:usable, SPEECH] > 0
        for first, last in runs(~speech):
            speech[first:last] = first > 0 and last < len(speech) and last - first < SHORTEST_PAUSE
        self._done[channel] = usable if final else max(done, usable - self._pace.unsure)
        for first, last in np.array(runs(speech), int).reshape(-1, 2) + done:
            goes_on = not final and usable - last < SHORTEST_PAUSE
            if goes_on and last - first < self._pace.longest:
                self._done[channel] = min(first, self._done[channel])
            elif last - first >= SHORTEST_SOUND:
                lead = min(first, CONTEXT) * FRAME
                samples = self._audio[first * FRAME - lead : (last + CONTEXT) * FRAME, channel]
                start, activity = self._start + int(first) * FRAME, self._activity[channel, first:last]
                activity = activity if goes_on else activity[:-TAIL]
                utterance = Utterance(start, channel, samples - samples.mean(), lead, activity, goes_on)
                found.append(CutUtterance(self._model, utterance))
                end = (found[-1].end - self._start) // FRAME
                self._done[channel] = end if goes_on else max(end, self._done[channel])
        return found
