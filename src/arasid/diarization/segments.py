"""Cuts speech into segments so short that each has one talker, and embeds each once."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise

import numpy as np

from arasid.diarization.changes import change_terms, segment_starts
from arasid.diarization.sound import FRAME
from arasid.diarization.speech import OVERLAP, POSTERIOR
from arasid.frontend.wideband import WIDEBAND, log_mel
from arasid.scoring.conversation import log_odds
from arasid.systems.model import Model
from arasid.systems.vector import VectorSystem
from arasid.util.arrays import RATE, Array, quantiles
from arasid.util.threads import start

MARGIN = 3 * FRAME  # a network hears a short segment better with a little of what surrounds it


@dataclass(frozen=True)
class SegmentTable:
    """A row for each segment, in order within each region of speech."""

    start: Array
    end: Array
    """Both count samples."""
    channel: Array
    embedding: Array
    """Shaped (rows, dimensions), in half precision, since a recording's are all kept."""
    acoustics: Array
    """As a `Segment`'s."""
    spectrum: Array
    """The long-term spectrum, shaped (rows, bands): the log of each band's mean magnitude."""
    speech: Array
    overlap: Array
    """Both are mean posteriors."""
    change: Array
    """The log-odds that the talker changes at its start."""

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: Array | slice) -> "SegmentTable":
        return SegmentTable(*(column[rows] for column in self.columns.values()))

    @property
    def columns(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @staticmethod
    def joined(tables: Sequence["SegmentTable"]) -> "SegmentTable":
        """Of one or more."""
        return SegmentTable(*map(np.concatenate, zip(*(own.columns.values() for own in tables), strict=True)))

    @cached_property
    def seconds(self) -> Array:
        return (self.end - self.start) / RATE

    @cached_property
    def overlapped(self) -> Array:
        return self.overlap > 0.5

    @cached_property
    def faintness(self) -> Array:
        """How far each is below the table's louder segments, in nepers of power, up to about 20 dB."""
        levels = np.logaddexp.reduce(2 * self.spectrum, axis=1)
        return np.clip(quantiles(levels, 0.7) - levels, 0, 5)

    @cached_property
    def pause_before(self) -> Array:
        """Seconds since the row before; infinite for the first row, and for one that does not follow it."""
        pauses = (self.start[1:] - self.end[:-1]) / RATE
        return np.append(np.inf, np.where((pauses >= 0) & (np.diff(self.channel) == 0), pauses, np.inf))[: len(self)]


def follows_voices(model: Model) -> bool:
    """Whether a second of speech gives a voiceprint worth clustering. The papers' systems need far more."""
    return model.system.vectors is model.system and model.system.frame_model is None


@dataclass(frozen=True)
class SpeechRegion:
    """Speech with no pause in it. Its `activity` begins `lead` samples into `samples`, at sample `start`."""

    start: int
    channel: int
    samples: Array
    lead: int
    activity: Array
    acoustics: "Future[Array]"
    goes_on: bool

    @cached_property
    def magnitudes(self) -> Array:
        """Shaped (frames, mel bands)."""
        bands, per_frame = log_mel(self.samples[self.lead :]), FRAME // WIDEBAND.hop_samples
        rows = np.minimum(np.arange(len(self.activity) * per_frame), len(bands) - 1).reshape(-1, per_frame)
        return np.exp(bands[rows] / 2).mean(axis=1)


def cut_and_embed(system: VectorSystem, change: Array, region: SpeechRegion) -> tuple[int, Callable[[], SegmentTable]]:
    """Gives the frames that were used, and what waits for the segments, which other cores embed meanwhile.

    The last segment of a region that goes on is left out, to be cut again with what follows.
    """
    odds = log_odds(change_terms(region.magnitudes, region.activity), change)
    starts = segment_starts(odds, region.activity[:, OVERLAP])
    edges = np.array(starts if region.goes_on else [*starts, len(odds)])
    heard = (region.samples[max(0, a - MARGIN) : b + MARGIN] for a, b in pairwise(region.lead + FRAME * edges))
    vectors = [start(system.embedder.embed_pieces, [samples]) for samples in heard]

    def means(frames: Array) -> Array:
        return (np.add.reduceat(frames[: edges[-1]], edges[:-1]) / np.diff(edges)[:, None]).astype(np.float32)

    def table() -> SegmentTable:
        times, activity = region.start + FRAME * edges, means(region.activity)
        return SegmentTable(
            times[:-1],
            times[1:],
            np.full(len(vectors), region.channel),
            np.array([vector.result() for vector in vectors], np.float16),
            np.tile(region.acoustics.result().astype(np.float32), (len(vectors), 1)),
            np.log(means(region.magnitudes)),
            activity[:, POSTERIOR],
            activity[:, OVERLAP],
            # Nothing comes before a region's first frame, so its own odds say nothing.
            np.append(0, odds[edges[1:-1]]).astype(np.float32),
        )

    return int(edges[-1]), table
