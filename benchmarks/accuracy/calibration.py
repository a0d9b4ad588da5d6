"""What `arasid calibrate` does to people whom it never heard, in homes drawn from background speakers.

Each data directory gives two conditions: up to 26 people in one measured room, with a fan 15-30 dB down. Everyone
enrols from 30 s of close speech, and is heard for up to 40 s. The model must not have been trained on these people.
"""

import argparse
from pathlib import Path

import numpy as np

from arasid.home import presets
from arasid.recipe.data.casting import speech_of, talkers_of
from arasid.recipe.data.room_sets import read_recordings
from arasid.rooms.noise import add_noise, machine_noise
from arasid.rooms.response import measure_rt60, reverberate
from arasid.scoring.guests import GUEST_RATE
from arasid.scoring.room import RoomTrials, error_rates, fit_shift, stranger_margins
from arasid.systems.model import Scorer
from arasid.util.arrays import RATE, pick, pieces, seeded

PEOPLE, HOMES = 26, 60
MEMBERS_AND_GUESTS = (2, 0), (4, 0), (4, 4), (4, 8)


def scored_condition(model, data, draw, rooms):
    """Scores (windows, people), their qualities, and each window's talker."""
    rng, talkers = seeded(data.name, draw), talkers_of(data)
    ages = sorted({talker.enrolment[0].condition for talker in talkers})
    alike = [talker for talker in talkers if talker.enrolment[0].condition == ages[draw % len(ages)]]
    cast = [alike[row] for row in rng.permutation(len(alike))[:PEOPLE]]
    room, snr_db, speakers, heard = pick(rng, rooms), rng.uniform(15, 30), [], []
    for close, far in ((speech_of(talker.enrolment), speech_of(talker.tests)) for talker in cast):
        if close and far:
            samples = reverberate(far[0][: 40 * RATE], room)
            windows = pieces(add_noise(samples, machine_noise(rng, len(samples)), snr_db), 5 * RATE)
            heard += [(own, len(speakers)) for own in map(model.embed, windows) if own]
            speakers.append(model.enroll([close[0][: 30 * RATE]]))
    scorer = Scorer(model, speakers)
    return tuple(map(np.array, zip(*[(*scorer.calibrated(own), talker) for own, talker in heard], strict=True)))


def one_home(threshold, condition, members, guests, rng):
    """Before and after: the share of members' windows unnamed, and of unheard people's windows named."""
    scores, qualities, talker = condition
    order = rng.permutation(scores.shape[1])
    column = np.where(np.argsort(order) < members, np.argsort(order), -1)
    trials = RoomTrials(scores[:, order[:members]], qualities[:, order[:members]], column[talker], talker, talker)
    heard = np.isin(talker, order[: members + guests])
    unheard = stranger_margins(threshold, trials.rows(~heard), GUEST_RATE)
    return [
        (error_rates(threshold, trials, GUEST_RATE, shift).missed, np.mean(unheard > shift))
        for shift in (0, fit_shift(threshold, trials.rows(heard)))
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rooms", type=Path)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--model", help="a pretrained network, in place of builtin")
    arguments = parser.parse_args()
    model = presets.choose(None if arguments.model else "builtin", arguments.model).model()
    rooms = [room for room in read_recordings(arguments.rooms) if measure_rt60(room, RATE) <= 1]
    conditions = [scored_condition(model, data, draw, rooms) for data in arguments.data for draw in range(2)]
    for members, guests in MEMBERS_AND_GUESTS:
        rng = seeded(members, guests)
        homes = [[one_home(model.guest_threshold, c, members, guests, rng) for _ in range(HOMES)] for c in conditions]
        for when, (missed, named) in zip(("before", "after"), 100 * np.mean(homes, 1).transpose(1, 2, 0), strict=True):
            figures = f"unnamed={missed.mean():.1f} guest_named={named.mean():.1f} worst_condition={named.max():.1f}"
            print(f"members={members} guests={guests} {when} {figures}")


if __name__ == "__main__":
    main()
