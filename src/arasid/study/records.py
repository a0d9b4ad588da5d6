"""Answers read back: `identify`'s JSON or CSV, `listen`'s event logs, and label files."""

import codecs
import csv
import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated, cast, get_args

import msgspec

from arasid.conversation.answers import GUEST_LABEL
from arasid.errors import ArasidError, require
from arasid.files import open_text, read_text
from arasid.scoring.outcomes import Decision
from arasid.study.labels import LATEST_S, read_recordings, respelt, spelling, tidy_name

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


def _checked(record: Record, path: Path, number: int, names: set[str]) -> Record:
    """A name that is not among the scores was typed, and gets its known spelling."""
    require(record.start <= record.end, f"{path}:{number}: it ends before it starts")
    require(record.end - record.start <= LATEST_S, f"{path}:{number}: it lasts over a year")
    require(record.decision != "speaker" or record.speaker, f"{path}:{number}: its speaker has no name")
    require(not record.time or record.time.year in YEARS, f"{path}:{number}: its time, {record.time}, cannot be right")
    if record.speaker:
        mend = "make the decision `speaker`, or clear the name"
        require(record.decision == "speaker", f"{path}:{number}: it is {record.speaker} and {record.decision}; {mend}")
        if record.speaker not in record.scores:
            record.speaker = spelling(tidy_name(record.speaker), {*names, *record.scores}, f"{path}:{number}")
            names.add(record.speaker)
    return record


def _json_lines(path: Path, names: set[str], warnings: list[str]) -> Iterator[Record]:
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


def _json_list(path: Path, names: set[str]) -> Iterator[Record]:
    try:
        records = msgspec.json.decode(read_text(path), type=list[Record])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ArasidError(f"{path} is not a list of answers: {error}") from None
    return (_checked(record, path, number, names) for number, record in enumerate(records, 1))


def _csv_rows(path: Path, names: set[str], delimiter: str) -> Iterator[Record]:
    with open_text(path) as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        rows = (row for row in reader if "".join(row).strip())
        try:
            header = [key.strip() for key in next(rows)]
            scores = {tidy_name(key[len(SCORE) :]): None for key in header if key.lower().startswith(SCORE)}
            for row in rows:
                require(len(row) == len(header), f"{path}:{reader.line_num}: cells do not match the header's")
                texts = (re.sub(r"^'(?=[-=+@])", "", cell.strip()) for cell in row)  # our guard against formulas
                cells = {key.lower(): text for key, text in zip(header, texts, strict=True) if text}
                times: dict[str, str] = {key: cells[key].replace(",", ".") for key in ("start", "end") if key in cells}
                fields: dict[str, object] = {**cells, **times, "decision": cells.get("decision", "").lower()}
                record = msgspec.convert(fields | {"scores": scores}, Record, strict=False)
                yield _checked(record, path, reader.line_num, names)
        except (msgspec.ValidationError, csv.Error) as error:
            raise ArasidError(f"{path}:{reader.line_num} is not an answer: {error}") from None


def _labels(path: Path, names: set[str]) -> Iterator[Record]:
    decisions: dict[str, Decision] = {decision: decision for decision in get_args(Decision) if decision != "speaker"}
    for (file, channel), spans in read_recordings(path).items():
        number = max(int(channel) - 1, 0) if re.fullmatch("[0-9]{1,9}", channel) else 0
        for start, end, name in respelt(spans, names, path):
            guest = GUEST_LABEL.fullmatch(name)
            decision = "unknown" if guest else decisions.get(name.lower(), "speaker")
            speaker = name if decision == "speaker" else None
            yield Record(start, end, decision, speaker, int(guest[1]) if guest else None, file, number)


def read_records(path: Path, names: set[str], warnings: list[str]) -> Iterator[Record]:
    """Logs are streamed. Typed names are spelt as in `names`, which new ones join; torn lines add to `warnings`."""
    require(path.is_file() or not path.exists(), f"{path} is not a file")
    with path.open("rb") as raw, log_bytes(raw, path) as file:
        head = file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    # A log whose first line was cut short by rotation is still a log.
    if re.search(rb'^\s*\{"', head, re.MULTILINE) and not head.startswith(b"["):
        return _json_lines(path, names, warnings)
    if head.startswith((b"[", b"{")):
        return _json_list(path, names)
    if re.match(rb"(?=.*\bstart\b).*\bdecision\b", head, re.IGNORECASE) and (delimiter := re.search(rb"[,;\t]", head)):
        return _csv_rows(path, names, delimiter[0].decode())
    return _labels(path, names) if head else iter(())
