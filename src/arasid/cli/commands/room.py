"""`arasid room` estimates the reverberation time."""

import json
from argparse import Namespace

from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    rt60 = Home.room(arguments.file)
    print(json.dumps({"file": arguments.file, "rt60": round(rt60, 2)}) if arguments.json else f"RT60 {rt60:.2f} s")
