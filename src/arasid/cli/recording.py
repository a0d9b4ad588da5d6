"""`enroll --record`: a text to read, a level meter, and progress in seconds of speech."""

import sys
import textwrap
import threading

import numpy as np
from tqdm import tqdm

from arasid.audio.capture import Microphone
from arasid.errors import require
from arasid.frontend.quality import measure_quality
from arasid.util.arrays import RATE, Array, decibels

TEXT = """On the first warm morning of the year we carried the kitchen table out into the garden. The bread was still
hot, the butter was too hard to spread, and a blackbird shouted at us from the top of the shed. Who had thought of
bringing the orange juice? Nobody, so my cousin walked back for it, and returned with five cups, a jar of honey and
yesterday's newspaper. We talked about the usual things: the price of cheese, a journey by night train, whether the
old roof would last through another winter. Later the wind changed. Thick clouds rolled over the hill, the washing
flapped on the line, and each of us seized a chair and ran. It was a pleasure, all the same, to watch the rain from
the doorway, with wet shoes and nothing at all that had to be done before lunch."""
PATIENCE_S = 20
METER_WIDTH = 20


def _meter(samples: Array) -> str:
    peak = float(np.abs(samples).max(initial=0))
    filled = int(np.clip((decibels(peak**2) + 60) / 60 * METER_WIDTH, 0, METER_WIDTH))
    return f"level [{'#' * filled:{METER_WIDTH}}]" + (" too loud" if peak > 0.98 else "")


def record(device: str | None, seconds: float) -> Array:
    """Samples (samples,) that hold `seconds` of speech, or what there was when the talker stopped."""
    require(3 <= seconds <= 600, "--seconds must be 3 to 600")
    microphone, blocks, spoken, last_spoke = Microphone(device, 1, None), list[Array](), 0.0, 0
    print(
        "Speak close to the microphone, in your everyday voice. Read this, or say anything; Ctrl-C gives up.\n",
        file=sys.stderr,
    )
    print(textwrap.fill(" ".join(TEXT.split()), 78), end="\n\n", file=sys.stderr)
    with tqdm(total=seconds, bar_format="{n:.0f} of {total:.0f} s of speech |{bar:20}| {desc}") as bar:
        for block in microphone.blocks(threading.Event(), reconnect=False):
            blocks.append(block.samples[:, 0])
            bar.set_description_str(_meter(blocks[-1]))
            if len(blocks) % 10 == 0:
                samples = np.concatenate(blocks)
                if (found := measure_quality(samples).speech_seconds) > spoken + 0.2:
                    spoken, last_spoke = found, len(samples)
                    bar.update(min(spoken, seconds) - bar.n)
                if spoken >= seconds or len(samples) - last_spoke > PATIENCE_S * RATE:
                    break
    return np.concatenate(blocks)
