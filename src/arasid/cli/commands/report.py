"""`arasid report` adds up who talked how much."""

from argparse import Namespace

from arasid.cli import output, talk_tables
from arasid.cli.output import say
from arasid.errors import require
from arasid.formats.answers import csv_row
from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    output.check_plot(arguments.plot)
    options = {"by": arguments.by, "per_channel": arguments.per_channel, "timezone": arguments.timezone}
    report = Home(arguments.home).report(*arguments.files, **options)
    for warning in report.warnings:
        say(f"arasid: warning: {warning}")
    require(report.periods, "there is nothing to report")
    if arguments.csv:
        for row in talk_tables.csv_rows(report):
            print(csv_row(row))
    else:
        print("\n\n".join(talk_tables.tables(report)))
    if arguments.plot:
        talk_tables.plot_talk(report, arguments.plot)
