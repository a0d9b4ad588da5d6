"""What talks.py leaves out. Each action prints its figures for one model.

casts        voices found against the truth, and talks.py's figures, for one, two and eight readers
talks        the same for a set of talks.py: from the file, and piped to `listen`; --peer also asks pyannote.metrics
television   false names from strangers, music and appliances, in homes of one and of four
scale        processor time and peak memory for hours of talk, or of one reader, from a file or piped to `listen`
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import count, islice, pairwise
from pathlib import Path

import numpy as np
import soundfile
import talks
from judging import enrolled, homes_of, print_row
from scipy.ndimage import find_objects, label
from worlds import RATE, READERS, Acoustics, load, longest_first, sound_files, subfolders, talkers

from arasid import Home
from arasid.conversation.live import LiveScene, Roster, VoiceNumbers
from arasid.conversation.segmenter import LIVE, Segmenter

ARASID = Path(sys.executable).with_name("arasid")
MUSIC = ("hungarian", "karissa", "kevin")
PUSH = RATE // 50


@contextmanager
def home_of(arguments, recordings):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(folder)
        for name, recording in recordings.items():
            home.enroll(name, recording, preset=arguments.preset, model=arguments.model)
        yield home


def streamed(home, audio, delays):
    """The answers of `listen`'s pipeline. `delays` gains how long after its end each utterance's last came."""
    stream, timed = home.stream(), []
    for start in range(0, len(audio), PUSH):
        began = time.process_time()
        own = stream.push(audio[start : start + PUSH])
        timed += [(answer, (start + PUSH) / RATE + time.process_time() - began) for answer in own]
    spoken = [item for item in timed if item[0].decision != "no_speech"]
    delays += [moment - own.end for (own, moment), (later, _) in pairwise(spoken) if later.start > own.end]
    return [answer for answer, _ in timed] + stream.close()


def peer_der(folder, answers):
    """Errors and speech, in seconds, by pyannote.metrics. Its collar is the sum of both sides."""
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.metrics.diarization import DiarizationErrorRate

    def segments(mask):
        return [Segment(own.start / 100, own.stop / 100) for (own,) in find_objects(label(mask)[0])]

    reference, said = Annotation(), Annotation()
    for name, mask in np.load(folder / "truth.npz").items():
        for segment in segments(mask):
            reference[segment, name] = name
    for answer in (own for own in answers if own.decision != "no_speech"):
        who = answer.speaker or str(answer.voice)
        said[Segment(answer.start, answer.end), who] = who
    scored = np.ones(len(mask), bool)
    for path in folder.glob("unscored.npy"):
        scored[np.load(path)] = False
    parts = DiarizationErrorRate(collar=0.5)(reference, said, uem=Timeline(segments(scored)), detailed=True)
    return parts["diarization error rate"] * parts["total"], parts["total"]


def measure(arguments, name, folders):
    totals, found, delays = defaultdict(lambda: np.zeros(2)), [], []
    for folder in folders:
        with home_of(arguments, {own: folder / f"enroll/{own}.wav" for own in enrolled(folder)}) as home:
            path = folder / "talk.wav"
            answers = streamed(home, load(path), delays) if arguments.live else home.identify(path)
        for figure, counts in talks.frame_counts(folder, [answer.as_dict() for answer in answers]).items():
            totals[figure] += counts
        if arguments.peer:
            totals["pyannote_der"] += peer_der(folder, answers)
        found.append(f"{len({answer.voice for answer in answers} - {None})}/{len(np.load(folder / 'truth.npz'))}")
    figures = {figure: 100 * part / max(whole, 1) for figure, (part, whole) in totals.items()}
    print_row(name, figures)
    print(" " * 19, "voices found/true:", *found)
    if delays:
        print(" " * 19, "delay, median and 95th percentile: {:.2f} {:.2f} s".format(*np.percentile(delays, [50, 95])))
    return figures


def run_talks(arguments):
    rows = [measure(arguments, world.name, subfolders(world)) for world in subfolders(arguments.folder)]
    print_row("mean", {figure: np.mean([row[figure] for row in rows]) for figure in rows[0]})


def run_casts(arguments):
    acoustics, people = Acoustics(arguments.folder), talkers(arguments.folder / READERS)
    for size in (1, 2, 8):
        with tempfile.TemporaryDirectory() as scratch:
            for number, names in enumerate(homes_of(list(people), size)[: 2 if size == 8 else 4]):
                folder, cast, room = Path(scratch, str(number)), {own: people[own] for own in names}, 2 * number + size
                if size > 1:
                    talks.build_conversation(folder, cast, room, acoustics)
                else:
                    ((name, talker),) = cast.items()
                    audio = acoustics.add_noise(acoustics.reverberate(talker.test, room), 20)
                    talks.write_talk(folder, audio, {name: talks.speech_frames(talker.test)}, {name: talker.enrolment})
            measure(arguments, f"{size} talking", subfolders(Path(scratch)))


def _all_speech(folder):
    return np.concatenate(longest_first(map(sound_files, subfolders(folder))))


def _excerpt(samples, seconds, rng):
    return samples.take(rng.integers(len(samples)) + np.arange(round(seconds * RATE)), mode="wrap")


def _heard(samples, acoustics, room):
    heard = acoustics.add_noise(acoustics.reverberate(samples, room), 25, room)
    return (0.05 * heard / heard.std()).clip(-1, 1).astype(np.float32)


def programme(corpus, strangers, acoustics):
    """Half-minutes without end: four in six are a stranger, one is music and one an appliance."""
    music = [load(path) for path in sound_files(corpus / "noise/train") if path.name.startswith(MUSIC)]
    for number in count():
        pool = {4: music, 5: acoustics.noises}.get(number % 6, strangers)
        yield _heard(_excerpt(pool[acoustics.rng.integers(len(pool))], 30, acoustics.rng), acoustics, 2)


def run_television(arguments):
    """Segmenting and embedding owe nothing to the members, so they are done once for all the homes."""
    corpus, acoustics = arguments.folder, Acoustics(arguments.folder)
    members = dict(islice(talkers(corpus / READERS).items(), 8))
    strangers = [_all_speech(own) for own in subfolders(corpus / READERS) if own.name not in members]
    homes = []
    for names in homes_of(list(members), 4) + homes_of(list(members), 1)[::2]:
        with home_of(arguments, {name: members[name].enrolment for name in names}) as home:
            household = home.household()
        homes.append((Roster(household, None, "-"), LiveScene(household, slice(0, 1), 0, VoiceNumbers()), []))
    segmenter = Segmenter(household.model, household.segmentation, 1, LIVE)
    for part in islice(programme(corpus, strangers, acoustics), round(120 * arguments.hours)):
        for stretches in filter(None, segmenter.push(part[:, None])):
            for roster, scene, answers in homes:
                answers += scene.answers(stretches, roster)
    for size in (1, 4):
        own = [answers for roster, _, answers in homes if len(roster.household.names) == size]
        false, hours = [[round(a.start / 60) for a in each if a.speaker] for each in own], len(own) * arguments.hours
        daily = 24 * sum(map(len, false)) / hours
        print(f"homes of {size}: {daily:.1f} false names a day over {hours:g} home-hours, at minutes {false}")


def _talk_for_hours(hours, talking, acoustics, speech):
    """Turns of 2 to 8 s, each from a random place in its reader's speech and in the room."""
    rng, left = acoustics.rng, round(hours * 3600 * RATE)
    while left > 0:
        turns = [_excerpt(speech[rng.integers(len(speech))], rng.uniform(2, 8), rng) for _ in range(8)]
        heard = [acoustics.reverberate(np.pad(turn / turn.std(), (0, RATE // 2)), 2) for turn in turns]
        talk = acoustics.add_noise(np.concatenate(heard), 20, 2)
        hush = 5e-4 * rng.standard_normal(round(len(talk) * (1 / talking - 1)), np.float32)
        part = np.concatenate([(0.05 * talk / talk.std()).clip(-1, 1), hush])[:left]
        left -= len(part)
        yield part


def write_long_talk(path, corpus, hours, size, talking=1):
    """`size` readers talk for a share `talking` of the time. Gives the enrolments of up to three, but never of all."""
    everyone = talkers(corpus / READERS)
    cast = dict(islice(everyone.items(), size))
    speech = [_all_speech(corpus / READERS / name) for name in cast]
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as recording:
        for part in _talk_for_hours(hours, talking, Acoustics(corpus), speech):
            recording.write(part)
    members = {name: talker.enrolment for name, talker in islice(cast.items(), min(3, size - 1))}
    return members or {"absent": list(everyone.values())[-1].enrolment}


def run_scale(arguments):
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        members = write_long_talk(file.name, arguments.folder, arguments.hours, arguments.talkers, arguments.talking)
        command = ["listen", "-", "--no-log"] if arguments.live else ["identify", file.name]
        with home_of(arguments, members) as home:
            timed = ["/usr/bin/time", "-f", "%U %S %M", ARASID, *command, "--json", "--home", home.path]
            done = subprocess.run(timed, stdin=file, capture_output=True, text=True, check=True)
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    seconds = defaultdict(float)
    for answer in map(json.loads, done.stdout.splitlines()):
        seconds[answer["voice"]] += (answer["end"] - answer["start"]) * (answer["voice"] is not None)
    main = sum(sorted(seconds.values())[-arguments.talkers :]) / sum(seconds.values())
    print(f"{arguments.hours:g} h: {user + system:.0f} processor-seconds, {kilobytes / 1024:.0f} MB", end="; ")
    print(f"{len(seconds.keys() - {None})} voices; the talkers' main ones have {100 * main:.1f}% of the speech")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    actions = {"casts": run_casts, "talks": run_talks, "television": run_television, "scale": run_scale}
    parser.add_argument("action", choices=actions)
    parser.add_argument("folder", type=Path, help="a corpus as in docs/benchmarks.md or, for talks, a built set")
    parser.add_argument("--preset")
    parser.add_argument("--model")
    parser.add_argument("--live", action="store_true", help="as `listen` hears it")
    parser.add_argument("--peer", action="store_true", help="needs pyannote.metrics")
    parser.add_argument("--hours", type=float, default=1)
    parser.add_argument("--talkers", type=int, default=5, help="for scale")
    parser.add_argument("--talking", type=float, default=1, metavar="SHARE", help="of the time, for scale")
    arguments = parser.parse_args()
    actions[arguments.action](arguments)


if __name__ == "__main__":
    main()
