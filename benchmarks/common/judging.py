"""How the benchmarks that build a set call the `arasid` command, count its names and print their figures."""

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

from benchmarks.common.conditions import load, sound_files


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


def add_selection(build, run, conditions, cases=None):
    """The options that choose a part of a set. `cases` says what a condition has several of."""
    build.add_argument("--only", nargs="+", choices=conditions, metavar="CONDITION", help=", ".join(conditions))
    run.add_argument("--only", nargs="+", metavar="CONDITION")
    if cases:
        build.add_argument("--cases", nargs="+", type=int, metavar="N", help=f"only these {cases} of each, from 0")


def _json_lines(printed):
    return list(map(json.loads, printed.splitlines()))


class Command:
    """The public command line, at its default thresholds unless a guest rate is given.

    Without the words that start a `program`, it is called within this process.
    """

    def __init__(self, enrolment_options=(), program=None, guest_rate=None):
        self._enrolment_options, self._program = enrolment_options, program
        self._answer_options = ["--json", *(["--guest-rate", guest_rate] if guest_rate else [])]

    @classmethod
    def chosen_by(cls, arguments):
        program = None if arguments.in_process else shlex.split(arguments.arasid)
        return cls(shlex.split(arguments.enroll_args), program, arguments.guest_rate)

    def _call(self, *words, piped=None):
        words = list(map(str, words))
        if self._program:
            done = subprocess.run(self._program + words, input=piped, capture_output=True)
            status, printed, said = done.returncode, done.stdout.decode(), done.stderr.decode()
        else:
            from arasid.cli.main import main

            with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
                status = main(words)
            printed, said = out.getvalue(), errors.getvalue()
        if status:
            sys.exit(f"arasid {' '.join(words[:3])} exited with {status}:\n{said}")
        return printed

    def enroll(self, home, name, files, *options):
        self._call("enroll", name, *files, "--home", home, *options)

    @contextmanager
    def home(self, folder, names):
        """A temporary home of these people of a set."""
        with tempfile.TemporaryDirectory() as home:
            for name in names:
                self.enroll(home, name, [folder / f"enroll/{name}.wav"], *self._enrolment_options)
            yield home

    def identify(self, home, files, *options):
        return _json_lines(self._call("identify", *files, "--home", home, *self._answer_options, *options))

    def listen(self, home, file):
        """Needs a `program`."""
        samples = (load(file) * 32767).astype("<i2").tobytes()
        return _json_lines(self._call("listen", "-", "--home", home, *self._answer_options, piped=samples))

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
    """Each takes the next `size` names; those left over are in none."""
    return [names[end - size : end] for end in range(size, len(names) + 1, size)]


class Naming:
    """Counts the names that windows were given, over any number of homes. `others` are the roles beside "member"."""

    def __init__(self, *others):
        self._outcomes = {role: [] for role in ("member", *(others or ["guest"]))}

    def count(self, role, talker, answer):
        self._outcomes[role].append((answer["speaker"] == talker, answer["speaker"] is not None))

    def add(self, members, talkers, answers):
        for talker, answer in zip(talkers, answers, strict=True):
            self.count("member" if talker in members else "guest", talker, answer)

    def figures(self):
        shares = {role: 100 * np.mean(outcomes, axis=0) for role, outcomes in self._outcomes.items()}
        right, named = shares.pop("member")
        return {"right": right, "wrong": named - right} | {f"{role}_named": own[1] for role, own in shares.items()}


def side_by_side(namings):
    """Each figure as a list, with a number from each."""
    rows = [naming.figures() for naming in namings]
    return {name: [row[name] for row in rows] for name in rows[0]}


def print_row(label, figures):
    """A figure is a number, or several side by side."""
    cells = (name + " " + " / ".join(map("{:.1f}".format, np.ravel(value))) for name, value in figures.items())
    print(label.ljust(17), *cells, sep="   ", flush=True)


def print_mean(rows):
    print_row("mean", {name: np.mean([row[name] for row in rows], axis=0) for name in rows[0]})


def write_figures(arguments, figures):
    if arguments.figures:
        arguments.figures.write_text(json.dumps(figures, indent=1) + "\n")


def report_conditions(arguments, folders, measure):
    """Prints each condition's figures as they come, and then their mean."""
    names, figures = [folder.name for folder in folders], {}
    if not names or set(arguments.only or ()) - set(names):
        sys.exit(f"the conditions that can be run in {arguments.set} are: {', '.join(names) or 'none; build it first'}")
    for folder in folders:
        if folder.name in (arguments.only or names):
            figures[folder.name] = row = measure(folder)
            print_row(folder.name, row)
    print_mean(list(figures.values()))
    write_figures(arguments, figures)
