"""Names the speaker of a voice command, which is often too short alone, with help from the same voice's last few."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from arasid.audio.files import resample
from arasid.naming.answers import Answer
from arasid.naming.household import Household
from arasid.scoring.decision import Evidence, Thresholds
from arasid.systems.model import Segment
from arasid.util.arrays import RATE, Array

REMEMBERED, MEMORY_S = 8, 300
# From benchmarks/accuracy/commands.py.
# One match, a looser match or more help soon names a guest who speaks after a member.
FEWEST_POOLED, MOST_POOLED = 2, 3
SAME_VOICE = 0.5  # a cosine
MOST_HELP = 1.0  # of a score


def pooled_evidence(
    household: Household, thresholds: Thresholds, alone: Evidence, command: Segment, earlier: Sequence[Segment]
) -> Evidence:
    """What `command` says `alone` or, if that names nobody and this does, with the last of `earlier` that match it.

    Earlier commands outweigh it, so a member's would name any guest who came next. They may therefore only tip a
    command that sounds like them, and that by itself comes near the same name.
    """
    verdict, best, model = thresholds.decide(alone), int(np.argmax(alone.scores)), household.model
    if verdict.decision != "unknown" or alone.scores[best] < verdict.threshold - MOST_HELP or not model.calibration:
        return alone
    matching = [own for own in earlier if (model.similarity(command, own) or 0) > SAME_VOICE][-MOST_POOLED:]
    if len(matching) < FEWEST_POOLED:
        return alone
    together = household.score(Segment.pooled([command, *matching]))
    return together if thresholds.decide(together).member == best else alone


class CommandJudge:
    """Remembers recent commands' embeddings, and never their audio. For one thread."""

    def __init__(self, members: Callable[[], Household], guest_rate: float | None) -> None:
        self._members, self._guest_rate = members, guest_rate
        self._household: Household | None = None
        self._recent = deque[tuple[float, Segment]](maxlen=REMEMBERED)

    def __call__(self, samples: Array, rate: int) -> Answer:
        """`samples` are shaped (samples, channels), at `rate` Hz."""
        household, audio, now = self._members(), resample(samples, rate, RATE), time.monotonic()
        if household is not self._household:  # someone may have been removed, or the model changed
            self._household = household
            self._recent.clear()
        while self._recent and now - self._recent[0][0] > MEMORY_S:
            self._recent.popleft()
        thresholds, heard = household.thresholds(self._guest_rate), household.score_audio(audio)
        if heard and heard.segment and heard.overlap <= 0:
            earlier = [segment for _, segment in self._recent]
            self._recent.append((now, heard.segment))
            evidence = pooled_evidence(household, thresholds, heard.evidence, heard.segment, earlier)
            heard = replace(heard, evidence=evidence)
        return household.answer(heard, thresholds, "", 0, len(audio))
