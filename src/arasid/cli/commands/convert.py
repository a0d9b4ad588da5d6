"""`arasid convert` rebuilds a home under another model."""

from argparse import Namespace

from arasid.cli.output import say
from arasid.home.home import Home
from arasid.home.presets import SELF_SCALED


def run(arguments: Namespace) -> None:
    home = Home(arguments.home)
    say(f"{home.path} now uses the model {home.convert(arguments.preset, arguments.model)}")
    if home.list() and home.household().model.self_scaled:
        say(f"arasid: warning: {SELF_SCALED}")
