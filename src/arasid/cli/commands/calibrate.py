"""`arasid calibrate` tunes a home's threshold on labelled recordings."""

from argparse import Namespace

from arasid.home.home import Home


def run(arguments: Namespace) -> None:
    report = Home(arguments.home).calibrate(arguments.folder, guest_rate=arguments.guest_rate)
    print(f"on these {report.windows} windows  members not named  guests named")
    for when, rates in (("before", report.before), ("after", report.after)):
        print(f"{when:{18 + len(str(report.windows))}} {rates.missed:17.1%} {rates.guest_named:13.1%}")
    print(f"stored: scores become {report.slope:.2f} x score {report.offset:+.2f}")
