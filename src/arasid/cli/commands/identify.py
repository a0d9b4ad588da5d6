"""`arasid identify` says who spoke when."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from arasid.cli import output
from arasid.cli.output import say
from arasid.errors import ArasidError, describe, require
from arasid.formats.labels import labels_of
from arasid.home.home import Home
from arasid.naming.answers import Answer
from arasid.study.transcripts import read_transcript, with_names
from arasid.util.threads import promised_in_order

MOST_PLOTTED = 50
PROGRESS_ABOVE_S = 120
SHORT_BYTES = 1 << 20


def _with_progress(home: Home, file: str, arguments: Namespace) -> Iterator[Answer]:
    with ExitStack() as stack:
        bars: list[Any] = []

        def progress(done: float, total: float) -> None:
            if total > PROGRESS_ABOVE_S:
                from tqdm import tqdm

                if not bars:
                    pace = 0.2 if sys.stderr.isatty() else 10
                    bars.append(
                        stack.enter_context(
                            tqdm(desc=file, total=round(total), unit="s", leave=False, mininterval=pace)
                        )
                    )
                bars[0].update(round(min(done, total)) - bars[0].n)

        options = {key: getattr(arguments, key) for key in ("whole", "per_channel", "guest_rate", "speakers")}
        for answer in home.answers(file, progress=progress, **options):
            if bars and sys.stdout.isatty():
                bars[0].clear()
            yield answer


def _ahead(home: Home, arguments: Namespace, file: str) -> Iterable[Answer]:
    """One of several short files is done now, beside the others. A long one waits, and then has every core."""
    answers = _with_progress(home, file, arguments)
    return list(answers) if len(arguments.files) > 1 and Path(file).stat().st_size < SHORT_BYTES else answers


def _talker(answer: Answer, arguments: Namespace) -> str:
    """Each file, and each separate channel, numbers its own guests."""
    places = [answer.file] * (len(arguments.files) > 1) + [f"channel {answer.channel}"] * arguments.per_channel
    numbered = answer.decision == "unknown" and answer.voice is not None
    return f"{answer.label} in {', '.join(places)}" if numbered and places else answer.label


def run(arguments: Namespace) -> int:
    home = Home(arguments.home)
    names = home.household().names
    home.household().thresholds(arguments.guest_rate)
    output.check_plot(arguments.plot)
    if arguments.plot:
        require(len(arguments.files) <= MOST_PLOTTED, f"--plot draws at most {MOST_PLOTTED} files")
    of_one_file, heard = arguments.labels or arguments.transcript, list[Answer]()
    require(not of_one_file or len(arguments.files) == 1, "--labels and --transcript take one recording at a time")
    transcript = arguments.transcript and read_transcript(arguments.transcript)
    for_people = not (arguments.json or arguments.rttm or arguments.csv or of_one_file)
    show = heard.append if transcript else output.printer(arguments, names)
    talk, plotted, failures = Counter[str](), [], 0
    for answers in promised_in_order(partial(_ahead, home, arguments), arguments.files):
        try:
            for answer in answers():
                show(answer)
                plotted += [answer] * bool(arguments.plot)
                if answer.decision != "no_speech":
                    talk[_talker(answer, arguments)] += answer.end - answer.start  # type: ignore[assignment]
        except BrokenPipeError:
            raise
        except (ArasidError, OSError) as error:
            say(f"arasid: error: {describe(error)}")
            failures += 1
    if transcript and not failures:
        named = with_names(transcript, labels_of(heard), names)
        print(named.text, end="")
        for warning in named.warnings:
            say(f"arasid: warning: {warning}")
    if talk and not arguments.whole:
        print(output.talk_time_table(talk), file=sys.stdout if for_people else sys.stderr)
    if plotted:
        from arasid.cli.timeline import plot_timeline

        plot_timeline(plotted, names, arguments.plot, per_channel=arguments.per_channel)
    return 2 if failures else 0
