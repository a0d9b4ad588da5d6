"""Trial lists and score files: Kaldi's, VoxCeleb's, VOiCES' and CN-Celeb's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

import numpy as np

from arasid.errors import ArasidError, require
from arasid.recipe.data.datadir import Utterance
from arasid.recipe.data.names import Candidate, find_names
from arasid.util.arrays import Array
from arasid.util.files import atomic_file, open_text

WORDS = {"target": 1, "nontarget": 0, "tgt": 1, "imp": 0}
DIGITS = {"1": 1, "0": 0}
UNLABELLED = -1
TRIAL_FORMS = "'enrol test target|nontarget' or '1|0 enrol test', parted by spaces or tabs"
BLOCK = 1 << 20  # characters
LINES_AT_ONCE = 20_000

Columns = tuple[Sequence[str], Sequence[str], Iterable[int]]


@dataclass(frozen=True)
class Trials:
    """A list, in nine bytes a trial."""

    path: Path
    names: list[str]
    """Each once, as the list has it."""
    enrolled: Array
    tested: Array
    """Places in `names`, shaped (trials,)."""
    labels: Array
    """1, 0 or `UNLABELLED`."""

    def __len__(self) -> int:
        return len(self.labels)

    def pair(self, row: int) -> str:
        return f"{self.names[self.enrolled[row]]} {self.names[self.tested[row]]}"

    @property
    def targets(self) -> Array:
        """Booleans (trials,). Every trial must have its label."""
        if (bare := self.labels == UNLABELLED).any():
            example = self.pair(int(bare.argmax()))
            raise ArasidError(f"{self.path}: {bare.sum()} trials have no label, such as '{example}'; use {TRIAL_FORMS}")
        return self.labels == 1

    def require_found(self, enrolled: Array, tested: Array, place: object) -> None:
        """Takes, for each of `names`, whether it was found as an enrolment, and as a test."""
        if (absent := ~(enrolled[self.enrolled] & tested[self.tested])).any():
            row = absent.argmax()
            name = self.names[self.tested[row] if enrolled[self.enrolled[row]] else self.enrolled[row]]
            share = f"{absent.sum()} of {len(self)} trials"
            raise ArasidError(f"{self.path}: {share} name something that is not in {place}, such as {name!r}")

    def write(self, path: Path, column: Array, form: str = "%.5f") -> None:
        """A line for each trial: its two names, and its value in `column` (trials,)."""
        names = np.array(self.names, object)
        with atomic_file(path) as partial, partial.open("w", encoding="utf-8") as file:
            for start in range(0, len(self), LINES_AT_ONCE):
                rows = slice(start, start + LINES_AT_ONCE)
                table = np.column_stack([names[self.enrolled[rows]], names[self.tested[rows]], column[rows]])
                file.write(f"%s %s {form}\n" * len(table) % tuple(table.ravel().tolist()))

    def write_key(self, path: Path) -> None:
        """The list itself, in Kaldi's form."""
        self.write(path, np.array(["nontarget", "target"], object)[self.targets.astype(np.int8)], "%s")


def _regular_columns(block: str, digit_places: set[int]) -> Columns | None:
    """A block whose lines all have one of the usual forms, with no loop over them."""
    words, lines = block.replace("\n", " \0 ").split(), block.count("\n") + 1
    width = words.index("\0") if lines > 1 else len(words)
    if len(words) + 1 != lines * (width + 1) or words[width :: width + 1].count("\0") != lines - 1:
        return None
    if width == 2:
        return words[0::3], words[1::3], [UNLABELLED] * lines
    if width == 3:
        first, second, third = words[0::4], words[1::4], words[2::4]
        if WORDS.keys() >= set(third):
            return first, second, map(WORDS.__getitem__, third)
        if DIGITS.keys() >= set(first) and WORDS.keys().isdisjoint(map(str.lower, third)):
            digit_places.add(0)
            return second, third, map(DIGITS.__getitem__, first)
    return None


def _trial(fields: Sequence[str], digit_places: set[int]) -> tuple[str, str, int] | None:
    match fields:
        case [enrolled, tested]:
            return enrolled, tested, UNLABELLED
        case [enrolled, tested, label] if label.lower() in WORDS:
            return enrolled, tested, WORDS[label.lower()]
        case [label, enrolled, tested] if label in DIGITS:
            digit_places.add(0)
            return enrolled, tested, DIGITS[label]
        case [enrolled, tested, label] if label in DIGITS:
            digit_places.add(2)
            return enrolled, tested, DIGITS[label]
    return None


