"""Kaldi data directories as lists of utterances."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from arasid.errors import ArasidError, require
from arasid.recipe.data.tables import format_table, invert, parse_number, read_table
from arasid.util.files import atomic_folder, read_text

GENERATED = ".generated"
CORE_TABLES = ("utt2spk", "wav.scp", "segments", "utt2condition", "utt2rt60", "utt2session")


@dataclass(frozen=True)
class Utterance:
    id: str
    speaker: str
    source: str
    """A `wav.scp` value: a path, or a command that ends in `|`."""
    seconds: float | None = None
    recording: str = ""
    """Set only where the utterance is a line of `segments`, as are the next three."""
    start: float = 0.0
    end: float = -1.0
    channel: int = 0
    condition: str = "clean"
    """A word, then any `key=value` pairs. Results are given for each distinct condition."""
    rt60: float = 0.0
    session: str = ""
    """Names the day or sitting, where the corpus says."""

    def whole(self, source: str, seconds: float | None) -> "Utterance":
        """The same utterance as the whole of another recording."""
        return replace(self, source=source, seconds=seconds, recording="", start=0.0, end=-1.0, channel=0)


def make_id(*parts: str) -> str:
    """Joins with dashes, and leaves nothing in a part that sorts before one, so that ids sort by speaker."""
    return "-".join(re.sub(r"[\s\x00-\x2d/]", "_", unicodedata.normalize("NFC", part)) for part in parts)


def by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    speakers: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        speakers.setdefault(utterance.speaker, []).append(utterance)
    return speakers


def data_dirs_in(folder: Path | None) -> list[Path]:
    """Each data directory in a folder of corpora, in order of name."""
    return [table.parent for table in sorted(folder.glob("*/utt2spk"))] if folder else []


def order_clash(utt2spk: Mapping[str, str]) -> str | None:
    """Kaldi needs one order whether lines are sorted by utterance or by speaker."""
    for (first, one), (second, other) in pairwise(sorted(utt2spk.items())):
        if one > other:
            return (
                f"'{first} {one}' sorts before '{second} {other}' by utterance but after it by speaker; "
                "start each utterance id with its speaker's id and a dash"
            )
    return None


def _segment(text: str, place: str) -> tuple[str, float, float, int]:
    fields = text.split()
    require(len(fields) in (3, 4), f"{place}: expected 'utterance recording start end'")
    start, end = parse_number(fields[1], place), parse_number(fields[2], place)
    require(start >= 0 and (end > start or end == -1), f"{place}: it must end after it starts")
    channel = fields[3] if len(fields) == 4 else "0"
    require(channel.isdecimal() and len(channel) < 9, f"{place}: the channel is a number from 0, not {channel!r}")
    return fields[0], start, end, int(channel)


def _segment_text(utterance: Utterance) -> str:
    """With a real end where that is known: Kaldi's programs take -1, but its validation does not."""
    end = utterance.start + utterance.seconds if utterance.end < 0 and utterance.seconds else utterance.end
    channel = f" {utterance.channel}" if utterance.channel else ""
    return f"{utterance.recording or utterance.id} {utterance.start:.10g} {end:.10g}{channel}"


def read_data_dir(folder: Path) -> list[Utterance]:
    require(folder.is_dir(), f"{folder} is missing; run the stage that makes it (stage 0, or 1 for copies)")
    for name in ("utt2spk", "wav.scp"):
        require((folder / name).is_file(), f"{folder} is not a data directory: it has no {name}")
    utt2spk, sources, segments, conditions, times, sessions, durations = (
        read_table(folder / name) if (folder / name).exists() else {} for name in (*CORE_TABLES, "utt2dur")
    )
    require(utt2spk, f"{folder / 'utt2spk'} is empty")
    require(segments or not (folder / "segments").exists(), f"{folder / 'segments'} is empty")
    listed, listing = (segments, "segments") if segments else (sources, "wav.scp")
    if odd := sorted(utt2spk.keys() ^ listed.keys()):
        raise ArasidError(
            f"{folder}: utt2spk and {listing} disagree on {len(odd)} ids, such as {odd[0]}; run utils/fix_data_dir.sh"
        )
    utterances = []
    for name, speaker in sorted(utt2spk.items()):
        require(len(speaker.split()) == 1, f"{folder / 'utt2spk'}: the line for {name} must have exactly two fields")
        recording, start, end, channel = "", 0.0, -1.0, 0
        if segments:
            recording, start, end, channel = _segment(segments[name], f"{folder / 'segments'}, {name}")
        source = sources.get(recording or name, "")
        require(source, f"{folder / 'wav.scp'} has no audio for {recording or name}")
        require(source[0] != "~", f"{folder / 'wav.scp'}: {recording or name} starts with ~; write the full path")
        seconds = end - start if end > 0 else None
        if seconds is None and name in durations:
            seconds = parse_number(durations[name], f"{folder / 'utt2dur'}, {name}")
        rt60 = parse_number(times.get(name, "0"), f"{folder / 'utt2rt60'}, {name}")
        condition = " ".join(conditions.get(name, "").split()) or "clean"
        place = recording, start, end, channel
        utterances.append(Utterance(name, speaker, source, seconds, *place, condition, rt60, sessions.get(name, "")))
    return utterances


def data_tables(utterances: Sequence[Utterance]) -> dict[str, dict[str, str]]:
    require(utterances, "there are no utterances to write")
    utt2spk: dict[str, str] = {}
    for utterance in utterances:
        require(utterance.id not in utt2spk, f"two utterances are both named {utterance.id} ({utterance.source})")
        require(not re.search("[\r\n]", utterance.source), f"{utterance.source!r}: a path cannot hold a line break")
        utt2spk[utterance.id] = utterance.speaker
    tables = {
        "utt2spk": utt2spk,
        "spk2utt": invert(utt2spk),
        "wav.scp": {u.recording or u.id: u.source for u in utterances},
    }
    if any(u.recording for u in utterances):
        tables["segments"] = {u.id: _segment_text(u) for u in utterances}
    if all(u.seconds for u in utterances):
        tables["utt2dur"] = {u.id: f"{u.seconds:.10g}" for u in utterances}
    if any(u.condition != "clean" for u in utterances):
        tables["utt2condition"] = {u.id: u.condition for u in utterances}
    if any(u.rt60 for u in utterances):
        tables["utt2rt60"] = {u.id: f"{u.rt60:.3f}" for u in utterances}
    if all(u.session for u in utterances):
        tables["utt2session"] = {u.id: u.session for u in utterances}
    return tables


def write_tables(folder: Path, tables: Mapping[str, Mapping[str, str]]) -> None:
    """Makes `folder` a data directory. One that already holds these tables keeps its features."""
    texts = {name: format_table(table) for name, table in tables.items()}
    present = {name: read_text(folder / name) for name in {*texts, *CORE_TABLES} if (folder / name).is_file()}
    if present == texts:
        return
    if folder.exists() and any(folder.iterdir()):
        # Only what was written here is replaced: a folder made by hand may hold the only copy of its tables.
        require((folder / GENERATED).exists(), f"{folder} exists and was not made by this recipe; move it away")
    with atomic_folder(folder) as partial:
        (partial / GENERATED).touch()
        for name, text in texts.items():
            (partial / name).write_text(text, encoding="utf-8")
