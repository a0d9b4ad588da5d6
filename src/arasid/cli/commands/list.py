"""`arasid list` shows the members."""

import json
from argparse import Namespace

from arasid.cli.output import say
from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    home = Home(arguments.home)
    members = home.list()
    for name, seconds in members.items():
        row = f"{name:{max(map(len, members))}}  {int(seconds)} s of speech"
        print(json.dumps({"name": name, "speech_seconds": round(seconds, 2)}) if arguments.json else row)
    if not members:
        say(f"nobody is enrolled in {home.path}")