def _column_blocks(path: Path) -> Iterator[Columns]:
    digit_places, first_line = set[int](), 1
    with open_text(path) as file:
        while block := file.read(BLOCK) + file.readline():
            require("\0" not in block, f"{path} is not UTF-8 text; save it as UTF-8")
            if columns := _regular_columns(block.strip(), digit_places):
                yield columns
            elif block.strip():
                rows = []
                for number, line in enumerate(block.split("\n"), first_line):
                    if fields := line.split():
                        if not (row := _trial(fields, digit_places)):
                            raise ArasidError(f"{path}:{number}: expected {TRIAL_FORMS}; found {line.strip()[:80]!r}")
                        rows.append(row)
                enrolled, tested, labels = zip(*rows, strict=True)
                yield enrolled, tested, labels
            first_line += block.count("\n")
    require(len(digit_places) < 2, f"{path} has 1 or 0 first on some lines and last on others; use {TRIAL_FORMS}")


def read_trials(path: Path) -> Trials:
    """Labels may be left out."""
    places = defaultdict[str, int](count().__next__)
    blocks = [
        (
            *(np.fromiter(map(places.__getitem__, side), np.int32, len(side)) for side in sides),
            np.fromiter(labels, "i1"),
        )
        for *sides, labels in _column_blocks(path)
    ]
    require(blocks, f"{path} holds no trials")
    return Trials(path, list(places), *map(np.concatenate, zip(*blocks, strict=True)))


def resolve_trials(
    path: Path, speakers: Mapping[str, object], utterances: Sequence[Utterance]
) -> list[tuple[str, str, bool]]:
    """The trials with utterance ids for paths. The first column may also be an enrolled speaker."""
    trials, place = read_trials(path), "the evaluation data"
    tests = {trials.names[row] for row in np.unique(trials.tested)}
    names = [name for name in trials.names if name in tests or name not in speakers]
    ids = dict(zip(names, find_names(names, ((u.id, u.source) for u in utterances), place), strict=True))
    left = np.array([name if name in speakers else ids[name] for name in trials.names], object)
    right = np.array([ids.get(name, "") for name in trials.names], object)
    trials.require_found(left != "", right != "", place)
    return list(zip(left[trials.enrolled], right[trials.tested], trials.targets.tolist(), strict=True))


def _number(text: str) -> float | None:
    try:
        return None if (number := float(text)) != number else number
    except ValueError:
        return None


def _score_rows(path: Path) -> Iterator[tuple[str, str, float]]:
    """Kaldi puts the score last, and VoxSRC first. The first line settles which."""
    column = None
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if fields := line.split():
                if len(fields) != 3:
                    raise ArasidError(f"{path}:{number}: expected 'enrol test score', found {line.strip()[:80]!r}")
                if column is None:
                    first = _number(fields[2]) is None and _number(fields[0]) is not None and fields[0] not in DIGITS
                    column = 0 if first else 2
                if (score := _number(text := fields.pop(column))) is None:
                    raise ArasidError(f"{path}:{number}: {text!r} is not a number")
                yield fields[0], fields[1], score


def join_scores(scores: Path, trials: Path, sources: Iterable[Candidate] = ()) -> tuple[Array, Array]:
    """Each trial's score and label, joined on the pair of names. Pairs become integers, so millions fit in memory.

    `sources` are the files behind the scores' ids, by which a list of paths can name them.
    """
    ids = defaultdict[str, int](count().__next__)
    rows = ((ids[left] << 32 | ids[right], score) for left, right, score in _score_rows(scores))
    given = np.fromiter(rows, [("pair", np.int64), ("score", np.float64)])
    require(len(given), f"{scores} holds no scores")
    given = given[np.argsort(given["pair"])]
    repeated = (np.diff(given["pair"]) == 0) & (given["score"][1:] != given["score"][:-1])
    require(not repeated.any(), f"{scores} gives {repeated.sum()} trials two different scores")
    asked = read_trials(trials)
    names, targets = asked.names, asked.targets
    if not ids.keys() >= set(names):
        names = find_names(names, chain(((key, key) for key in ids), (own for own in sources if own[0] in ids)), scores)
    places = np.array([ids.get(name, len(ids)) for name in names], np.int64)
    pairs = places[asked.enrolled] << 32 | places[asked.tested]
    found = np.minimum(np.searchsorted(given["pair"], pairs), len(given) - 1)
    if (missing := given["pair"][found] != pairs).any():
        example = asked.pair(int(missing.argmax()))
        raise ArasidError(f"{missing.sum()} of {len(asked)} trials have no score in {scores}, such as '{example}'")
    return given["score"][found], targets
