"""Who-spoke-when labels, as Audacity saves them (text, SRT or WebVTT) and in NIST's RTTM."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, get_args
from urllib.parse import unquote

from arasid.errors import ArasidError, require
from arasid.formats.subtitles import VOICE_TAG, Subtitles, is_subtitles
from arasid.naming.answers import GUEST_LABEL, Answer
from arasid.scoring.outcomes import Decision
from arasid.util.files import read_text
from arasid.util.intervals import Interval, merged, outside

RTTM_TYPE = re.compile(
    "SPEAKER|SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P", re.IGNORECASE
)
SECONDS = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
LATEST_S = 366 * 86400
NO_NAME = "undecided"
DECISIONS: tuple[Decision, ...] = get_args(Decision)
QUOTED = re.compile(r'"((?:[^"]|"")*)"')
SENTENCE = re.compile(r"(\S+\s+){3}\S|.*[.,?!\u3002\uff01\uff1f]$|.*\n")


class Label(NamedTuple):
    """Seconds from the start of the recording, and who speaks."""

    start: float
    end: float
    name: str


def _seconds(text: str, place: str) -> float:
    require(SECONDS.fullmatch(text), f"{place}: {text[:40]!r} is not a time in seconds")
    seconds = float(text.replace(",", "."))  # neither format groups thousands, so a comma is the decimal mark
    require(seconds >= 0, f"{place}: times cannot be negative")
    require(seconds <= LATEST_S, f"{place}: {text[:40]} s is more than a year into the recording")
    return seconds


def tidy_name(name: str) -> str:
    """A typed name as a home would store it."""
    return unicodedata.normalize("NFC", name).strip() or NO_NAME


def _unquoted(cell: str) -> str:
    """Spreadsheets and R save some cells, or all, in quotes."""
    return found[1].replace('""', '"') if (found := QUOTED.fullmatch(cell)) else cell


def _cells(line: str) -> list[str]:
    """Parted by tabs or spaces or, where a spreadsheet saved the labels as CSV, by semicolons or commas."""
    fields = line.split(None, 2)
    cells = [_unquoted(cell.strip()) for field in fields for cell in field.split("\t")]
    if "\t" in line or (len(cells) > 1 and all(map(SECONDS.fullmatch, cells[:2]))):
        return cells
    with suppress(csv.Error):
        parted = next(csv.reader([line], delimiter=";" if ";" in fields[0] else ",", skipinitialspace=True))
        cells = [cell.strip() for cell in parted] if len(parted) > 2 else cells
    return cells


def _audacity_span(cells: list[str], place: str) -> Label:
    require(len(cells) >= 2, f"{place}: expected a start, an end and a name, parted by tabs")
    start, end = (_seconds(text, place) for text in cells[:2])
    require(not any(cells[3:]), f"{place}: expected a start, an end and a name, and found more columns")
    require(start <= end, f"{place}: the label ends before it starts")
    return Label(start, end, tidy_name("".join(cells[2:])))


def _subtitle_spans(text: str, path: Path) -> list[Label]:
    """Audacity writes each label as a cue, with no escapes. A transcript has the same form, and is told by its text."""
    cues = Subtitles(text, path).cues
    said_once = [words for words, count in Counter(cue.text.strip() for cue in cues).items() if count == 1]
    spoken = sum(bool(SENTENCE.match(words)) for words in said_once) > max(len(cues) / 2, 1)
    named = any(VOICE_TAG.match(cue.text) or re.match(r"\[.*\]: ", cue.text) for cue in cues)
    require(not spoken and not named, f"{path} is a transcript; in labels, each cue holds only a name")
    for cue in cues:
        require(cue.start <= cue.end, f"{cue.place}: the label ends before it starts")
        require(cue.end <= LATEST_S, f"{cue.place}: it is more than a year into the recording")
        require("\n" not in cue.text, f"{cue.place}: expected one line with a name, and found more")
    return [Label(cue.start, cue.end, tidy_name(cue.text)) for cue in cues]


def _rttm_span(fields: list[str], place: str) -> Label:
    require(len(fields) >= 8, f"{place}: expected 'SPEAKER file channel start length <NA> <NA> name'")
    start, length = (_seconds(text, place) for text in fields[3:5])
    # A name typed with a space in it spills towards the last two fields.
    name = " ".join(word for word in fields[7 : max(8, len(fields) - 2)] if word != "<NA>")
    return Label(start, start + length, tidy_name(unquote(name)))


def _line_spans(text: str, path: Path) -> dict[tuple[str, str], list[Label]]:
    recordings: dict[tuple[str, str], list[Label]] = {}
    lines, width = text.split("\n"), 0
    for number, saved in enumerate(lines, 1):
        line = _unquoted(saved.strip())
        place, fields = f"{path}:{number}", line.split()
        if '"' in line:
            fields = [_unquoted(field) for field in re.findall(r'"(?:[^"]|"")*"(?!\S)|\S+', line)]
        if not any(fields) or re.match(r";;|#+$|\\", fields[0]):  # comments, and Audacity's frequencies
            continue
        if not RTTM_TYPE.fullmatch(fields[0]):
            recordings.setdefault(("", ""), []).append(_audacity_span(_cells(line), place))
        elif fields[0].upper() == "SPEAKER":
            span = _rttm_span(fields, place)
            require(number < len(lines) or len(fields) > 8 or width <= 8, f"{place}: the line is cut short")
            recordings.setdefault((unquote(fields[1]), fields[2]), []).append(span)
            width = len(fields)
    return recordings


def read_recordings(path: Path) -> dict[tuple[str, str], list[Label]]:
    """The spans of each file id and channel, in order of time. Audacity's labels have neither, and get ("", "")."""
    text = read_text(path)
    require("\0" not in text, f"{path} is not UTF-8 text; save it as UTF-8")
    recordings = {("", ""): _subtitle_spans(text, path)} if is_subtitles(text) else _line_spans(text, path)
    return {key: sorted(span for span in spans if span.end > span.start) for key, spans in recordings.items()}


