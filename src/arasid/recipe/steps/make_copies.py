"""Derives a data directory of reverberant copies, cut into test windows if asked. No audio is written."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from arasid.errors import require
from arasid.recipe.data.conf import read_conf
from arasid.recipe.data.datadir import Utterance, data_tables, read_data_dir
from arasid.recipe.data.keys import join, parse_keys
from arasid.recipe.data.room_sets import StoredRoom, read_rooms, recordings_in
from arasid.recipe.data.sources import Copy, with_durations
from arasid.recipe.data.tables import write_table
from arasid.recipe.engine.step import making, report_skipped
from arasid.util.arrays import pick, seeded


@dataclass(frozen=True)
class CopySettings:
    snr: float = 0
    """Decibels from speech down to the added noise, where `add_noise` is set."""
    add_noise: bool = False
    keep_clean: bool = True
    window: float = 0
    """Seconds in a test window; 0 keeps utterances whole."""
    shortest: float = 1
    """An utterance shorter than a window is one window, if it is this long."""

    def __post_init__(self) -> None:
        require(self.window == 0 or self.window >= 0.5, "window must be 0, or at least 0.5 s")


def windows(utterance: Utterance, settings: CopySettings) -> Iterator[Utterance]:
    seconds = utterance.seconds or 0
    if not settings.window:
        yield utterance
    elif seconds >= min(settings.shortest, settings.window):
        length = min(settings.window, seconds)
        for number in range(int(seconds / length + 1e-6)):
            start = round(utterance.start + number * length, 5)
            recording = utterance.recording or utterance.id
            name, end = f"{utterance.id}-{number:04d}", round(start + length, 5)
            yield replace(utterance, id=name, recording=recording, start=start, end=end, seconds=length)


def copy_of(
    utterance: Utterance, room: StoredRoom | None, noises: list[Path], settings: CopySettings, keys: str
) -> Utterance:
    condition, _, own_keys = utterance.condition.partition(" ")
    condition = room.condition if room else condition
    name = "-".join([utterance.id, condition, *parse_keys(keys).values()])
    copy = replace(utterance, id=name, condition=join(condition, own_keys, keys))
    if room is None:
        return copy
    noise = str(pick(seeded(name, "noise"), noises)) if noises else ""
    snr = settings.snr if settings.add_noise else math.inf
    place = utterance.source, utterance.start, utterance.end, utterance.channel
    source = Copy(*place, str(room.path), noise, snr, name).command()
    return replace(copy.whole(source, utterance.seconds), rt60=room.rt60)


def run(
    source: Path,
    destination: Path,
    *,
    config: Path,
    opts: str = "",
    rooms: Path | None = None,
    noise: Path | None = None,
    keys: str = "",
) -> None:
    settings = read_conf(config, CopySettings, opts)
    parse_keys(keys)
    require(source.resolve() != destination.resolve(), "copies need a folder of their own")
    utterances = read_data_dir(source)
    conditions: dict[str, list[StoredRoom]] = {}
    for room in read_rooms(rooms) if rooms else []:
        conditions.setdefault(room.condition, []).append(room)
    noises = recordings_in(noise) if noise else []
    # The rooms' path is written into wav.scp, so the same rooms in another place make another product.
    place = rooms.resolve() if rooms else None
    with making("make_copies", destination, [source, rooms, noise, config], [settings, keys, place]) as step:
        problems: list[str] = []
        copies: list[Utterance] = []
        for utterance in with_durations(utterances, problems):
            turn = int(seeded(utterance.id).integers(2**31))
            chosen = [responses[turn % len(responses)] for responses in conditions.values()]
            for choice in [None] * (settings.keep_clean or not rooms) + chosen:
                copies += windows(copy_of(utterance, choice, noises, settings, keys), settings)
        report_skipped(problems, len(utterances))
        require(copies, f"no utterance of {source} is {min(settings.shortest, settings.window):g} s long")
        for name, table in data_tables(copies).items():
            write_table(step.output / name, table)
