"""Who spoke when, in made-up conversations of three members and two guests, and in a real meeting.

right, wrong   the members' speech that gets their own name, and another member's
guest_named    the guests' speech that gets a name
der            the diarisation error rate, with overlap scored and a collar of 0.25 s

All are percentages of 10 ms frames.
"""

from functools import partial

import numpy as np
import soundfile

from benchmarks.common.conditions import SPEECH, build_set, load, subfolders, talkers
from benchmarks.common.frames import frame_counts, in_frames, percentages, rttm_frames
from benchmarks.common.judging import Command, add_selection, enrolled, homes_of, parsers, report_conditions
from benchmarks.common.timing import Stopwatch
from benchmarks.common.turns import GUESTS, MEMBERS, draw_conversation, write_talk

CONDITIONS, TALKS = (*SPEECH, "ami"), 2
MEETING, MEETING_ENROLMENT = "ami/ES2002a.opus", 2500  # frames


def write_meeting(folder, recording):
    """The two main talkers are members. They enrol from their first 25 s with nobody else talking, left unscored."""
    audio = load(recording)
    frames = in_frames(audio)
    truth = rttm_frames(recording.with_suffix(".rttm"), len(frames))
    single = sum(truth.values()) == 1
    members = sorted(truth, key=lambda name: truth[name].sum(), reverse=True)[:2]
    chosen = [np.flatnonzero(truth[name] & single)[:MEETING_ENROLMENT] for name in members]
    write_talk(folder, audio, truth, {name: frames[own].ravel() for name, own in zip(members, chosen, strict=True)})
    np.save(folder / "unscored.npy", np.concatenate(chosen))


def draw_condition(corpus, condition, acoustics):
    if condition not in SPEECH:
        yield 0, partial(write_meeting, recording=corpus / MEETING)
        return
    people = talkers(corpus / SPEECH[condition])
    for number, names in enumerate(
        homes_of(acoustics.rng.permutation(list(people)).tolist(), MEMBERS + GUESTS)[:TALKS]
    ):
        room = acoustics.room_with_seats(CONDITIONS.index(condition) * TALKS + number)
        yield number, draw_conversation({name: people[name] for name in names}, room, acoustics)


def build(corpus, folder, only=None, cases=None):
    build_set(corpus, folder, CONDITIONS, draw_condition, only, cases)


def measure(condition, command):
    """The figures over the conversations in a condition's folder."""
    counts, audio_s, spent = [], 0.0, Stopwatch()
    for folder in subfolders(condition):
        with command.home(folder, enrolled(folder)) as home, spent:
            answers = command.identify(home, [folder / "talk.wav"])
        audio_s += soundfile.info(folder / "talk.wav").duration
        counts.append(frame_counts(folder, answers))
    return percentages(counts) | {"times_real_time": audio_s / spent.seconds}


def main():
    parser, building, running = parsers(__doc__)
    add_selection(building, running, CONDITIONS, "conversations")
    arguments = parser.parse_args()
    if arguments.action == "build":
        build(arguments.corpus, arguments.set, arguments.only, arguments.cases)
    else:
        report_conditions(arguments, subfolders(arguments.set), partial(measure, command=Command.chosen_by(arguments)))


if __name__ == "__main__":
    main()