def _own_ids(ids: Collection[str], recording: Path) -> list[str]:
    """The file ids that mean this recording. Other tools write its path, or put _ for a space."""

    def loosely(name: str) -> str:
        return folded(name).replace(" ", "_")

    names = recording.stem, recording.name
    return [own for own in ids if own in names] or [
        own for own in ids if loosely(own.rpartition("/")[2]) in map(loosely, names)
    ]


def read_labels(path: Path, recording: str = "", *, renamed: bool = True) -> list[Label]:
    """The spans of one recording. Its file name chooses among those of an RTTM that labels several.

    Unless it may have been `renamed`, an RTTM that labels just one must name it too.
    """
    found, stem = read_recordings(path), Path(recording).stem
    files = list(dict.fromkeys(file for file, _ in found))
    own = _own_ids(files, Path(recording))
    if len(files) > 1:
        require(own, f"{path} labels {len(files)} recordings, such as {files[0]}, and none is {stem}")
        require(own[0] in (stem, Path(recording).name) or len(own) == 1, f"{path}: {stem} may be {' or '.join(own)}")
        files = own[:1]
    elif files and files[0] not in ("", "<NA>"):
        require(own or renamed, f"{path} labels {files[0]}, and not {stem}; if the file was renamed, add --force")
    spans = sorted(span for (file, _), spans in found.items() if file in files for span in spans)
    require(spans, f"{path} holds no label that has a length")
    return spans


def folded(name: str) -> str:
    """The same for every way of typing one name: its letter case, its spaces, and how its accents are made."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def spelling(name: str, known: Collection[str], place: object) -> str:
    """The known name that a typed one means. Letter case tells people apart only where two are known by it."""
    near = [name] if name in known else sorted({other for other in known if folded(other) == folded(name)})
    if len(near) > 1:
        raise ArasidError(f"{place}: {name} may be {' or '.join(near)}; spell it as enrolled")
    return near[0] if near else name


class Spellings:
    """One spelling for each person: the known one, else the first that is met."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known: dict[str, set[str]] = {}
        self.add(known)

    def __contains__(self, name: str) -> bool:
        return name in self._known.get(folded(name), ())

    def add(self, names: Iterable[str]) -> None:
        for name in names:
            self._known.setdefault(folded(name), set()).add(name)

    def suggest(self, names: Iterable[str]) -> None:
        """Adds those who are not yet known by any spelling."""
        self.add([name for name in names if folded(name) not in self._known])

    def of(self, name: str, place: object) -> str:
        """A decision or a guest's label comes back in lower case, and is not learnt. A member may be `Unknown`."""
        near = self._known.get(key := folded(name), set())
        if key in DECISIONS:
            return spelling(name, {key, *near}, place)
        if near:
            return spelling(name, near, place)
        if GUEST_LABEL.fullmatch(name):
            return key
        self._known[key] = {name}
        return name


def respelt(spans: Iterable[Label], known: set[str], place: object) -> list[Label]:
    """The spans with their `Spellings`, which are added to `known`."""
    spellings = Spellings(known)
    result = [span._replace(name=spellings.of(span.name, place)) for span in spans]
    known.update(span.name for span in result)
    return result


def alone(spans: Collection[Label], name: str) -> list[Interval]:
    """The intervals in which this person speaks and nobody else does."""
    own = merged((span.start, span.end) for span in spans if span.name == name)
    others = merged((span.start, span.end) for span in spans if span.name != name)
    return [part for interval in own for part in outside(interval, others)]


def labels_of(answers: Iterable[Answer]) -> list[Label]:
    """The answers in which somebody speaks."""
    return [Label(answer.start, answer.end, answer.label) for answer in answers if answer.decision != "no_speech"]


def audacity_line(span: Label) -> str:
    """One label, as Audacity exports it."""
    return f"{span.start:.6f}\t{span.end:.6f}\t{span.name}"
