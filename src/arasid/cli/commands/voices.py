"""`arasid voices` lists the voices in a recording."""

import json
from argparse import Namespace

from arasid.cli.output import say
from arasid.errors import require
from arasid.formats.rttm import rttm_line
from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    home, options = Home(arguments.home), {key: getattr(arguments, key) for key in ("preset", "model", "speakers")}
    if arguments.rttm:
        require(not (arguments.json or arguments.samples), "--rttm goes with neither --json nor --samples")
        for label in home.diarize(arguments.file, **options):
            print(rttm_line(arguments.file, 0, label))
        return
    voices = home.voices(arguments.file, samples=arguments.samples, **options)
    width = max((len(own.speaker or "-") for own in voices), default=0)
    for own in voices:
        row = f"voice {own.voice:<{len(str(len(voices)))}} {own.seconds:7.1f} s  {own.speaker or '-':{width}}"
        fields = {"voice": own.voice, "seconds": own.seconds, "speaker": own.speaker}
        print(json.dumps(fields) if arguments.json else f"{row}  {own.sample or ''}".rstrip())
    if not voices:
        say(f"nobody speaks in {arguments.file}")
