"""Validate, fix, split, subset and combine data directories. Tables that we do not use are carried along."""

import logging
import shutil
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path

from arasid.errors import ArasidError, require
from arasid.recipe.data.datadir import by_speaker, order_clash, read_data_dir, write_tables
from arasid.recipe.data.sources import with_durations
from arasid.recipe.data.tables import invert, read_table, table_rows, write_table
from arasid.util.arrays import chunks

log = logging.getLogger(__name__)

Tables = dict[str, dict[str, str]]
FIX = "run utils/fix_data_dir.sh"


def _keyed_by(name: str, has_segments: bool) -> str | None:
    if name.startswith("utt2") or name in ("feats.scp", "vad.scp", "text", "segments"):
        return "utterance"
    if name.startswith("spk2") or name == "cmvn.scp":
        return "speaker"
    if name.startswith("reco2") or name == "wav.scp":
        return "recording" if has_segments else "utterance"
    return None


def _read_all(folder: Path) -> Tables:
    """Every table, keeping the first of any repeated key."""
    require((folder / "utt2spk").is_file(), f"{folder} is not a data directory: it has no utt2spk")
    paths = [path for path in sorted(folder.iterdir()) if path.is_file() and not path.name.endswith((".bak", "~"))]
    return {
        path.name: {key: value for _, key, value in reversed(list(table_rows(path)))}
        for path in paths
        if _keyed_by(path.name, True)
    }


def _keys(tables: Tables, utterances: Collection[str]) -> dict[str | None, set[str]]:
    segments = tables.get("segments", {})
    return {
        "utterance": set(utterances),
        "speaker": {tables["utt2spk"][name] for name in utterances},
        "recording": {_recording_of(segments[name]) for name in utterances if name in segments},
    }


def _recording_of(segment: str) -> str:
    return (segment.split() or [""])[0]


def _keep(tables: Tables, utterances: Collection[str]) -> Tables:
    keys = _keys(tables, utterances)
    kept = {
        name: {key: table[key] for key in keys[_keyed_by(name, "segments" in tables)] if key in table}
        for name, table in tables.items()
    }
    return kept | {"spk2utt": invert(kept["utt2spk"])}


def validate_data_dir(data: Path, *, no_spk_sort: bool = False) -> None:
    read_data_dir(data)
    tables = _read_all(data)
    utt2spk = tables["utt2spk"]
    require("spk2utt" in tables, f"{data} has no spk2utt; {FIX}")
    if not no_spk_sort and (clash := order_clash(utt2spk)):
        raise ArasidError(f"{data / 'utt2spk'}: {clash}")
    keys = _keys(tables, utt2spk)
    for name, table in tables.items():
        for (_, earlier, _), (number, key, _) in pairwise(table_rows(data / name)):
            require(earlier < key, f"{data / name}:{number}: {key} is repeated or out of byte order; {FIX}")
        if odd := sorted(table.keys() ^ keys[_keyed_by(name, "segments" in tables)]):
            raise ArasidError(f"{data / name} and utt2spk disagree on {len(odd)} ids, such as {odd[0]}; {FIX}")
    spk2utt = {speaker: " ".join(names.split()) for speaker, names in tables["spk2utt"].items()}
    require(spk2utt == invert(utt2spk), f"{data / 'spk2utt'} does not match utt2spk; {FIX}")
    if len(spk2utt) == 1:
        log.warning("%s has only one speaker", data)
    print(f"Successfully validated data-directory {data}")


def fix_data_dir(data: Path) -> None:
    tables = _read_all(data)
    complete = {name for name, speaker in tables["utt2spk"].items() if len(speaker.split()) == 1}
    for name, table in tables.items():
        if _keyed_by(name, "segments" in tables) == "utterance":
            complete &= table.keys()
    if "segments" in tables and "wav.scp" in tables:
        complete = {name for name in complete if _recording_of(tables["segments"][name]) in tables["wav.scp"]}
    require(complete, f"{data}: no utterance is in every table, so nothing was changed")
    kept = _keep(tables, complete)
    if clash := order_clash(kept["utt2spk"]):
        raise ArasidError(f"{data / 'utt2spk'}: {clash}")
    (data / ".backup").mkdir(exist_ok=True)
    for name in tables:
        # A second run that changes nothing must not overwrite the backup of the first.
        if kept[name] != tables[name] or len(list(table_rows(data / name))) != len(kept[name]):
            shutil.copy2(data / name, data / ".backup" / name)
    for name, table in kept.items():
        write_table(data / name, table)
    print(f"Kept {len(complete)} of {len(tables['utt2spk'])} utterances; changed tables are in {data / '.backup'}")


