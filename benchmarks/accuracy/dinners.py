"""Harder conversations than talks.py's: voices of one pitch, brief turns, a quiet talker or moves, and a member away.

right, wrong, guest_named, der   as in talks.py
missed            speech that gets no answer
guests_mistaken   guests of whose speech over a quarter gets a name
brief_misnamed    turns under 1.5 s that mostly get another's name

All are percentages.
"""

import json
from functools import partial

import numpy as np

from benchmarks.common.conditions import RATE, SPEECH, build_set, subfolders, talkers
from benchmarks.common.frames import (
    FRAME,
    FRAMES_A_SECOND,
    answered_frames,
    frame_counts,
    percentages,
    speech_frames,
    true_frames,
)
from benchmarks.common.judging import Command, add_selection, enrolled, parsers, report_conditions
from benchmarks.common.turns import GUESTS, MEMBERS, at_level, draw_turns, enrolments_of, laid_out, write_talk

DINNERS, SECONDS_EACH, QUIET_DB = 6, 35, -12
BRIEF = 1.5 * FRAMES_A_SECOND
PITCH_FRAME, SHORTEST_PERIOD, LONGEST_PERIOD = 640, 40, 230  # samples


def pitch_hz(samples):
    """From the median period of the loudest quarter of the frames, by autocorrelation."""
    frames = samples[: len(samples) - len(samples) % PITCH_FRAME].reshape(-1, PITCH_FRAME)
    loudest = frames[frames.var(axis=1).argsort()[-len(frames) // 4 :]]
    correlations = np.fft.irfft(np.abs(np.fft.rfft(loudest, 2048)) ** 2)
    return RATE / np.median(SHORTEST_PERIOD + correlations[:, SHORTEST_PERIOD:LONGEST_PERIOD].argmax(axis=1))


def draw_dinner(cast, absent, room, acoustics, *, moving):
    """Gives its writer. Turns last 0.6 to 6 s. Either all move one seat along half way, or one talker is quiet."""
    rng = acoustics.rng
    turns, end = draw_turns(cast, rng, SECONDS_EACH, lambda: 0.6 * 10 ** rng.random(), (-0.2, 0.8))
    quiet = list(cast)[rng.integers(len(cast))]
    gains_db = {name: QUIET_DB if name == quiet and not moving else rng.uniform(-3, 3) for name in cast}
    noise, move = acoustics.noise(25), end / 2 if moving else np.inf

    def write(folder):
        before = laid_out([turn for turn in turns if turn[1] <= move], cast, end + RATE)
        after = laid_out([turn for turn in turns if turn[1] > move], cast, end + RATE)
        mixture = sum(
            at_level(acoustics.reverberate(dry, room, seat), dry, gains_db[name])
            for first_seat, name in enumerate(cast)
            for seat, dry in enumerate((before[name], after[name]), first_seat)
            if dry.any()
        )
        truth = {name: speech_frames(before[name] + after[name]) for name in cast}
        truth |= {name: np.zeros(len(mixture) // FRAME, bool) for name in absent}
        write_talk(folder, noise(mixture), truth, enrolments_of(cast) | enrolments_of(absent))
        in_frames = [(name, start // FRAME, (start + len(words)) // FRAME) for name, start, words in turns]
        (folder / "turns.json").write_text(json.dumps(in_frames))

    return write


def draw_condition(corpus, condition, acoustics, dinners):
    """The casts run from the lowest voices to the highest, and the absent member is next to each in pitch."""
    people, size = talkers(corpus / SPEECH[condition]), MEMBERS + GUESTS
    by_pitch = sorted(people, key=lambda name: pitch_hz(people[name].enrolment))
    for number, lowest in enumerate(np.linspace(0, len(people) - size, dinners).round().astype(int)):
        cast = {name: people[name] for name in acoustics.rng.permutation(by_pitch[lowest : lowest + size]).tolist()}
        absent = by_pitch[lowest - 1 if lowest else size]
        room = acoustics.room_with_seats(list(SPEECH).index(condition) + number)
        yield number, draw_dinner(cast, {absent: people[absent]}, room, acoustics, moving=number % 2 == 1)


def build(corpus, folder, only=None, cases=None, dinners=DINNERS):
    build_set(corpus, folder, SPEECH, partial(draw_condition, dinners=dinners), only, cases)


def dinner_counts(folder, answers):
    """`frame_counts`, and this benchmark's own figures, which have no collar."""
    truth, members = true_frames(folder), enrolled(folder)
    talking = sum(truth.values())
    said = answered_frames(answers, len(talking))

    def share_misnamed(name, start=0, end=None):
        """Of the frames in which nobody else speaks."""
        alone = (truth[name] & (talking == 1))[start:end]
        as_another = np.any([said[member] for member in members if member != name], axis=0)[start:end]
        return as_another[alone].sum() / max(alone.sum(), 1)

    guests = [share_misnamed(name) > 0.25 for name in truth if name not in members]
    turns = json.loads((folder / "turns.json").read_text())
    brief = [share_misnamed(name, start, end) > 0.5 for name, start, end in turns if end - start < BRIEF]
    answered = np.any(list(said.values()), axis=0)
    return frame_counts(folder, answers) | {
        "missed": (np.sum((talking > 0) & ~answered), np.sum(talking > 0)),
        "guests_mistaken": (sum(guests), len(guests)),
        "brief_misnamed": (sum(brief), len(brief)),
    }


def measure(condition, command, *, live=False):
    """The figures over the dinners in a condition's folder."""
    counts = []
    for folder in subfolders(condition):
        with command.home(folder, enrolled(folder)) as home:
            talk = folder / "talk.wav"
            answers = command.listen(home, talk) if live else command.identify(home, [talk])
        counts.append(dinner_counts(folder, answers))
    return percentages(counts)


def main():
    parser, building, running = parsers(__doc__)
    add_selection(building, running, SPEECH, "dinners")
    building.add_argument("--dinners", type=int, default=DINNERS, help="in each condition (6); changes the casts")
    running.add_argument("--live", action="store_true", help="pipe the audio to `listen`")
    arguments = parser.parse_args()
    if arguments.action == "build":
        build(arguments.corpus, arguments.set, arguments.only, arguments.cases, arguments.dinners)
    elif arguments.live and arguments.in_process:
        running.error("--live needs a process to pipe to, so it cannot be --in-process")
    else:
        measured = partial(measure, command=Command.chosen_by(arguments), live=arguments.live)
        report_conditions(arguments, subfolders(arguments.set), measured)


if __name__ == "__main__":
    main()
