"""Which channels of a recording are heard together, and which of them is the clearest."""

from collections.abc import Sequence

import numpy as np

from arasid.diarization.sound import FRAME, Sound, spectra_of
from arasid.frontend.quality import FEWEST_SPEECH_S, Quality, measure_quality
from arasid.util.arrays import Array

IN_STEP = 0.35  # a correlation of envelopes
LOYALTY_DB, FAINTEST_TALKER_DB = 3, 8


def scenes_of(channels: int, *, per_channel: bool) -> list[slice]:
    return [slice(n, n + 1) for n in range(channels)] if per_channel else [slice(0, channels)]


def _clarity(snr_db: float, seconds: float) -> float:
    """A dead channel with a click or a little crosstalk can have a fine ratio, so the amount of speech counts too."""
    return float(min(snr_db, 40) + 10 * np.log10(seconds))


def clearest(audio: Array, noises: Sequence[Array | None] = ()) -> list[tuple[int, Quality]]:
    """The distinct channels that hold speech, the clearest first."""
    heard: list[tuple[int, Quality]] = []
    for channel, samples in enumerate(audio.T):
        if not any(np.array_equal(samples, audio[:, earlier]) for earlier, _ in heard):
            quality = measure_quality(np.ascontiguousarray(samples), noises[channel] if noises else None)
            if quality.speech_seconds >= FEWEST_SPEECH_S:
                heard.append((channel, quality))
    return sorted(heard, key=lambda item: -_clarity(item[1].snr_db, item[1].speech_seconds))


def separate_talkers(sounds: Sequence[Sound], usual: int = 0) -> list[int]:
    """The clearest channel, and then any that hear something else, as the far end of a call does.

    Microphones in one room rise and fall together. Of those the `usual` one is kept while it is nearly the best.
    """
    heard = {channel: own for channel, own in enumerate(sounds) if own.seconds >= FEWEST_SPEECH_S}
    ranked = sorted(heard, key=lambda n: -_clarity(heard[n].snr_db, heard[n].seconds) - LOYALTY_DB * (n == usual))
    kept = ranked[:1]
    for channel in ranked[1:]:
        own = heard[channel]
        if own.snr_db > FAINTEST_TALKER_DB and all(own.envelope @ heard[n].envelope < IN_STEP for n in kept):
            kept.append(channel)
    return kept


def talkers_in(audio: Array) -> list[tuple[int, Quality]]:
    """`separate_talkers` for the papers' systems, which bring their own idea of what is speech."""
    several = audio.shape[1] > 1 and len(audio) >= FRAME
    channels = separate_talkers(list(map(Sound, spectra_of(audio)))) if several else [0]
    return [(channel, quality) for channel in channels for _, quality in clearest(audio[:, [channel]])]
