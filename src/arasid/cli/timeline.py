"""`identify --plot`: who spoke when, a panel for each file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from arasid.naming.answers import Answer
from arasid.util.files import atomic_file

NOT_NAMED = {"undecided": "0.7", "unknown": "0.45", "overlap": "0.1"}
MOST_GUESTS = 12


def _rows(answers: Sequence[Answer], names: Sequence[str]) -> dict[str, str]:
    """Each row's label and colour. The guests who say least share the row `unknown`."""
    seconds = Counter[str]()
    for answer in answers:
        if answer.decision == "unknown" and answer.voice:
            seconds[answer.label] += answer.end - answer.start  # type: ignore[assignment]
    main = dict(seconds.most_common(MOST_GUESTS))
    guests = {label: NOT_NAMED["unknown"] for label in seconds if label in main}
    return {name: f"C{number}" for number, name in enumerate(names)} | guests | NOT_NAMED


def plot_timeline(answers: Sequence[Answer], names: Sequence[str], path: Path, *, per_channel: bool) -> None:
    scenes: dict[str, list[Answer]] = {}
    for answer in answers:
        scenes.setdefault(answer.file + f", channel {answer.channel}" * per_channel, []).append(answer)
    rows = [_rows(own, names) for own in scenes.values()]
    heights = [1 + 0.3 * len(colours) for colours in rows]
    figure = Figure(figsize=(11, sum(heights)), layout="constrained")
    panels = figure.subplots(len(scenes), squeeze=False, height_ratios=heights)[:, 0]
    for panel, colours, (title, own) in zip(panels, rows, scenes.items(), strict=True):
        placed = [(a.label if a.label in colours else a.decision, a) for a in own]
        length = max(answer.end for answer in own)
        unit, per = ("minutes", 60) if length > 600 else ("seconds", 1)
        for row, (label, colour) in enumerate(colours.items()):
            spans = [(a.start / per, (a.end - a.start) / per) for its, a in placed if its == label]
            panel.broken_barh(spans, (row - 0.35, 0.7), color=colour)
        panel.set_yticks(range(len(colours)), list(colours), parse_math=False)
        panel.set_title(title.encode(errors="replace").decode(), parse_math=False)
        panel.set(xlabel=unit, xlim=(0, length / per), ylim=(len(colours) - 0.5, -0.5))
    with atomic_file(path) as partial:
        figure.savefig(partial, dpi=110)
