"""`arasid verify` says whether a recording is one member's."""

from argparse import Namespace

from arasid.cli import output
from arasid.home.home import Home


def run(arguments: Namespace) -> int:
    answer = Home(arguments.home).verify(arguments.name, arguments.file, guest_rate=arguments.guest_rate)
    verdict, status = {True: ("match", 0), False: ("no match", 1), None: ("nothing to judge", 3)}[answer.extra["match"]]
    if arguments.json:
        output.print_json(answer)
    else:
        print(f"{verdict} ({answer.decision if status == 3 else output.best_scores(answer)})")
    return status
