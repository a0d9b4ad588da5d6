"""`arasid remove` erases a person, or one of their takes."""

from argparse import Namespace

from arasid.cli.output import say
from arasid.home.enrolment.adding import clean_name
from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    home, name = Home(arguments.home), clean_name(arguments.name)
    if erased := home.remove(name, take=arguments.take, logs=arguments.log or arguments.logs):
        say(f"{name}'s recordings and models are erased, and from {erased.logs} log file{'s' * (erased.logs != 1)}:")
        say(
            f"  their events: {erased.events}; their scores in other events: {erased.scores}; torn lines: {erased.torn}"
        )
    elif arguments.take is None:
        say(f"{name}'s recordings and models are erased")
    else:
        left = home.list().get(name)
        state = "is not enrolled now" if left is None else f"has {int(left)} s of speech left"
        say(f"the take is erased; {name} {state}")
