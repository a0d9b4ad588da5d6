"""A report as a table for people, as CSV and as a plot."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from pathlib import Path

import numpy as np

from arasid.cli.output import clock
from arasid.study.report import Report
from arasid.study.talk import GUESTS, UNNAMED, Period, Talk, in_order
from arasid.util.files import atomic_file

OTHERS = ""  # which is nobody's name
KINDS = {GUESTS: "guests", UNNAMED: "unnamed", OTHERS: "others"}
MOST_TICKS = 24
MOST_COLUMNS, MAIN_COLUMNS = 202, 20  # a full home, its guests and the unnamed


def _shown(who: str) -> str:
    return f"({KINDS[who]})" if who in KINDS else who


def _columns(people: set[str], period: Period) -> list[str]:
    """One for each, unless labels hold more names than a home can: a column for each would square the table."""
    if len(people) <= MOST_COLUMNS:
        return in_order(people)
    main = nlargest(MAIN_COLUMNS, sorted(people), key=lambda who: period.talk.get(who, Talk()).seconds)
    return [*in_order([*main, *people & {GUESTS, UNNAMED}]), OTHERS]


def _everyone(report: Report) -> list[str]:
    periods = report.periods
    return _columns({who for p in periods for row, talk in p.talk.items() for who in (row, *talk.after)}, report.total)


def _after(talk: Talk, columns: Sequence[str]) -> list[int]:
    counts = [talk.after[who] for who in columns]
    return [*counts[:-1], talk.after.total() - sum(counts)] if OTHERS in columns[-1:] else counts


def tables(report: Report) -> Iterator[str]:
    """One for each period, and one of their total."""
    for period in [*report.periods, report.total] if len(report.periods) > 1 else report.periods:
        before = _columns({who for talk in period.talk.values() for who in talk.after}, period)
        rows = [["", "talk time", "share", "turns", "mean turn", *(f"after {_shown(who)}" for who in before)]]
        for who, talk in period.talk.items():
            mean = "-" if talk.mean_turn is None else f"{talk.mean_turn:.1f} s"
            figures = [clock(talk.seconds), f"{period.share(who):.0%}", str(talk.turns), mean]
            rows.append([_shown(who), *figures, *map(str, _after(talk, before))])
        if period.not_listening is not None:
            rows = [*(rows if period.talk else []), ["(not listening)", clock(period.not_listening)]]
        widths = [max(len(row[column]) for row in rows if column < len(row)) for column in range(len(rows[0]))]
        lines = ("  ".join(["", row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)
        yield "\n".join([period.label, *lines])


def csv_rows(report: Report) -> Iterator[Sequence[object]]:
    """A header, then a row for each period and talker."""
    before = _everyone(report)
    yield ["period", "kind", "speaker", "seconds", "share", "turns", "mean_turn"] + [
        f"after {_shown(who)}" for who in before
    ]
    for period in report.periods:
        for who, talk in period.talk.items():
            mean = None if talk.mean_turn is None else round(talk.mean_turn, 2)
            place = [period.label, KINDS.get(who, "member"), None if who in KINDS else who]
            figures = [round(talk.seconds, 2), round(period.share(who), 4), talk.turns, mean]
            yield [*place, *figures, *_after(talk, before)]
        if period.not_listening is not None:
            yield [period.label, "not_listening", None, round(period.not_listening, 2), *[None] * (3 + len(before))]


def plot_talk(report: Report, path: Path) -> None:
    """Talk time stacked by period, above the time in which nothing was listening."""
    from matplotlib.figure import Figure

    periods = report.periods
    live = any(period.not_listening is not None for period in periods)
    figure = Figure(figsize=(11, 5 + live), layout="constrained")
    panels = figure.subplots(1 + live, sharex=True, squeeze=False, height_ratios=[4, 1][: 1 + live])[:, 0]
    # Each bar is two steps of one outline, since a year of hours is too many rectangles.
    edges, floor, bars = (np.arange(len(periods))[:, None] + [-0.42, 0.42]).ravel(), np.zeros(len(periods)), []

    def steps(heights: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.stack([heights, np.zeros(len(periods))], axis=1).ravel()

    for number, who in enumerate(people := _everyone(report)):
        top = floor + [period.talk.get(who, Talk()).seconds / 60 for period in periods]
        if who == OTHERS:
            top = np.array([sum(talk.seconds for talk in period.talk.values()) / 60 for period in periods])
        colour = {GUESTS: "0.45", UNNAMED: "0.75", OTHERS: "0.6"}.get(who, f"C{number}")
        bars.append(panels[0].fill_between(edges, steps(floor), steps(top), step="post", color=colour, linewidth=0))
        floor = top
    for text in figure.legend(bars, list(map(_shown, people)), loc="outside right upper", reverse=True).get_texts():
        text.set_parse_math(False)
    panels[0].set(ylabel="minutes of talk", ylim=(0, None))
    if live:
        deaf = [(period.not_listening or 0) / 60 for period in periods]
        panels[1].fill_between(edges, steps(deaf), step="post", color="0.1", linewidth=0)
        panels[1].set(ylabel="minutes not\nlistening", ylim=(0, None))
    ticks = range(0, len(periods), -(-len(periods) // MOST_TICKS))
    labels = [periods[tick].label.encode(errors="replace").decode()[-40:] for tick in ticks]
    panels[-1].set_xticks(ticks, labels, rotation=45, ha="right", parse_math=False)
    with atomic_file(path) as partial:
        figure.savefig(partial, dpi=110)
