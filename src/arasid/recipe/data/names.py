"""Finds the utterances that a trial list names, by id or by path."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from arasid.audio.files import SUFFIXES
from arasid.errors import ArasidError, require

Candidate = tuple[str, str]
"""An id, and its `wav.scp` value if that is known."""


def _bare(name: str) -> str:
    """Without an audio suffix, since corpora are often converted, and with a path's parts joined by slashes alone."""
    stem, dot, suffix = name.rpartition(".")
    return (stem if dot + suffix.lower() in SUFFIXES else name).replace("\\", "/").removeprefix("./")


def _endings(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.partition("/")[2]


def match_names(names: Iterable[str], candidates: Iterable[Candidate]) -> dict[str, set[str]]:
    """The ids that each name may mean. Memory grows with the names, and not with the candidates.

    A name is an id; or else an id but for a suffix or for Kaldi's dashes in place of slashes; or else an ending of a
    path, first with its suffix and then without.
    """
    wanted, by_bare, by_dashed = set(names), dict[str, list[str]](), dict[str, list[str]]()
    for name in wanted:
        by_bare.setdefault(bare := _bare(name), []).append(name)
        by_dashed.setdefault(bare.replace("/", "-"), []).append(name)
    best: dict[str, tuple[int, set[str]]] = {}

    def offer(names: Iterable[str], key: str, rank: int) -> None:
        for name in names:
            if name not in best or rank < best[name][0]:
                best[name] = rank, {key}
            elif rank == best[name][0]:
                best[name][1].add(key)

    for key, source in candidates:
        offer([key] if key in wanted else (), key, 0)
        offer(by_dashed.get(_bare(key).replace("/", "-"), ()), key, 1)
        for ending in _endings("" if source.endswith("|") else _bare(source)):
            for name in by_bare.get(ending, ()):
                offer([name], key, 2 if source.endswith(name) else 3)
    return {name: keys for name, (_, keys) in best.items()}


def find_names(names: Sequence[str], candidates: Iterable[Candidate], place: object) -> list[str]:
    """The id for each name, or "" where there is none. `place` holds the candidates."""
    found = match_names(names, candidates)
    for name in names:
        if len(keys := sorted(found.get(name, ()))) > 1:
            raise ArasidError(f"{name} could be any of {len(keys)} in {place}, such as {keys[0]} or {keys[1]}")
    return [min(found.get(name, [""])) for name in names]


def linked_files(root: Path, suffixes: tuple[str, ...] = SUFFIXES) -> Iterator[str]:
    """Audio, or other files, under `root`, less hidden ones. Corpora span disks, so links are followed, once."""
    require(root.is_dir(), f"{root} is not a folder")
    seen = set()
    for folder, folders, files in os.walk(root.absolute(), followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != ".")
        yield from (f"{folder}/{n}" for n in sorted(files) if n[0] != "." and n.lower().endswith(suffixes))
