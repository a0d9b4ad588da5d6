"""One person's intervales, cut out of a recording of any length."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from arasid.audio.files import SUFFIXES
from arasid.errors import ArasidError, require
from arasid.formats.labels import Label, alone, folded, read_labels, respelt
from arasid.home.sources import Source, SourceAudio, name_of, open_source, read_source
from arasid.util.arrays import RATE, Array
from arasid.util.intervals import Interval

MOST_TAKEN_S = 300  # more adds nothing to a voice, and one recording should not use up a person's half hour
FADE = RATE // 200
OVERRUN_S = 1


def longest(intervales: Sequence[Interval], most_seconds: float) -> list[Interval]:
    """In order of time. The longest are the least likely to be someone else's."""
    taken = []
    for start, end in sorted(intervales, key=lambda interval: interval[0] - interval[1]):
        if most_seconds > 0:
            taken.append((start, min(end, start + most_seconds)))
            most_seconds -= end - start
    return sorted(taken)


def joined(parts: Sequence[Array]) -> Array:
    """Each shaped (samples, channels), and faded at its ends so that no join clicks."""

    def faded(part: Array) -> Array:
        rise = np.minimum((np.arange(len(part), dtype=np.float32) + 1) / FADE, 1)
        return part * (rise * rise[::-1])[:, None]

    return np.concatenate([faded(part) for part in parts])


def cut(source: Source, groups: Sequence[Sequence[Interval]], rate: int = RATE) -> tuple[list[SourceAudio], float]:
    """Each group's intervales joined, from its clearest channel, and the source's seconds. The source is read once."""
    stream, position = open_source(source, rate), 0
    waiting = sorted((round(a * RATE), round(b * RATE), n) for n, group in enumerate(groups) for a, b in group)[::-1]
    empty = np.zeros((0, stream.channels), np.float32)
    parts: dict[tuple[int, int, int], list[Array]] = {}
    going: list[tuple[int, int, int]] = []
    for block in stream.blocks:
        while waiting and waiting[-1][0] < position + len(block):
            going.append(waiting.pop())
        for own in going:
            parts.setdefault(own, []).append(block[max(own[0] - position, 0) : own[1] - position].copy())
        position += len(block)
        going = [own for own in going if own[1] > position]
    audio = (
        joined([empty, *(np.concatenate(part) for own, part in parts.items() if own[2] == number)])
        for number in range(len(groups))
    )
    return [replace(read_source(samples), name=name_of(source), excerpt=True) for samples in audio], position / RATE


def overrun(spans: Sequence[Label], labels: Path, source: Source, seconds: float) -> str:
    """A warning, if labels begin after the recording's `seconds` are over."""
    last = max(span.start for span in spans)
    past = f"{labels} has a label at {last:.1f} s, and {name_of(source)} ends at {seconds:.1f} s"
    return f"{past}; are they another recording's?" if last >= seconds + OVERRUN_S else ""


def _check_not_a_neighbours(labels: Path, recording: Path) -> None:
    """Audacity's labels name no recording, but are usually saved beside theirs, under its name."""
    if folded(labels.stem) not in (folded(recording.stem), folded(recording.name)):
        beside = (own for own in labels.parent.iterdir() if labels.stem in (own.stem, own.name))
        owners = [own for own in beside if own.suffix.lower() in SUFFIXES and own.is_file()]
        if owners and not any(map(recording.samefile, owners)):
            raise ArasidError(f"{labels} seems to label {owners[0]}; if it is for {recording} too, add --force")


def labelled(
    source: Source, rate: int, labels: Path, name: str, members: Collection[str], *, renamed: bool = False
) -> tuple[SourceAudio, list[str]]:
    """The person's speech where no other label overlaps it, and what there is to say about it."""
    has_name = isinstance(source, str | Path)
    spans = respelt(read_labels(labels, name_of(source), renamed=renamed or not has_name), {name, *members}, labels)
    if has_name and not renamed and labels.suffix.lower() != ".rttm":
        _check_not_a_neighbours(labels, Path(name_of(source)))
    names = sorted({span.name for span in spans})
    require(name in names, f"{labels} has no label {name}; it has {', '.join(names[:12])}")
    require(intervales := alone(spans, name), f"in {labels}, {name} always speaks together with someone else")
    (recording,), seconds = cut(source, [longest(intervales, MOST_TAKEN_S)], rate)
    past = overrun(spans, labels, source, seconds)
    require(not past or intervales[-1][0] < seconds, past)
    return recording, [past] * bool(past) + over_the_most(intervales, name)


def over_the_most(intervales: Sequence[Interval], name: str) -> list[str]:
    """A warning, if not all of the intervales are taken."""
    seconds = sum(end - start for start, end in intervales)
    return [f"of {name}'s {seconds:.0f} s, the longest {MOST_TAKEN_S} s are kept"] * (seconds > MOST_TAKEN_S)
