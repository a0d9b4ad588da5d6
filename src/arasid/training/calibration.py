"""Household-like trials from held-out speakers, and the calibration and guest margin that they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from arasid.arrays import RATE, Array, pick, seeded
from arasid.audio.files import resample
from arasid.frontend.quality import measure_quality
from arasid.rooms.augmenter import Augmenter
from arasid.rooms.noise import add_noise, excerpt
from arasid.rooms.response import reverberate
from arasid.scoring.calibration import Calibration
from arasid.scoring.decision import guest_bound
from arasid.systems.model import Judge, Model

PLACES = ("close", "far", "noisy")
WINDOW_SECONDS = (1.5, 2, 3, 5, 5, 5, 5, 8, 20)
NARROW_BAND_SHARE = 0.08
CONFIDENCE = 0.95
CHECKED_RATE = 0.01  # low enough to matter, and high enough for a few dozen speakers to measure


@dataclass(frozen=True)
class Trials:
    """A row for each pair of a window and a voice."""

    parts: Array
    qualities: Array
    talker: Array
    enrolled: Array
    voice: Array
    window: Array
    place: Array
    seconds: Array

    @property
    def targets(self) -> Array:
        return self.talker == self.enrolled

    @staticmethod
    def joined(groups: Sequence["Trials"]) -> "Trials":
        return Trials(*(np.concatenate([getattr(group, field.name) for group in groups]) for field in fields(Trials)))

    def rows(self, chosen: Array) -> "Trials":
        return Trials(*(getattr(self, field.name)[chosen] for field in fields(Trials)))


def enrolments(recording: Array, augmenter: Augmenter, rng: np.random.Generator) -> Iterator[Array]:
    """The recording as it is and, if it is long, a short part of it through another microphone."""
    yield recording[: 60 * RATE]
    if len(recording) > 30 * RATE:
        yield augmenter.through(excerpt(recording, rng, round(rng.uniform(6, 30) * RATE)), rng, far=False)


def _window(
    recording: Array, place: str, augmenter: Augmenter, rooms: Sequence[Array], rng: np.random.Generator
) -> Array:
    samples = excerpt(recording, rng, min(len(recording), round(rng.choice(WINDOW_SECONDS) * RATE)))
    if place != "close":
        measured = rooms and rng.random() < 0.7
        samples = reverberate(samples, pick(rng, rooms)) if measured else augmenter.through(samples, rng, far=True)
        snr_db = rng.uniform(18, 35) if place == "far" else rng.uniform(4, 16)
        samples = add_noise(samples, augmenter.noise(rng, len(samples)), snr_db)
    if rng.random() < NARROW_BAND_SHARE:
        samples = resample(resample(samples, RATE, 8000), 8000, RATE)
    return samples


def trials_of(
    judge: Judge,
    enrolled: Array,
    talker: str,
    recording: Array,
    count: int,
    augmenter: Augmenter,
    rooms: Sequence[Array],
    rng: np.random.Generator,
) -> Iterator[Trials]:
    """`count` windows of one talker against every voice; `enrolled` names the voices' owners."""
    for number in range(count):
        place = PLACES[number % len(PLACES)]
        samples = _window(recording, place, augmenter, rooms, rng)
        if evidence := judge.evidence(samples, measure_quality(samples)):
            same = (np.full(len(enrolled), value) for value in (f"{talker} {number}", place, len(samples) / RATE))
            owners = np.full(len(enrolled), talker), enrolled, np.arange(len(enrolled))
            yield Trials(evidence.parts, evidence.qualities, *owners, *same)


def _guest_tail(trials: Trials, ratios: Array) -> float:
    """The score that `CHECKED_RATE` of these trials pass, or rather an upper bound on it.

    A few similar pairs of voices make the tail, so it is taken over resampled speakers, at `CONFIDENCE`.
    """
    names, index = np.unique(np.append(trials.talker, trials.enrolled), return_inverse=True)
    order = np.argsort(-ratios)
    talker, enrolled = (column[order] for column in index.reshape(2, -1))
    tails = []
    for counts in seeded("guest tail").multinomial(len(names), np.full(len(names), 1 / len(names)), 200):
        passed = np.cumsum(counts[talker] * counts[enrolled])
        tails.append(ratios[order[np.searchsorted(passed, CHECKED_RATE * passed[-1])]])
    return float(np.quantile(tails, CONFIDENCE))


def calibrated(model: Model, trials: Trials) -> Model:
    """The guest margin is what the worst place needs, with short enrolments or with long ones."""
    calibration = Calibration.fit(trials.parts, trials.qualities, trials.targets)
    ratios, short = (
        calibration(trials.parts, trials.qualities),
        trials.qualities[:, -1] > np.median(trials.qualities[:, -1]),
    )
    groups = (~trials.targets & (trials.place == place) & length for place in PLACES for length in (short, ~short))
    tail = max(_guest_tail(trials.rows(rows), ratios[rows]) for rows in groups if rows.any())
    return replace(model, calibration=calibration, guest_margin=max(0.0, tail - guest_bound(CHECKED_RATE, 1)))
