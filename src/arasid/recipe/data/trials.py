"""Trial lists and score files in Kaldi's formats. VoxCeleb's `1 path path` lists are read too."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TextIO

import numpy as np

from arasid.arrays import Array
from arasid.errors import ArasidError, require
from arasid.files import open_text
from arasid.recipe.data.datadir import Utterance

LABELS = {"target": True, "nontarget": False}
BLOCK = 1 << 20


def _rows(path: Path, expected: str) -> Iterator[tuple[int, list[str]]]:
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if fields := line.split():
                if len(fields) != 3:
                    raise ArasidError(f"{path}:{number}: expected '{expected}', found {line.strip()[:80]!r}")
                yield number, fields


def trial_blocks(path: Path) -> Iterator[tuple[list[str], list[str]]]:
    """The two columns of ids, with or without labels after them, a block at a time and with no loop over lines."""
    with open_text(path) as file:
        while block := (file.read(BLOCK) + file.readline()).strip():
            words, lines = block.replace("\n", " \0 ").split(), block.count("\n") + 1
            width = words.index("\0") if lines > 1 else len(words)
            regular = len(words) + 1 == lines * (width + 1) and words[width :: width + 1].count("\0") == lines - 1
            if regular and width in (2, 3):
                yield words[0 :: width + 1], words[1 :: width + 1]
                continue
            rows = [fields for line in block.split("\n") if (fields := line.split())]
            for fields in rows:
                require(len(fields) in (2, 3), f"{path}: expected 'enrol-id test-id', found {' '.join(fields)[:80]!r}")
            yield [fields[0] for fields in rows], [fields[1] for fields in rows]


def write_scores(file: TextIO, enrolled: Sequence[str], tested: Sequence[str], scores: Array) -> None:
    """A line for each of `scores` (trials,)."""
    fields: list[object] = [None] * (3 * len(scores))
    fields[0::3], fields[1::3], fields[2::3] = enrolled, tested, scores.tolist()
    file.write("%s %s %.5f\n" * len(scores) % tuple(fields))


def read_trials(path: Path) -> Iterator[tuple[str, str, bool]]:
    expected = "enrol-id test-id target|nontarget"
    for number, (first, second, third) in _rows(path, expected):
        if third.lower() in LABELS:
            yield first, second, LABELS[third.lower()]
        else:
            require(first in ("0", "1"), f"{path}:{number}: expected '{expected}' or '1|0 path path', found {third!r}")
            yield second, third, first == "1"


def aliases(utterances: Iterable[Utterance]) -> dict[str, str]:
    """Ids, and every ending of each file's path that names just one utterance, all without a file suffix."""
    owners: dict[str, set[str]] = {}
    for utterance in utterances:
        owners[utterance.id] = {utterance.id}
        if not utterance.source.endswith("|"):
            parts = PurePosixPath(utterance.source).with_suffix("").parts
            for start in range(len(parts)):
                owners.setdefault(str(PurePosixPath(*parts[start:])), set()).add(utterance.id)
    return {alias: ids.pop() for alias, ids in owners.items() if len(ids) == 1}


def resolve_trials(
    path: Path, speakers: Mapping[str, object], utterances: Sequence[Utterance]
) -> list[tuple[str, str, bool]]:
    """The trials with utterance ids for paths. The first column may also be an enrolled speaker."""
    known = aliases(utterances)

    def find(name: str) -> str | None:
        return known.get(name) or known.get(name.rpartition(".")[0])

    trials, absent = [], []
    for enrolled, tested, target in read_trials(path):
        left, right = enrolled if enrolled in speakers else find(enrolled), find(tested)
        if left and right:
            trials.append((left, right, target))
        else:
            absent.append(tested if left else enrolled)
    if absent:
        raise ArasidError(
            f"{path}: {len(absent)} of {len(absent) + len(trials)} trials name something absent, such as {absent[0]}"
        )
    require(trials, f"{path} holds no trials")
    return trials


def join_scores(scores: Path, trials: Path) -> tuple[Array, Array]:
    """Each trial's score and label, joined on the pair of ids. Pairs become integers, so millions fit in memory."""
    ids: dict[str, int] = {}

    def pair(left: str, right: str) -> int:
        return ids.setdefault(left, len(ids)) << 32 | ids.setdefault(right, len(ids))

    def scored() -> Iterator[tuple[int, float]]:
        for number, (left, right, text) in _rows(scores, "enrol-id test-id score"):
            try:
                score = float(text)
            except ValueError:
                score = np.nan
            if score != score:
                raise ArasidError(f"{scores}:{number}: {text!r} is not a number")
            yield pair(left, right), score

    given = np.fromiter(scored(), [("pair", np.int64), ("score", np.float64)])
    require(len(given), f"{scores} holds no scores")
    given = given[np.argsort(given["pair"])]
    repeated = (np.diff(given["pair"]) == 0) & (given["score"][1:] != given["score"][:-1])
    require(not repeated.any(), f"{scores} gives {repeated.sum()} trials two different scores")
    asked = np.fromiter(
        ((pair(a, b), label) for a, b, label in read_trials(trials)), [("pair", np.int64), ("target", bool)]
    )
    require(len(asked), f"{trials} holds no trials")
    rows = np.minimum(np.searchsorted(given["pair"], asked["pair"]), len(given) - 1)
    if len(missing := asked["pair"][given["pair"][rows] != asked["pair"]]):
        names = list(ids)
        example = f"{names[missing[0] >> 32]} {names[missing[0] & 0xFFFFFFFF]}"
        raise ArasidError(f"{len(missing)} of {len(asked)} trials have no score in {scores}, such as '{example}'")
    return given["score"][rows], asked["target"]
