"""`arasid calibrate` tunes a home's threshold on labelled recordings."""

from argparse import Namespace

from arasid.cli.output import say
from arasid.errors import require
from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    require(bool(arguments.folder) != arguments.reset, "give a folder of recordings, or --reset")
    home = Home(arguments.home)
    if arguments.reset:
        home.reset_calibration()
        say("the calibration's recordings are erased, and the threshold is the model's own")
        return
    report = home.calibrate(arguments.folder, guest_rate=arguments.guest_rate)
    heading = f"{report.windows} windows of these people"
    print(f"{heading}  members not named  guests named")
    for when, rates in (("before", report.before), ("after", report.after)):
        print(f"{when:{len(heading)}}  {rates.missed:17.1%} {rates.guest_named:13.1%}")
    print(f"stored: the threshold moves by {report.shift:+.2f}")
    if not report.shift:
        say("these people need no higher threshold, and do not show that a lower one would keep other guests out")
