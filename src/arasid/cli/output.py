"""Answers as a table for people, and as JSON lines, CSV and RTTM for programs."""

import csv
import io
import json
import re
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from arasid.conversation.answers import Answer
from arasid.errors import require
from arasid.study.labels import audacity_line, spans_of

Printer = Callable[[Answer], None]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def say(text: str) -> None:
    print(text, file=sys.stderr)


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes // 60}:{minutes % 60:02d}:{tenths / 10:04.1f}"


def best_scores(answer: Answer) -> str:
    return ", ".join(
        f"{name} {score:.2f}" for name, score in sorted(answer.scores.items(), key=lambda item: -item[1])[:4]
    )


def print_json(answer: Answer) -> None:
    print(json.dumps(answer.as_dict()), flush=True)


def rttm_printer(files: Sequence[str], *, per_channel: bool) -> Printer:
    """Scorers take each pair of file id and channel for a recording of its own, so one scene is always channel 1."""

    def field(text: str) -> str:
        return re.sub(r"[\s%]", lambda match: quote(match[0]), text)

    owners: dict[str, str] = {}
    for file in files:
        first = owners.setdefault(Path(file).stem, file)
        require(first == file, f"{first} and {file} would share an RTTM file id; rename one, or use --json")

    def write(answer: Answer) -> None:
        if answer.decision != "no_speech":
            place = f"{field(Path(answer.file).stem)} {answer.channel + 1 if per_channel else 1}"
            times = f"{answer.start:.3f} {answer.end - answer.start:.3f}"
            print(f"SPEAKER {place} {times} <NA> <NA> {field(answer.label)} <NA> <NA>")

    return write


def print_label(answer: Answer) -> None:
    for span in spans_of([answer]):
        print(audacity_line(span))


def check_plot(path: Path | None) -> None:
    require(not path or path.suffix.lower() in (".png", ".svg", ".pdf"), "--plot takes a .png, .svg or .pdf file")


def print_csv(cells: Iterable[object]) -> None:
    """One row, in which text stays text: a leading apostrophe stops a spreadsheet from running it as a formula."""
    row = io.StringIO()
    # The writer quotes only the line ends that it uses itself, so it keeps its CRLF, which is then dropped.
    csv.writer(row).writerow(f"'{c}" if isinstance(c, str) and c.startswith(FORMULA_STARTS) else c for c in cells)
    print(row.getvalue().removesuffix("\r\n"))


def csv_printer(names: Sequence[str]) -> Printer:
    first, last = ("file", "channel", "start", "end", "decision", "speaker", "model"), ("threshold", "voice")
    print_csv([*first, *(f"score {name}" for name in names), *last])

    def write(answer: Answer) -> None:
        cells = vars(answer)
        print_csv([*map(cells.get, first), *map(answer.scores.get, names), *map(cells.get, last)])

    return write


def table_printer(names: Sequence[str], *, per_channel: bool) -> Printer:
    width, files = max(map(len, [*names, "undecided"])), list[str]()

    def write(answer: Answer) -> None:
        when = answer.extra.get("time") or f"{clock(answer.start)} - {clock(answer.end)}"
        if "time" not in answer.extra and files[-1:] != [answer.file]:
            files[:] = [answer.file]
            print(answer.file)
        channel = f"  channel {answer.channel}" if per_channel else ""
        print(f"  {when}{channel}  {answer.label:{width}}  {best_scores(answer)}".rstrip(), flush=True)

    return write


def talk_time_table(seconds: Counter[str]) -> str:
    width, total = max(map(len, seconds), default=0), max(seconds.total(), 1e-9)
    rows = (
        f"  {label:{width}}  {clock(spoken)}  {100 * spoken / total:3.0f}%" for label, spoken in seconds.most_common()
    )
    return "\n".join(["talk time", *rows])


def printer(arguments: Namespace, names: Sequence[str]) -> Printer:
    if arguments.json:
        return print_json
    if arguments.csv:
        return csv_printer(names)
    if arguments.labels:
        return print_label
    if arguments.rttm:
        return rttm_printer(arguments.files, per_channel=arguments.per_channel)
    return table_printer(names, per_channel=arguments.per_channel)
