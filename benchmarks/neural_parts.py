"""What a room bank, cohort normalisation, room-aware calibration and the built-in model add to CAM++.

Runs on the held-out background readers of an egs/builtin work folder, with calibration cross-validated by talker.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scenes import parser, recordings

from arasid import storage
from arasid.arrays import RATE, seeded, unit_length
from arasid.frontend.quality import speech_pieces
from arasid.home.presets import SHIPPED
from arasid.recipe.data.datadir import by_speaker
from arasid.recipe.data.speakers import joined_audio, training_utterances
from arasid.recipe.products.household_trials import cross_validated, held_out_people, home_accuracy
from arasid.rooms.augmenter import Augmenter
from arasid.rooms.banks import NO_BANK
from arasid.rooms.home_bank import home_copies
from arasid.rooms.response import measure_rt60
from arasid.scoring.metrics import verification_figures
from arasid.systems.builtin import PIECE, SHORTEST
from arasid.systems.model import Judge, Model
from arasid.systems.neural import NeuralSystem
from arasid.training.calibration import PLACES, Trials, trials_of

options = parser(__doc__)
options.add_argument("work", type=Path)
options.add_argument("network")
arguments = options.parse_args()
network, builtin, rng = (
    NeuralSystem.from_source(arguments.network),
    storage.load(SHIPPED / "builtin", Model),
    seeded("parts"),
)
data, people = arguments.work / "data", held_out_people(arguments.work / "data/held_out")


def embed(parts):
    return unit_length(np.vstack([network.hear(part) for part in parts]).mean(axis=0))


others = [
    joined_audio(own, 6) for own in by_speaker(training_utterances(data / "background", data / "held_out")).values()
][:150]
augmenter = Augmenter.draw(rng, 100, others, recordings(arguments.corpus / "noise/train"))
comparer = storage.load(SHIPPED / "neural-campplus", Model).system.comparer


class AllParts:
    """Columns: the bare cosine, with the bank, with the cohort, and the built-in model's four."""

    def enroll(self, takes, bank):
        parts = speech_pieces(takes[0], PIECE, SHORTEST)
        in_rooms = embed([copy[n % len(parts)] for n, copy in enumerate(home_copies(parts)[1:])])
        dry = network.enroll(takes, NO_BANK)["vectors"][0]
        return builtin.system.enroll(takes, bank) | {"dry": dry, "rooms": unit_length(dry + in_rooms)}

    def scorer(self, voices):
        dry, rooms = (np.stack([voice[key] for voice in voices]) for key in ("dry", "rooms"))
        projected = comparer.project(dry)
        statistics, own = comparer.cohort_statistics(projected), builtin.system.scorer(voices)

        def score(samples):
            test = embed([samples])
            return np.column_stack(
                [dry @ test, rooms @ test, comparer.score(projected, statistics, test), own(samples)]
            )

        return score


model, members = replace(builtin, system=AllParts()), [person for person in people if person.is_target]
judge = Judge(model, [model.enroll([joined_audio(person.enrolment, 30)]) for person in members])
rooms = [room for room in recordings(arguments.corpus / "rooms/train") if measure_rt60(room, RATE) < 1.6]
names, groups = np.array([person.name for person in members]), []
for person in people:
    voice = joined_audio(person.tests, 100)
    groups += trials_of(judge, names, person.name, voice, 30 if person.is_target else 3, augmenter, rooms, rng)
trials = Trials.joined(groups)
blind = replace(trials, qualities=trials.qualities[:, [0, 4]])
print("parts: error / EER / Cllr when close, far and noisy")
for name, table, columns in (
    ("cosine, calibrated for durations", blind, [0]),
    ("+ room and noise in the calibration", trials, [0]),
    ("+ cohort (as shipped)", trials, [2]),
    ("shipped + room bank", trials, [2, 0, 1]),
    ("shipped + builtin", trials, [2, 3, 4, 5, 6]),
):
    ratios, cells = cross_validated(table, columns), []
    for rows in (trials.place == place for place in PLACES):
        figures = verification_figures(ratios[rows], trials.targets[rows])
        error = 1 - home_accuracy(trials.rows(rows), ratios[rows]).mean()
        cells.append(f"{100 * error:.1f} / {100 * figures.eer:.1f} / {figures.cllr:.3f}")
    print(name, *cells, sep=" | ")
