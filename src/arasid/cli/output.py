"""Prints answers: as a table for people, or in the format that was asked for."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from arasid.errors import require
from arasid.formats.answers import csv_header, csv_line, json_line
from arasid.formats.labels import audacity_line, labels_of
from arasid.formats.rttm import check_file_ids, people_in, rttm_line
from arasid.naming.answers import Answer

Printer = Callable[[Answer], None]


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
    print(json_line(answer), flush=True)


def rttm_printer(files: Sequence[str], *, per_channel: bool) -> Printer:
    check_file_ids(files)

    def write(answer: Answer) -> None:
        for span in people_in(answer):
            print(rttm_line(answer.file, answer.channel if per_channel else 0, span))

    return write


def print_label(answer: Answer) -> None:
    for span in labels_of([answer]):
        print(audacity_line(span))


def check_plot(path: Path | None) -> None:
    require(not path or path.suffix.lower() in (".png", ".svg", ".pdf"), "--plot takes a .png, .svg or .pdf file")


def csv_printer(names: Sequence[str]) -> Printer:
    print(csv_header(names))
    return lambda answer: print(csv_line(answer, names))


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
