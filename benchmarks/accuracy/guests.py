"""Guests who are recorded like the members: six homes in each of six conditions, whose people share something.

right, wrong   members' windows that get their own name, and another's
guest_named    guests' windows that get a name

Each is a percentage, for close / far / noisy.
"""

import json
from functools import partial, reduce

import numpy as np
from scipy.signal import resample_poly

from benchmarks.common.conditions import (
    COPIES,
    ENROLMENT_PEAK,
    RATE,
    READERS,
    SPEECH,
    build_set,
    save,
    subfolders,
    talkers,
)
from benchmarks.common.judging import (
    Command,
    Naming,
    add_selection,
    enrolled,
    homes_of,
    parsers,
    read_truth,
    report_conditions,
    side_by_side,
)

HOMES, MEMBERS, MOST_WINDOWS, WINDOW_SECONDS = 6, 4, 4, 5


class Channel:
    """People enrol as they were recorded, and each window is heard close and then in the next room.

    The methods draw what a recording passes through, as a list of functions of its samples.
    """

    def __init__(self, acoustics):
        self.acoustics = acoustics

    def enrolment(self):
        return []

    def copies(self, number):
        seat = self.acoustics.seat(room=number)
        return [], *([seat, noise] for noise in self.acoustics.far_and_noisy())


class Telephone(Channel):
    """Everything is sampled at 8 kHz on its way."""

    def enrolment(self):
        return [partial(resample_poly, up=1, down=2), partial(resample_poly, up=2, down=1)]

    def copies(self, number):
        return [effects + self.enrolment() for effects in super().copies(number)]


class OneRoom(Channel):
    """Everything is heard in one room with one noise; the copies differ only in its level."""

    def enrolment(self, snr_db=20):
        return [self.acoustics.seat(room=1), self.acoustics.noise(snr_db, noise=0)]

    def copies(self, number):
        return [self.enrolment(snr_db) for snr_db in (25, 15, 8)]


CONDITIONS = {
    "readers": (Channel, READERS),
    "readers-8khz": (Telephone, READERS),
    "readers-one-room": (OneRoom, READERS),
} | {name: (Channel, speech) for name, speech in SPEECH.items()}


def draw_condition(corpus, condition, acoustics, width):
    """Its homes share their recordings, so it is written as one case, with no name."""
    kind, speech = CONDITIONS[condition]
    channel, truth, recordings = kind(acoustics), {}, {}
    for name, talker in talkers(corpus / speech).items():
        recordings[f"enroll/{name}.wav"] = talker.enrolment, channel.enrolment(), ENROLMENT_PEAK
        count = min(MOST_WINDOWS, len(talker.test) // width)
        for start in map(int, np.linspace(0, len(talker.test) - width, count)):
            file, dry = f"{len(truth):04}.wav", talker.test[start : start + width]
            for copy, effects in zip(COPIES, channel.copies(len(truth)), strict=True):
                recordings[f"{copy}/{file}"] = dry, effects, acoustics.random_peak()
            truth[file] = name

    def write(folder):
        for path, (dry, effects, peak) in recordings.items():
            save(folder / path, reduce(lambda samples, effect: effect(samples), effects, dry), peak)
        (folder / "truth.json").write_text(json.dumps(truth))

    yield "", write


def build(corpus, folder, only=None, window_seconds=WINDOW_SECONDS):
    build_set(corpus, folder, CONDITIONS, partial(draw_condition, width=int(window_seconds * RATE)), only)


def drawn_homes(people, size, count):
    """Everyone is dealt into homes, again and again, until there are enough."""
    rng = np.random.default_rng(1)
    return [home for _ in range(count) for home in homes_of(rng.permutation(people).tolist(), size)][:count]


def measure(condition, command, size=MEMBERS, homes=HOMES):
    """The figures for a condition's folder. A home hears every window of its members, and every second other one."""
    truth, namings = read_truth(condition), [Naming() for _ in COPIES]
    for number, members in enumerate(drawn_homes(enrolled(condition), size, homes)):
        heard = {file: who for n, (file, who) in enumerate(truth.items()) if who in members or (n - number) % 2 == 0}
        with command.home(condition, members) as home:
            answers = command.whole(home, [condition / copy / file for file in heard for copy in COPIES])
        for place, naming in enumerate(namings):
            naming.add(members, heard.values(), answers[place :: len(COPIES)])
    return side_by_side(namings)


def main():
    parser, building, running = parsers(__doc__)
    add_selection(building, running, CONDITIONS)
    building.add_argument("--window-seconds", type=float, default=WINDOW_SECONDS)
    running.add_argument("--members", type=int, default=MEMBERS, help="in each home (4); a condition needs one more")
    running.add_argument("--homes", type=int, default=HOMES, help="in each condition (6); fewer are the first of those")
    arguments = parser.parse_args()
    if arguments.action == "build":
        build(arguments.corpus, arguments.set, arguments.only, arguments.window_seconds)
    else:
        command, size = Command.chosen_by(arguments), arguments.members
        folders = [folder for folder in subfolders(arguments.set) if len(enrolled(folder)) > size]
        report_conditions(arguments, folders, lambda folder: measure(folder, command, size, arguments.homes))


if __name__ == "__main__":
    main()
