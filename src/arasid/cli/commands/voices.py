"""`arasid voices` lists the voices in a recording."""

import json
from argparse import Namespace

from arasid.cli.output import say
from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    options = {"samples": arguments.samples, "preset": arguments.preset, "model": arguments.model}
    voices = Home(arguments.home).voices(arguments.file, **options)
    width = max((len(own.speaker or "-") for own in voices), default=0)
    for own in voices:
        row = f"voice {own.voice:<{len(str(len(voices)))}} {own.seconds:7.1f} s  {own.speaker or '-':{width}}"
        fields = {"voice": own.voice, "seconds": own.seconds, "speaker": own.speaker}
        print(json.dumps(fields) if arguments.json else f"{row}  {own.sample or ''}".rstrip())
    if not voices:
        say(f"nobody speaks in {arguments.file}")
