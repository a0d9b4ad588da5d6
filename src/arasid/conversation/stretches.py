"""Cuts speech into stretches so short that each has one talker, and embeds each once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from arasid.conversation.sound import FRAME
from arasid.conversation.speech import BELIEF, CHANGE, OVERLAP
from arasid.frontend.mfcc import cosine_transform
from arasid.frontend.quality import measure_quality
from arasid.frontend.wideband import WIDEBAND, log_mel
from arasid.systems.base import Embedding
from arasid.systems.model import Model, Segment
from arasid.util.arrays import RATE, Array, decibels, quantiles, runs
from arasid.util.threads import start

# In frames.
SHORTEST, LONGEST, CHANGE_REACH, SHORTEST_OVERLAP = 12, 55, 30, 8
NETWORK_CHANGE_WEIGHT = 0.5
CHANGE_CEPSTRA = slice(1, 30)
LEAST_VOICE_BELIEF = 0.55
MARGIN = RATE // 20
# The level and the tilt go with mood and effort. The rest are scaled by how they vary within one person's speech.
COLOUR_ORDERS = np.arange(2, WIDEBAND.num_mel_bins)
COLOUR_DEVIATIONS = np.maximum(0.87 * np.exp(-0.0436 * COLOUR_ORDERS), 3.2 / COLOUR_ORDERS)
_COSINES = cosine_transform(replace(WIDEBAND, num_ceps=WIDEBAND.num_mel_bins, cepstral_lifter=0))


@dataclass(frozen=True)
class Stretch:
    """At most 2.2 s of speech. `start` and `end` count samples."""

    start: int
    end: int
    channel: int
    segment: Segment
    voiceprint: Array
    colour: Array
    """The fine shape of its mean spectrum, which a talker's place in the room sets and their mood leaves alone."""
    overlap: bool
    belief: float = 1.0
    """That it is speech."""
    level_db: float = 0.0

    @property
    def seconds(self) -> float:
        return (self.end - self.start) / RATE


def believed_seconds(stretches: Iterable[Stretch]) -> float:
    """Above zero for speech. Breaths, barks and clatter form voices of their own, which are doubted throughout."""
    return sum(own.seconds * (own.belief - LEAST_VOICE_BELIEF) for own in stretches)


def follows_voices(model: Model) -> bool:
    """Whether a second of speech gives a voiceprint worth grouping. The papers' systems need far more."""
    return model.system.vectors is model.system and model.system.frame_model is None


def _change_curve(levels: Array) -> Array:
    """For each frame of `levels` (frames, bands), how far the mean cepstrum after it lies from the one before."""
    cepstra, at = levels @ _COSINES[:, CHANGE_CEPSTRA], np.arange(len(levels))
    totals = np.cumsum(np.pad(cepstra / np.maximum(cepstra.std(axis=0), 1e-3), ((1, 0), (0, 0))), axis=0)
    first, last = np.maximum(at - CHANGE_REACH, 0), np.minimum(at + CHANGE_REACH, len(at))
    before, after = np.maximum(at - first, 1), last - at
    shift = (totals[at] - totals[first]) / before[:, None] - (totals[last] - totals[at]) / after[:, None]
    return np.sqrt(np.mean(shift**2, axis=1) * 2 * before * after / (before + after) / CHANGE_REACH)


def _cuts(curve: Array, first: int, last: int) -> list[int]:
    """Each stretch's first frame. Cutting too often costs little, since grouping joins them again."""
    if last - first <= LONGEST:
        return [first]
    cut = first + SHORTEST + int(np.argmax(curve[first + SHORTEST : last - SHORTEST]))
    return _cuts(curve, first, cut) + _cuts(curve, cut, last)


def _overlap_edges(overlap: Array) -> list[int]:
    edges = [0]
    for edge in (edge for run in runs(overlap > 0.5) if run[1] - run[0] >= SHORTEST_OVERLAP for edge in run):
        if min(edge - edges[-1], len(overlap) - edge) >= SHORTEST_OVERLAP:
            edges.append(edge)
    return [*edges, len(overlap)]


@dataclass(frozen=True)
class Utterance:
    """Speech with no pause in it. Its `activity` begins `lead` samples into `samples`, at sample `start`."""

    start: int
    channel: int
    samples: Array
    lead: int
    activity: Array
    goes_on: bool


class CutUtterance:
    """An utterance's stretches, which other cores embed while the next ones are sought.

    The last stretch of an utterance that goes on is left out, to be cut again with what follows.
    """

    def __init__(self, model: Model, utterance: Utterance) -> None:
        system, samples, activity = model.system.vectors, utterance.samples, utterance.activity
        assert system
        bands, per_frame = log_mel(samples[utterance.lead :]), FRAME // WIDEBAND.hop_samples
        rows = np.minimum(np.arange(len(activity) * per_frame), len(bands) - 1).reshape(len(activity), per_frame)
        self._system, self._utterance, self._levels = system, utterance, bands[rows]
        curve = _change_curve(self._levels.mean(axis=1)) + NETWORK_CHANGE_WEIGHT * activity[:, CHANGE]
        cuts = [cut for span in pairwise(_overlap_edges(activity[:, OVERLAP])) for cut in _cuts(curve, *span)]
        self._spans = list(pairwise(cuts if utterance.goes_on else [*cuts, len(activity)]))
        self.end = utterance.start + self._spans[-1][1] * FRAME
        """The sample at which the last stretch ends."""
        # A second is too little to tell the room or the noise by, so an utterance's stretches share those terms.
        self._terms = start(lambda: model.acoustics(samples, measure_quality(samples)))
        self._vectors = [start(system.embedder.embed_pieces, [self._samples(*span)]) for span in self._spans]

    def _samples(self, first: int, last: int) -> Array:
        samples, lead = self._utterance.samples, self._utterance.lead
        return samples[max(0, lead + first * FRAME - MARGIN) : lead + last * FRAME + MARGIN]

    def _stretch(self, first: int, last: int, embedding: Embedding) -> Stretch:
        utterance, activity = self._utterance, self._utterance.activity[first:last]
        spectrum = np.log(np.exp(self._levels[first:last] / 2).mean(axis=(0, 1)))
        return Stretch(
            utterance.start + first * FRAME,
            utterance.start + last * FRAME,
            utterance.channel,
            Segment(embedding, (last - first) * FRAME / RATE, self._terms.result()),
            self._system.voiceprint(embedding),
            spectrum @ _COSINES[:, COLOUR_ORDERS] / COLOUR_DEVIATIONS / np.sqrt(len(COLOUR_ORDERS)),
            overlap=bool(quantiles(activity[:, OVERLAP], 0.5) > 0.5),
            belief=float(activity[:, BELIEF].mean()),
            level_db=float(decibels(self._samples(first, last).var())),
        )

    def stretches(self) -> list[Stretch]:
        """Waits for their embeddings."""
        pairs = zip(self._spans, self._vectors, strict=True)
        return [self._stretch(*span, Embedding(vector.result())) for span, vector in pairs]
