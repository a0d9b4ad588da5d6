"""Who-spoke-when labels, as Audacity saves them and in NIST's RTTM."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from arasid.conversation.answers import Answer
from arasid.errors import ArasidError, require
from arasid.files import open_text

RTTM_TYPE = re.compile(
    "SPEAKER|SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P", re.IGNORECASE
)
SECONDS = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
LATEST_S = 366 * 86400
NO_NAME = "undecided"


class Span(NamedTuple):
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


def _audacity_span(line: str, place: str) -> Span:
    fields = line.split(None, 2)
    require(len(fields) >= 2, f"{place}: expected a start, an end and a name, parted by tabs")
    start, end = (_seconds(text, place) for text in fields[:2])
    require(start <= end, f"{place}: the label ends before it starts")
    name = "".join(fields[2:])
    require("\t" not in name, f"{place}: expected a start, an end and a name, and found more columns")
    if name.startswith('"') and name.endswith('"'):  # as a spreadsheet saves it
        name = name[1:-1].replace('""', '"')
    return Span(start, end, tidy_name(name))


def _rttm_span(fields: list[str], place: str) -> Span:
    require(len(fields) >= 8, f"{place}: expected 'SPEAKER file channel start length <NA> <NA> name'")
    start, length = (_seconds(text, place) for text in fields[3:5])
    # A name typed with a space in it spills towards the last two fields.
    name = " ".join(word for word in fields[7 : max(8, len(fields) - 2)] if word != "<NA>")
    return Span(start, start + length, tidy_name(unquote(name)))


def read_recordings(path: Path) -> dict[tuple[str, str], list[Span]]:
    """The spans of each file id and channel, in order of time. Audacity's labels have neither, and get ("", "")."""
    recordings: dict[tuple[str, str], list[Span]] = {}
    width = 0
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            require("\0" not in line, f"{path} is not UTF-8 text; save it as UTF-8")
            place, fields = f"{path}:{number}", line.split()
            if not fields or re.match(r";;|#+$|\\", fields[0]):  # comments, and Audacity's frequencies
                continue
            if not RTTM_TYPE.fullmatch(fields[0]):
                recordings.setdefault(("", ""), []).append(_audacity_span(line.strip(), place))
            elif fields[0].upper() == "SPEAKER":
                span = _rttm_span(fields, place)
                require(line.endswith("\n") or len(fields) > 8 or width <= 8, f"{place}: the line is cut short")
                recordings.setdefault((unquote(fields[1]), fields[2]), []).append(span)
                width = len(fields)
    return {key: sorted(span for span in spans if span.end > span.start) for key, spans in recordings.items()}


def read_labels(path: Path, recording: str = "") -> list[Span]:
    """The spans of one recording. Its file name chooses among those of an RTTM that labels several."""
    found = read_recordings(path)
    files = list(dict.fromkeys(file for file, _ in found))
    if len(files) > 1:
        own = [file for file in files if file in (Path(recording).stem, Path(recording).name)]
        require(own, f"{path} labels {len(files)} recordings, such as {files[0]}, and none is {Path(recording).stem}")
        files = own[:1]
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


def respelt(spans: Iterable[Span], known: set[str], place: object) -> list[Span]:
    """One spelling for each person: the known one, else the first that is met, which is added to `known`."""
    result = []
    for span in spans:
        known.add(name := spelling(span.name, known, place))
        result.append(span._replace(name=name))
    return result


def alone(spans: Collection[Span], name: str) -> list[tuple[float, float]]:
    """The stretches in which this person speaks and nobody else does."""
    edges = sorted((time, step, s.name == name) for s in spans for time, step in ((s.start, 1), (s.end, -1)))
    stretches: list[tuple[float, float]] = []
    own, others, since = 0, 0, 0.0
    for time, step, is_own in edges:
        if own and not others and time > since:
            joined = stretches and stretches[-1][1] == since
            stretches.append((stretches.pop()[0] if joined else since, time))
        own, others, since = own + step * is_own, others + step * (not is_own), time
    return stretches


def spans_of(answers: Iterable[Answer]) -> list[Span]:
    """The answers in which somebody speaks."""
    return [Span(answer.start, answer.end, answer.label) for answer in answers if answer.decision != "no_speech"]


def audacity_line(span: Span) -> str:
    """One label, as Audacity exports it."""
    return f"{span.start:.6f}\t{span.end:.6f}\t{span.name}"
