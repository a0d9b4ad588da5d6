"""What a conversation model does in conversations of a corpus that its fit left out."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from arasid.recipe.report.results import count_line
from arasid.training.calibration import CHECKED_RATES
from arasid.training.conversation_model import ConversationFit
from arasid.training.heard import HeardConversation
from arasid.training.naming import NamingTrials
from arasid.util.arrays import Array

CONFIDENCE_BINS = 0.1, 0.5, 0.7, 0.85, 0.95, 1


def _line(metric: str, part: float, whole: float, keys: str) -> str:
    return count_line(metric, round(part), round(whole), keys)


def _naming_lines(trials: NamingTrials, named: Array, keys: str) -> Iterator[str]:
    for alone, name in ((False, "several"), (True, "one")):
        members, guests = (own * (trials.alone == alone) for own in (trials.member_seconds, trials.guest_seconds))
        yield _line("MEMBER-NAMED", members @ (named & trials.right), members.sum(), f"{keys} voices={name}")
        yield _line("MEMBER-MISNAMED", members @ (named & ~trials.right), members.sum(), f"{keys} voices={name}")
        yield _line("GUEST-NAMED", guests @ named, guests.sum(), f"{keys} voices={name}")


def conversation_lines(fit: ConversationFit, talks: Sequence[HeardConversation], system: str) -> Iterator[str]:
    """The counts are seconds."""
    head, corpora = f"system={system} condition=conversations", list(dict.fromkeys(talk.corpus for talk in talks))
    for corpus in corpora:
        own = [t.confusion(found.clusters) for t, found in zip(talks, fit.found, strict=True) if t.corpus == corpus]
        confused, total = np.sum(own, axis=0)
        yield _line("CONFUSION", confused, total, f"{head} corpus={corpus}")
    for mode, tagged in (("recorded", fit.recorded), ("live", fit.live)):
        scored = []
        for corpus in corpora:
            trials, naming = (
                NamingTrials.joined([t for c, t in tagged if c == corpus]),
                getattr(fit.models[corpus], mode),
            )
            odds, chances = trials.odds(naming)
            scored.append((chances, trials.right, trials.seconds))
            for rate in CHECKED_RATES:
                keys = f"{head} corpus={corpus} mode={mode} guest-rate={rate}"
                yield from _naming_lines(trials, odds > naming.level(rate, trials.alone), keys)
        chances, right, seconds = map(np.concatenate, zip(*scored, strict=True))
        for low, high in pairwise(CONFIDENCE_BINS):
            within = seconds * ((low < chances) & (chances <= high))
            yield _line("RIGHT", right @ within, within.sum(), f"{head} mode={mode} confidence={low}-{high}")
