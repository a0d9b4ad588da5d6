"""Who spoke when, in made-up conversations of three members and two guests, and in a real meeting.

right, wrong   the members' speech that gets their own name, and another member's
guest_named    the guests' speech that gets a name
der            the diarisation error rate, with overlap scored and a collar of 0.25 s

All are percentages of 10 ms frames.
"""

import time
from collections import defaultdict

import numpy as np
import soundfile
from judging import Command, enrolled, homes_of, parsers, report_worlds
from scipy.ndimage import binary_closing, maximum_filter1d
from scipy.optimize import linear_sum_assignment
from worlds import RATE, SPEECH, Acoustics, load, save, subfolders, talkers

FRAMES_A_SECOND = 100
COLLAR, LONGEST_PAUSE, MEETING_ENROLMENT = 25, 40, 2500  # frames
TALKS, MEMBERS, PEOPLE, SECONDS_EACH = 2, 3, 5, 40
MEETING = "ami/ES2002a.opus"


def in_frames(samples):
    width = RATE // FRAMES_A_SECOND
    return samples[: len(samples) - len(samples) % width].reshape(-1, width)


def frame_masks(spans, frames):
    """Each label's frames, from (label, start, end) in seconds."""
    masks = defaultdict(lambda: np.zeros(frames, bool))
    for label, start, end in spans:
        masks[label][round(FRAMES_A_SECOND * start) : round(FRAMES_A_SECOND * end)] = True
    return masks


def speech_frames(dry):
    """The truth about one talker's dry track: no more than 25 dB below their loud frames, short pauses included."""
    power = np.mean(in_frames(dry) ** 2, axis=1)
    loud = np.quantile(power[power.nonzero()], 0.9)
    return binary_closing(power > loud / 300, np.ones(LONGEST_PAUSE))


def dry_tracks(cast, rng):
    """Each talker's side of a conversation: turns of 1 to 6 s, from 0.3 s of overlap to 0.9 s apart."""
    speech = {name: talker.test[: SECONDS_EACH * RATE] / talker.test.std() for name, talker in cast.items()}
    used, turns, now, last = dict.fromkeys(cast, 0), [], RATE, None
    while len(ready := [name for name in cast if len(speech[name]) - used[name] >= RATE]) >= 2:
        last = rng.choice([name for name in ready if name != last])
        words = speech[last][used[last] :][: round(rng.uniform(1, 6) * RATE)]
        turns.append((last, now, words))
        used[last] += len(words)
        now += len(words) + round(rng.uniform(-0.3, 0.9) * RATE)
    return laid_out(turns, cast, now + RATE)


def laid_out(turns, names, length):
    """Each talker's track, from (name, first sample, samples)."""
    tracks = {name: np.zeros(length) for name in names}
    for name, start, words in turns:
        tracks[name][start : start + len(words)] += words
    return tracks


def write_talk(folder, audio, truth, enrolments):
    save(folder / "talk.wav", audio, peak=0.5)
    np.savez_compressed(folder / "truth.npz", **truth)
    for name, samples in enrolments.items():
        save(folder / f"enroll/{name}.wav", samples)


def build_conversation(folder, cast, room, acoustics):
    """Each talker has a seat of their own, and a level within 4 dB of the middle. The noise is 20 dB down."""
    tracks, mixture = dry_tracks(cast, acoustics.rng), 0
    for seat, dry in enumerate(tracks.values()):
        heard = acoustics.reverberate(dry, room, seat)
        mixture = mixture + heard * dry.std() / heard.std() * 10 ** (acoustics.rng.uniform(-4, 4) / 20)
    truth = {name: speech_frames(dry) for name, dry in tracks.items()}
    members = {name: cast[name].enrolment for name in list(cast)[:MEMBERS]}
    write_talk(folder, acoustics.add_noise(mixture, 20), truth, members)


