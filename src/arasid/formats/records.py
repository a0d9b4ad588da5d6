"""Answers read back: `identify`'s JSON or CSV, `listen`'s event logs, and label files."""

import codecs
import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import IO, Annotated, cast

import msgspec

from arasid.errors import ArasidError, require
from arasid.formats.labels import DECISIONS, LATEST_S, Spellings, folded, read_recordings, tidy_name
from arasid.naming.answers import GUEST_LABEL
from arasid.scoring.outcomes import Decision
from arasid.util.files import open_text, read_text

Seconds = Annotated[float, msgspec.Meta(ge=0, le=100 * LATEST_S)]
SHOWN_TORN, SCORE = 3, "score "
YEARS = range(1969, 2200)


class Record(msgspec.Struct, gc=False):
    """What a report needs of an answer."""

    start: Seconds
    end: Seconds
    decision: Decision
    speaker: str | None = None
    voice: int | None = None
    file: str = ""
    channel: int = 0
    scores: dict[str, float | None] = {}
    time: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


@contextmanager
def log_bytes(file: IO[bytes], path: Path, mode: str = "rb") -> Iterator[IO[bytes]]:
    """Reads or writes a log, through gzip if it was rotated into a .gz."""
    if path.suffix != ".gz":
        yield file
        return
    try:
        with gzip.GzipFile("", mode, fileobj=file) as unpacked:
            yield cast(IO[bytes], unpacked)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ArasidError(f"{path} is damaged: {error}") from None


def _meaning(typed: str, names: Spellings, place: object) -> tuple[Decision, str | None, int | None]:
    """A label's decision, speaker and voice."""
    name = names.of(typed, place)
    if name not in names and (guest := GUEST_LABEL.fullmatch(name)):
        return "unknown", None, int(guest[1])
    return (name, None, None) if name in DECISIONS and name != "speaker" else ("speaker", name, None)


def _checked(record: Record, path: Path, number: int, names: Spellings) -> Record:
    """A name that is not among the scores was typed, and gets its known spelling."""
    require(record.start <= record.end, f"{path}:{number}: it ends before it starts")
    require(record.end - record.start <= LATEST_S, f"{path}:{number}: it lasts over a year")
    require(record.decision != "speaker" or record.speaker, f"{path}:{number}: its speaker has no name")
    require(not record.time or record.time.year in YEARS, f"{path}:{number}: its time, {record.time}, cannot be right")
    if record.speaker:
        mend = "make the decision `speaker`, or clear the name"
        require(record.decision == "speaker", f"{path}:{number}: it is {record.speaker} and {record.decision}; {mend}")
        if record.speaker not in record.scores:
            typed, place = tidy_name(record.speaker), f"{path}:{number}"
            scored = any(folded(name) == folded(typed) for name in record.scores)
            record.decision, record.speaker, voice = _meaning(
                typed, Spellings(record.scores) if scored else names, place
            )
            record.voice = voice or record.voice
    return record


def _json_lines(path: Path, names: Spellings, warnings: list[str]) -> Iterator[Record]:
    decode, torn, whole = msgspec.json.Decoder(Record).decode, [], False
    with path.open("rb") as raw, log_bytes(raw, path) as file:
        for number, line in enumerate(file, 1):
            try:
                record = decode(line.removeprefix(codecs.BOM_UTF8))
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                if isinstance(error, msgspec.ValidationError) and line.rstrip().endswith(b"}"):
                    raise ArasidError(f"{path}:{number} is not an answer: {error}") from None
                torn += [number] * bool(line.strip())
                continue
            if not whole:
                names.suggest(record.scores)
            whole = True
            # Called only for a doubtful line, since a year has millions.
            named = record.speaker in record.scores if record.decision == "speaker" else not record.speaker
            timed = 0 <= record.end - record.start <= LATEST_S and (not record.time or record.time.year in YEARS)
            yield record if named and timed else _checked(record, path, number, names)
    if torn:
        require(whole, f"{path}:{torn[0]} is not a whole answer; expected one JSON object a line")
        lines = ", ".join(map(str, torn[:SHOWN_TORN])) + f" and {len(torn) - SHOWN_TORN} more" * (
            len(torn) > SHOWN_TORN
        )
        warnings.append(f"{path}: left out line {lines}: torn or damaged")


