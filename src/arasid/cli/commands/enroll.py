"""`arasid enroll` adds a person, or more recordings of one."""

from argparse import Namespace
from pathlib import Path

from arasid.audio.files import SUFFIXES
from arasid.cli.output import say
from arasid.errors import require
from arasid.home.enrolment.adding import check_name, check_spelling, clean_name
from arasid.home.home import Home
from arasid.home.sources import Source


def run(arguments: Namespace) -> None:
    forgotten = Path(arguments.name).suffix.lower() in SUFFIXES and Path(arguments.name).is_file()
    require(not forgotten, f"{arguments.name} is a recording; the person's name comes first")
    require(bool(arguments.files) != arguments.record, "give recordings of the person, or --record")
    in_part = arguments.labels or arguments.voice is not None
    require(not (arguments.record and in_part), "--voice and --labels choose from a recording that exists")
    home, sources = Home(arguments.home), list[Source](arguments.files)
    if arguments.record:
        from arasid.cli.recording import record

        check_name(name := clean_name(arguments.name))
        if not arguments.force:
            check_spelling(name, home.list())
        sources = [record(arguments.device, arguments.seconds)]
    options = {
        key: getattr(arguments, key) for key in ("preset", "model", "replace", "voice", "speakers", "labels", "force")
    }
    enrolled = home.enroll(arguments.name, *sources, **options)
    for warning in enrolled.warnings:
        say(f"arasid: warning: {warning}")
    say(f"{enrolled.name} is enrolled, with {int(enrolled.speech_seconds)} s of speech")
