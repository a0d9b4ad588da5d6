"""`arasid remove` erases a person, or one of their takes."""

from argparse import Namespace

from arasid.cli.output import say
from arasid.home.enrolment import clean_name
from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    home, name = Home(arguments.home), clean_name(arguments.name)
    home.remove(name, take=arguments.take)
    if arguments.take is None:
        say(f"{name}'s recordings and models are erased")
    else:
        left = home.list().get(name)
        state = "is not enrolled now" if left is None else f"has {int(left)} s of speech left"
        say(f"the take is erased; {name} {state}")
