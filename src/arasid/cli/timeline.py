"""`identify --plot`: who spoke when, a panel for each file."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from arasid.conversation.answers import Answer
from arasid.files import atomic_file

NOT_NAMED = {"undecided": "0.7", "unknown": "0.45", "overlap": "0.1"}


def plot_timeline(answers: Sequence[Answer], names: Sequence[str], path: Path, *, per_channel: bool) -> None:
    scenes: dict[str, list[Answer]] = {}
    for answer in answers:
        scenes.setdefault(answer.file + f", channel {answer.channel}" * per_channel, []).append(answer)
    colours = {name: f"C{number}" for number, name in enumerate(names)} | NOT_NAMED
    figure = Figure(figsize=(11, len(scenes) * (1 + 0.3 * len(colours))), layout="constrained")
    for panel, (title, own) in zip(figure.subplots(len(scenes), squeeze=False)[:, 0], scenes.items(), strict=True):
        length = max(answer.end for answer in own)
        unit, per = ("minutes", 60) if length > 600 else ("seconds", 1)
        for row, (label, colour) in enumerate(colours.items()):
            spans = [(a.start / per, (a.end - a.start) / per) for a in own if a.label == label]
            panel.broken_barh(spans, (row - 0.35, 0.7), color=colour)
        panel.set_yticks(range(len(colours)), list(colours), parse_math=False)
        panel.set_title(title.encode(errors="replace").decode(), parse_math=False)
        panel.set(xlabel=unit, xlim=(0, length / per), ylim=(len(colours) - 0.5, -0.5))
    with atomic_file(path) as partial:
        figure.savefig(partial, dpi=110)
