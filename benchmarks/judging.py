"""How households.py, guests.py and talks.py call the `arasid` command, count its names and print their figures."""

import argparse
import io
import json
import shlex
import subprocess
import sys
import tempfile
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
from worlds import sound_files


def parsers(description):
    """The whole parser, and those of its two actions."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    actions = parser.add_subparsers(dest="action", required=True)
    build, run = actions.add_parser("build", help="write a set"), actions.add_parser("run", help="measure on a set")
    build.add_argument("corpus", type=Path, help="laid out as docs/benchmarks.md says")
    for own in (build, run):
        own.add_argument("set", type=Path, help="the set's folder")
    run.add_argument("--enroll-args", default="", metavar="OPTIONS", help='such as --enroll-args="--preset builtin"')
    run.add_argument("--figures", type=Path, metavar="FILE", help="also write the figures as JSON")
    run.add_argument("--guest-rate", metavar="SHARE", help="in place of the default")
    how = run.add_mutually_exclusive_group()
    how.add_argument("--arasid", default="arasid", metavar="COMMAND", help="another installation's command")
    how.add_argument("--in-process", action="store_true", help="spare each command's start-up, which times then omit")
    return parser, build, run


class Command:
    """The public command line, at its default thresholds unless a guest rate is given."""

    def __init__(self, arguments):
        self._program = None if arguments.in_process else shlex.split(arguments.arasid)
        self._enrolment_options = shlex.split(arguments.enroll_args)
        self._rate = ["--guest-rate", arguments.guest_rate] if arguments.guest_rate else []

    def _call(self, *words):
        words = list(map(str, words))
        if self._program:
            done = subprocess.run(self._program + words, capture_output=True, text=True)
            status, printed, said = done.returncode, done.stdout, done.stderr
        else:
            from arasid.cli.main import main

            with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
                status = main(words)
            printed, said = out.getvalue(), errors.getvalue()
        if status:
            sys.exit(f"arasid {' '.join(words[:3])} exited with {status}:\n{said}")
        return printed

    @contextmanager
    def home(self, folder, names):
        """A temporary home of these people of a set."""
        with tempfile.TemporaryDirectory() as home:
            for name in names:
                self._call("enroll", name, folder / f"enroll/{name}.wav", "--home", home, *self._enrolment_options)
            yield home

    def identify(self, home, files, *options):
        return list(
            map(
                json.loads, self._call("identify", *files, "--home", home, "--json", *self._rate, *options).splitlines()
            )
        )

    def whole(self, home, files):
        """One answer for each file, in their order."""
        answers = {answer["file"]: answer for answer in self.identify(home, files, "--whole")}
        return [answers[str(file)] for file in files]


def enrolled(folder):
    """Those who have an enrolment recording in a set."""
    return [path.stem for path in sound_files(folder / "enroll")]


def read_truth(folder):
    """Each window's file name, and its talker."""
    return json.loads((folder / "truth.json").read_text())


def homes_of(names, size):
    """Consecutive groups; those left over are in none."""
    return [names[end - size : end] for end in range(size, len(names) + 1, size)]


class Naming:
    """Counts the names that windows were given in one condition, over any number of homes."""

    def __init__(self):
        self._members, self._guests = [], []

    def add(self, members, talkers, answers):
        for talker, answer in zip(talkers, answers, strict=True):
            name = answer["speaker"]
            (self._members if talker in members else self._guests).append((name == talker, name is not None))

    def figures(self):
        right, named = 100 * np.mean(self._members, axis=0)
        return {"right": right, "wrong": named - right, "guest_named": 100 * np.mean(self._guests, axis=0)[1]}


def print_row(label, figures):
    """A figure is a number, or one for each condition."""
    cells = (name + " " + " / ".join(map("{:.1f}".format, np.ravel(value))) for name, value in figures.items())
    print(label.ljust(17), *cells, sep="   ", flush=True)


def write_figures(arguments, figures):
    if arguments.figures:
        arguments.figures.write_text(json.dumps(figures, indent=1) + "\n")


def report_worlds(arguments, folders, measure):
    """Prints each world's figures as they come, and then their mean."""
    names, figures = [folder.name for folder in folders], {}
    if not names or set(arguments.only or ()) - set(names):
        sys.exit(f"the worlds that can be run in {arguments.set} are: {', '.join(names) or 'none; build it first'}")
    for folder in folders:
        if folder.name in (arguments.only or names):
            figures[folder.name] = row = measure(folder)
            print_row(folder.name, row)
    print_row("mean", {name: np.mean([own[name] for own in figures.values()], axis=0) for name in row})
    write_figures(arguments, figures)