def _json_list(path: Path, names: Spellings) -> Iterator[Record]:
    try:
        records = msgspec.json.decode(read_text(path), type=list[Record])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ArasidError(f"{path} is not a list of answers: {error}") from None
    return (_checked(record, path, number, names) for number, record in enumerate(records, 1))


def _scored(header: Sequence[str], speakers: Counter[str], names: Spellings, path: Path) -> list[str]:
    """The members who have a column. A header may have been put in one letter case, and then spells no name."""
    columns = {key: tidy_name(key[len(SCORE) :]) for key in header if key.lower().startswith(SCORE)}
    alike = Counter(map(folded, columns.values()))
    usual = {folded(name): name for name, _ in reversed(speakers.most_common())}
    members = []
    for key, name in columns.items():
        if (key.startswith(SCORE) and not key.islower()) or alike[folded(name)] > 1:
            names.suggest([name])
            members.append(name)
        else:
            names.suggest([name := usual.get(folded(name), name)])
            members.append(names.of(name, path))
    return members


def _csv_rows(path: Path, names: Spellings, title_rows: int, delimiter: str) -> Iterator[Record]:
    records: list[tuple[Record, int]] = []
    with open_text(path) as file:
        reader = csv.reader(
            chain(("" for _ in islice(file, title_rows)), file), delimiter=delimiter, skipinitialspace=True
        )
        rows = (row for row in reader if "".join(row).strip())
        try:
            header = [key.strip() for key in next(rows)]
            for row in rows:
                require(len(row) == len(header), f"{path}:{reader.line_num}: cells do not match the header's")
                require("\0" not in "".join(row), f"{path}:{reader.line_num} holds a NUL; save it as UTF-8 text")
                texts = (re.sub(r"^'(?=[-=+@])", "", cell.strip()) for cell in row)  # our guard against formulas
                cells = {key.lower(): text for key, text in zip(header, texts, strict=True) if text}
                times: dict[str, str] = {key: cells[key].replace(",", ".") for key in ("start", "end") if key in cells}
                fields = {**cells, **times, "decision": cells.get("decision", "").lower(), "scores": {}}
                records.append((msgspec.convert(fields, Record, strict=False), reader.line_num))
        except (msgspec.ValidationError, csv.Error) as error:
            raise ArasidError(f"{path}:{reader.line_num} is not an answer: {error}") from None
    speakers = Counter(tidy_name(record.speaker) for record, _ in records if record.speaker)
    scores: dict[str, float | None] = dict.fromkeys(_scored(header, speakers, names, path))
    for record, number in records:
        record.scores = scores
        yield _checked(record, path, number, names)


def _labels(path: Path, names: Spellings) -> Iterator[Record]:
    for (file, channel), spans in read_recordings(path).items():
        number = max(int(channel) - 1, 0) if re.fullmatch("[0-9]{1,9}", channel) else 0
        for start, end, name in spans:
            yield Record(start, end, *_meaning(name, names, path), file, number)


def read_records(path: Path, names: Spellings, warnings: list[str]) -> Iterator[Record]:
    """Logs are streamed. Typed names are spelt as in `names`, which new ones join; torn lines add to `warnings`."""
    require(path.is_file() or not path.exists(), f"{path} is not a file")
    with path.open("rb") as raw, log_bytes(raw, path) as file:
        lines = file.read(4096).removeprefix(codecs.BOM_UTF8)
    head = lines.lstrip()
    # A log whose first line was cut short by rotation is still a log.
    if re.search(rb'^\s*\{"', head, re.MULTILINE) and not head.startswith(b"["):
        return _json_lines(path, names, warnings)
    if head.startswith((b"[", b"{")):
        return _json_list(path, names)
    for row, line in enumerate(lines.splitlines()):  # a title, or Excel's `sep=;`, may stand above the header
        if {b"start", b"decision"} <= {cell.strip(b' "') for cell in re.split(rb"[,;\t]", line.lower())}:
            return _csv_rows(path, names, row, re.findall(rb"[,;\t]", line)[0].decode())
    return _labels(path, names) if head else iter(())
