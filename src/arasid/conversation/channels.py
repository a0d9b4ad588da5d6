"""Which channels of a recording are heard together, and which of them is the clearest."""

from collections.abc import Sequence

import numpy as np

from arasid.arrays import Array
from arasid.frontend.quality import FEWEST_SPEECH_S, Quality, measure_quality


def scenes_of(channels: int, *, per_channel: bool) -> list[slice]:
    return [slice(n, n + 1) for n in range(channels)] if per_channel else [slice(0, channels)]


def clearest(audio: Array, noises: Sequence[Array | None] = ()) -> list[tuple[int, Quality]]:
    """The distinct channels that hold speech, the clearest first."""
    heard: list[tuple[int, Quality]] = []
    for channel, samples in enumerate(audio.T):
        if not any(np.array_equal(samples, audio[:, earlier]) for earlier, _ in heard):
            quality = measure_quality(np.ascontiguousarray(samples), noises[channel] if noises else None)
            if quality.speech_seconds >= FEWEST_SPEECH_S:
                heard.append((channel, quality))
    # A dead channel with a click or a little crosstalk can have a fine ratio, so the amount of speech counts too.
    return sorted(heard, key=lambda item: -min(item[1].snr_db, 40) - 10 * np.log10(item[1].speech_seconds))
