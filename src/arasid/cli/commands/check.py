"""`arasid check` verifies a home's recordings, and with --repair rebuilds its list from them."""

from argparse import Namespace

from arasid.errors import require
from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    home = Home(arguments.home)
    report = home.check(repair=arguments.repair)
    for kind, lines in (("repaired", report.repairs), ("note", report.notes), ("problem", report.problems)):
        for line in lines:
            print(f"{kind}: {line}")
    count = len(report.problems)
    require(not count, f"{home.path} has {count} problem{'' if count == 1 else 's'}")
    print(f"{home.path} is in order, with {report.whole} whole recording{'' if report.whole == 1 else 's'}")