def build_meeting(folder, recording):
    """The two main talkers are members. They enrol from their first 25 s with nobody else talking, left unscored."""
    audio = load(recording)
    frames, rows = in_frames(audio), [line.split() for line in recording.with_suffix(".rttm").read_text().splitlines()]
    truth = frame_masks(((row[7], float(row[3]), float(row[3]) + float(row[4])) for row in rows), len(frames))
    single = sum(truth.values()) == 1
    members = sorted(truth, key=lambda name: truth[name].sum(), reverse=True)[:2]
    chosen = [np.flatnonzero(truth[name] & single)[:MEETING_ENROLMENT] for name in members]
    write_talk(folder, audio, truth, {name: frames[own].ravel() for name, own in zip(members, chosen, strict=True)})
    np.save(folder / "unscored.npy", np.concatenate(chosen))


def build(corpus, folder):
    acoustics = Acoustics(corpus)
    rooms = [number for number, positions in enumerate(acoustics.rooms) if len(positions) > 1]
    for world, (name, speech) in enumerate(SPEECH.items()):
        people = talkers(corpus / speech)
        for talk, names in enumerate(homes_of(acoustics.rng.permutation(list(people)).tolist(), PEOPLE)[:TALKS]):
            room = rooms[(world * TALKS + talk) % len(rooms)]
            build_conversation(folder / name / str(talk), {own: people[own] for own in names}, room, acoustics)
    build_meeting(folder / "ami/0", corpus / MEETING)


def scored_frames(folder, truth):
    """All but the collars, and what was enrolled from. `truth` is shaped (talkers, frames)."""
    changes = np.diff(truth, axis=1, prepend=False).any(axis=0)
    scored = ~maximum_filter1d(changes, 2 * COLLAR + 1, mode="constant")
    for path in folder.glob("unscored.npy"):
        scored[np.load(path)] = False
    return scored


def diarisation_errors(truth, said):
    """Missed, false and confused frames under the best pairing of labels. Both are shaped (labels, frames)."""
    agreement = np.einsum("af,bf->ab", truth.astype(int), said.astype(int))
    paired = agreement[linear_sum_assignment(agreement, maximize=True)].sum()
    return np.maximum(truth.sum(axis=0), said.sum(axis=0)).sum() - paired


def frame_counts(folder, answers):
    """Each figure's numerator and denominator, for one talk."""
    with np.load(folder / "truth.npz") as file:
        names, truth = list(file), np.stack(list(file.values()))
    members, scored = enrolled(folder), scored_frames(folder, truth)
    spoken = [answer for answer in answers if answer["decision"] != "no_speech"]
    # Unnamed speech is grouped by its voice or, where that is not known, by its decision.
    labels = frame_masks(
        ((a["speaker"] or ("unnamed", a.get("voice") or a["decision"]), a["start"], a["end"]) for a in spoken),
        len(scored),
    )
    named = np.stack([labels[name][scored] for name in members])
    truth, said = truth[:, scored], np.stack([mask[scored] for mask in labels.values()])
    talking = truth[[names.index(name) for name in members]]
    of_members = talking.any(axis=0)
    of_guests = truth.any(axis=0) & ~of_members
    return {
        "right": (named[talking].sum(), talking.sum()),
        "wrong": ((named > talking).any(axis=0)[of_members].sum(), of_members.sum()),
        "guest_named": (named.any(axis=0)[of_guests].sum(), of_guests.sum()),
        "der": (diarisation_errors(truth, said), truth.sum()),
    }


def measure(world, command):
    totals, audio_s, spent_s = defaultdict(lambda: np.zeros(2)), 0.0, 0.0
    for folder in subfolders(world):
        with command.home(folder, enrolled(folder)) as home:
            began = time.perf_counter()
            answers = command.identify(home, [folder / "talk.wav"])
            spent_s += time.perf_counter() - began
        audio_s += soundfile.info(folder / "talk.wav").duration
        for name, counts in frame_counts(folder, answers).items():
            totals[name] += counts
    return {name: 100 * part / whole for name, (part, whole) in totals.items()} | {"times_real_time": audio_s / spent_s}


def main():
    parser, _, running = parsers(__doc__)
    running.add_argument("--only", nargs="+", metavar="WORLD")
    arguments = parser.parse_args()
    if arguments.action == "build":
        build(arguments.corpus, arguments.set)
    else:
        command = Command(arguments)
        report_worlds(arguments, subfolders(arguments.set), lambda world: measure(world, command))


if __name__ == "__main__":
    main()