def split_data(data: Path, count: int, *, per_utt: bool = False) -> None:
    require(count >= 1, "the number of pieces must be 1 or more")
    tables = _read_all(data)
    groups = [[name] for name in sorted(tables["utt2spk"])]
    if not per_utt:
        groups = [names.split() for _, names in sorted(invert(tables["utt2spk"]).items())]
    if count > len(groups):
        log.warning(
            "making %d pieces, not %d: there are no more %s",
            len(groups),
            count,
            "utterances" if per_utt else "speakers",
        )
    pieces = chunks(groups, 1, count)
    folder = data / f"split{len(pieces)}{'utt' if per_utt else ''}"
    for number, piece in enumerate(pieces, 1):
        write_tables(folder / str(number), _keep(tables, [name for group in piece for name in group]))
    print(folder)


def subset_data_dir(
    source: Path,
    destination: Path,
    *,
    count: int = 0,
    speakers: int = 0,
    seconds_each: float = 0,
    utt_list: Path | None = None,
    spk_list: Path | None = None,
) -> None:
    """Whatever is limited is taken evenly, so that a reader's several sessions all stay."""
    require(source.resolve() != destination.resolve(), "a subset needs a folder of its own")
    require(min(count, speakers, seconds_each) >= 0, "a subset's size cannot be negative")
    utterances = read_data_dir(source)
    if utt_list:
        listed = read_table(utt_list)
        utterances = [utterance for utterance in utterances if utterance.id in listed]
    groups = by_speaker(utterances)
    wanted = read_table(spk_list) if spk_list else groups
    names = [name for name in groups if name in wanted]
    if speakers:
        names = [piece[0] for piece in chunks(names, 1, speakers)]
    chosen = []
    for name in names:
        own = groups[name]
        if seconds_each:
            total = sum(utterance.seconds or 0 for utterance in with_durations(own, []))
            own = [piece[0] for piece in chunks(own, 1, max(1, round(len(own) * seconds_each / max(total, 1e-9))))]
        chosen += own
    if count:
        chosen = [piece[0] for piece in chunks(chosen, 1, count)]
    require(chosen, f"no utterance of {source} is in the subset")
    tables = _read_all(source)
    if (source / ".stamp-features.json").exists():
        # Features that a step made belong to their own directory, and go when it is made again.
        tables = {
            name: table for name, table in tables.items() if name not in ("feats.scp", "vad.scp", "utt2num_frames")
        }
    write_tables(destination, _keep(tables, [utterance.id for utterance in chosen]))
    log.info("%s: %d of %d utterances", destination, len(chosen), len(utterances))


def combine_data(destination: Path, sources: list[Path]) -> None:
    require(destination.resolve() not in [source.resolve() for source in sources], "the destination comes first")
    parts = [_read_all(source) for source in sources]
    for part in parts:
        if any("segments" in other for other in parts):
            ends = part.get("utt2dur", {})
            part.setdefault("segments", {name: f"{name} 0 {ends.get(name, -1)}" for name in part["utt2spk"]})
        for name, default in (("utt2condition", "clean"), ("utt2rt60", "0")):
            if any(name in other for other in parts):
                part.setdefault(name, dict.fromkeys(part["utt2spk"], default))
    combined: Tables = {}
    for name in sorted({name for part in parts for name in part} - {"spk2utt"}):
        if not all(name in part for part in parts):
            log.warning("%s is left out: not every directory has it", name)
            continue
        table = combined[name] = {}
        for source, part in zip(sources, parts, strict=True):
            for key, value in part[name].items():
                require(table.setdefault(key, value) == value, f"{source / name}: {key} differs from an earlier {key}")
    write_tables(destination, _keep(combined, combined["utt2spk"]))
    log.info("%s: %d utterances", destination, len(combined["utt2spk"]))
