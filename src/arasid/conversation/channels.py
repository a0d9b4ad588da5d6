"""Which channels of a recording are heard together, and which of them is the clearest."""

from collections.abc import Sequence

import numpy as np

from arasid.arrays import RATE, Array, unit_length
from arasid.frontend.quality import FEWEST_SPEECH_S, Quality, measure_quality

ENVELOPE_FRAME = RATE // 10
IN_STEP = 0.35  # a correlation of envelopes
LOYALTY_DB, FAINTEST_TALKER_DB = 3, 8


def scenes_of(channels: int, *, per_channel: bool) -> list[slice]:
    return [slice(n, n + 1) for n in range(channels)] if per_channel else [slice(0, channels)]


def _clarity(quality: Quality) -> float:
    """A dead channel with a click or a little crosstalk can have a fine ratio, so the amount of speech counts too."""
    return float(min(quality.snr_db, 40) + 10 * np.log10(quality.speech_seconds))


def clearest(audio: Array, noises: Sequence[Array | None] = ()) -> list[tuple[int, Quality]]:
    """The distinct channels that hold speech, the clearest first."""
    heard: list[tuple[int, Quality]] = []
    for channel, samples in enumerate(audio.T):
        if not any(np.array_equal(samples, audio[:, earlier]) for earlier, _ in heard):
            quality = measure_quality(np.ascontiguousarray(samples), noises[channel] if noises else None)
            if quality.speech_seconds >= FEWEST_SPEECH_S:
                heard.append((channel, quality))
    return sorted(heard, key=lambda item: -_clarity(item[1]))


def _envelope(samples: Array) -> Array:
    frames = samples[: len(samples) // ENVELOPE_FRAME * ENVELOPE_FRAME].reshape(-1, ENVELOPE_FRAME)
    levels = frames.std(axis=1)
    return unit_length(levels - levels.mean())


def separate_talkers(audio: Array, usual: int = 0) -> list[tuple[int, Quality]]:
    """The clearest channel, and then any that hear something else, as the far end of a call does.

    Microphones in one room rise and fall together. Of those the `usual` one is kept while it is nearly the best.
    """
    ranked = sorted(clearest(audio), key=lambda item: -_clarity(item[1]) - LOYALTY_DB * (item[0] == usual))
    if len(ranked) < 2:
        return ranked
    envelopes, kept = {channel: _envelope(audio[:, channel]) for channel, _ in ranked}, ranked[:1]
    for channel, quality in ranked[1:]:
        if quality.snr_db > FAINTEST_TALKER_DB and all(envelopes[channel] @ envelopes[n] < IN_STEP for n, _ in kept):
            kept.append((channel, quality))
    return kept
