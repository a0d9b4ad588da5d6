"""`arasid remove` erases a person."""

from argparse import Namespace

from arasid.cli.output import say
from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    Home(arguments.home).remove(arguments.name)
    say(f"{arguments.name}'s recordings and models are erased")
