"""Guests who are recorded like the members: six homes in each of six worlds, whose people share something.

right, wrong   members' windows that get their own name, and another's
guest_named    guests' windows that get a name

Each is a percentage, for close / far / noisy.
"""

import json

import numpy as np
from judging import Command, Naming, enrolled, homes_of, parsers, read_truth, report_worlds
from scipy.signal import resample_poly
from worlds import CONDITIONS, RATE, READERS, SPEECH, Acoustics, save, subfolders, talkers

HOMES, MOST_WINDOWS = 6, 4


class World:
    """People enrol as they were recorded, and each window is heard close and then in the next room."""

    def __init__(self, acoustics):
        self.acoustics = acoustics

    def enrolment(self, dry):
        return dry

    def conditions(self, dry, number):
        return dry, *self.acoustics.far_and_noisy(self.acoustics.reverberate(dry, room=number))


class Telephone(World):
    """Everything is sampled at 8 kHz on its way."""

    def enrolment(self, dry):
        return resample_poly(resample_poly(dry, 1, 2), 2, 1)

    def conditions(self, dry, number):
        return map(self.enrolment, super().conditions(dry, number))


class OneRoom(World):
    """Everything is heard in one room with one noise; the conditions differ only in its level."""

    def enrolment(self, dry, snr_db=20):
        return self.acoustics.add_noise(self.acoustics.reverberate(dry, room=1), snr_db, noise=0)

    def conditions(self, dry, number):
        return [self.enrolment(dry, snr_db) for snr_db in (25, 15, 8)]


WORLDS = {"readers": (World, READERS), "readers-8khz": (Telephone, READERS), "readers-one-room": (OneRoom, READERS)}
WORLDS |= {name: (World, speech) for name, speech in SPEECH.items()}


def build_world(folder, world, people, width):
    truth = {}
    for name, talker in people.items():
        save(folder / f"enroll/{name}.wav", world.enrolment(talker.enrolment))
        count = min(MOST_WINDOWS, len(talker.test) // width)
        for start in map(int, np.linspace(0, len(talker.test) - width, count)):
            file, heard = f"{len(truth):04}.wav", world.conditions(talker.test[start : start + width], len(truth))
            truth[file] = name
            for condition, samples in zip(CONDITIONS, heard, strict=True):
                save(folder / condition / file, samples, world.acoustics.random_peak())
    (folder / "truth.json").write_text(json.dumps(truth))


def drawn_homes(people, size):
    """Everyone is dealt into homes, again and again, until there are enough."""
    rng = np.random.default_rng(1)
    return [home for _ in range(HOMES) for home in homes_of(rng.permutation(people).tolist(), size)][:HOMES]


def measure(folder, command, size):
    """A home hears every window of its members, and every second one of the others."""
    truth, namings = read_truth(folder), [Naming() for _ in CONDITIONS]
    for number, members in enumerate(drawn_homes(enrolled(folder), size)):
        heard = {file: who for n, (file, who) in enumerate(truth.items()) if who in members or (n - number) % 2 == 0}
        with command.home(folder, members) as home:
            answers = command.whole(home, [folder / condition / file for file in heard for condition in CONDITIONS])
        for place, naming in enumerate(namings):
            naming.add(members, heard.values(), answers[place :: len(CONDITIONS)])
    rows = [naming.figures() for naming in namings]
    return {name: [row[name] for row in rows] for name in rows[0]}


def main():
    parser, building, running = parsers(__doc__)
    building.add_argument("--window-seconds", type=float, default=5)
    running.add_argument("--members", type=int, default=4, help="in each home (4); a world needs one person more")
    running.add_argument("--only", nargs="+", metavar="WORLD")
    arguments = parser.parse_args()
    if arguments.action == "build":
        acoustics, width = Acoustics(arguments.corpus), int(arguments.window_seconds * RATE)
        for name, (kind, speech) in WORLDS.items():
            build_world(arguments.set / name, kind(acoustics), talkers(arguments.corpus / speech), width)
    else:
        command, size = Command(arguments), arguments.members
        folders = [folder for folder in subfolders(arguments.set) if len(enrolled(folder)) > size]
        report_worlds(arguments, folders, lambda folder: measure(folder, command, size))


if __name__ == "__main__":
    main()
