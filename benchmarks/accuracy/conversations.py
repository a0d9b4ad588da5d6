"""What talks.py leaves out. Each action prints its figures for one model.

casts        voices found against the truth, and talks.py's figures, for one, two and eight readers
talks        the same for a set of talks.py: from the file, and piped to `listen`
television   false names from strangers, music and appliances, in homes of one and of four
"""

import argparse
import tempfile
import time
from itertools import count, islice, pairwise
from pathlib import Path

import numpy as np

from arasid.diarization.segmenter import LIVE, embedding_segmenter
from arasid.naming.live import LiveScene, Roster, VoiceNumbers
from benchmarks.common.conditions import RATE, READERS, Acoustics, load, sound_files, subfolders, talkers
from benchmarks.common.frames import frame_counts, percentages, speech_frames, true_frames
from benchmarks.common.judging import enrolled, homes_of, print_mean, print_row
from benchmarks.common.long_talk import all_speech, excerpt
from benchmarks.common.scenes import home_of
from benchmarks.common.timing import Stopwatch
from benchmarks.common.turns import draw_conversation, enrolments_of, write_talk

MUSIC = ("hungarian", "karissa", "kevin")
PUSH = RATE // 50


def streamed(home, audio, delays):
    """The answers of `listen`'s pipeline. `delays` gains how long after its end each utterance's last came."""
    stream, timed = home.stream(), []
    for start in range(0, len(audio), PUSH):
        with Stopwatch(time.process_time) as work:
            own = stream.push(audio[start : start + PUSH])
        timed += [(answer, (start + PUSH) / RATE + work.seconds) for answer in own]
    spoken = [item for item in timed if item[0].decision != "no_speech"]
    delays += [moment - own.end for (own, moment), (later, _) in pairwise(spoken) if later.start > own.end]
    return [answer for answer, _ in timed] + stream.close()


def measure(arguments, name, folders):
    counts, found, delays = [], [], []
    for folder in folders:
        with home_of(arguments, {own: folder / f"enroll/{own}.wav" for own in enrolled(folder)}) as home:
            path = folder / "talk.wav"
            answers = streamed(home, load(path), delays) if arguments.live else home.identify(path)
        counts.append(frame_counts(folder, [answer.as_dict() for answer in answers]))
        found.append(f"{len({answer.voice for answer in answers} - {None})}/{len(true_frames(folder))}")
    figures = percentages(counts)
    print_row(name, figures)
    print(" " * 19, "voices found/true:", *found)
    if delays:
        print(" " * 19, "delay, median and 95th percentile: {:.2f} {:.2f} s".format(*np.percentile(delays, [50, 95])))
    return figures


def run_talks(arguments):
    print_mean([measure(arguments, own.name, subfolders(own)) for own in subfolders(arguments.folder)])


def run_casts(arguments):
    acoustics, people = Acoustics(arguments.folder), talkers(arguments.folder / READERS)
    for size in (1, 2, 8):
        with tempfile.TemporaryDirectory() as scratch:
            for number, names in enumerate(homes_of(list(people), size)[: 2 if size == 8 else 4]):
                folder, cast, room = Path(scratch, str(number)), {own: people[own] for own in names}, 2 * number + size
                if size > 1:
                    draw_conversation(cast, room, acoustics)(folder)
                else:
                    ((name, talker),) = cast.items()
                    audio = acoustics.add_noise(acoustics.reverberate(talker.test, room), 20)
                    write_talk(folder, audio, {name: speech_frames(talker.test)}, enrolments_of(cast))
            measure(arguments, f"{size} talking", subfolders(Path(scratch)))


def _heard(samples, acoustics, room):
    heard = acoustics.add_noise(acoustics.reverberate(samples, room), 25, room)
    return (0.05 * heard / heard.std()).clip(-1, 1).astype(np.float32)


def programme(corpus, strangers, acoustics):
    """Half-minutes without end: four in six are a stranger, one is music and one an appliance."""
    music = [load(path) for path in sound_files(corpus / "noise/train") if path.name.startswith(MUSIC)]
    for number in count():
        pool = {4: music, 5: acoustics.noises}.get(number % 6, strangers)
        yield _heard(excerpt(pool[acoustics.rng.integers(len(pool))], 30, acoustics.rng), acoustics, 2)


def run_television(arguments):
    """Segmenting and embedding owe nothing to the members, so they are done once for all the homes."""
    corpus, acoustics = arguments.folder, Acoustics(arguments.folder)
    members = dict(islice(talkers(corpus / READERS).items(), 8))
    strangers = [all_speech(own) for own in subfolders(corpus / READERS) if own.name not in members]
    homes = []
    for names in homes_of(list(members), 4) + homes_of(list(members), 1)[::2]:
        with home_of(arguments, {name: members[name].enrolment for name in names}) as home:
            household = home.household()
        homes.append((Roster(household, None, "-"), LiveScene(household, slice(0, 1), 0, VoiceNumbers()), []))
    segmenter = embedding_segmenter(household.model, household.segmentation, 1, LIVE)
    for part in islice(programme(corpus, strangers, acoustics), round(120 * arguments.hours)):
        for segments in filter(None, segmenter.push(part[:, None])):
            for roster, scene, answers in homes:
                answers += scene.answers(segments, roster)
    for size in (1, 4):
        own = [answers for roster, _, answers in homes if len(roster.household.names) == size]
        false, hours = [[round(a.start / 60) for a in each if a.speaker] for each in own], len(own) * arguments.hours
        daily = 24 * sum(map(len, false)) / hours
        print(f"homes of {size}: {daily:.1f} false names a day over {hours:g} home-hours, at minutes {false}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    actions = {"casts": run_casts, "talks": run_talks, "television": run_television}
    parser.add_argument("action", choices=actions)
    parser.add_argument("folder", type=Path, help="a corpus as in docs/benchmarks.md or, for talks, a built set")
    parser.add_argument("--preset")
    parser.add_argument("--model")
    parser.add_argument("--live", action="store_true", help="as `listen` hears it")
    parser.add_argument("--hours", type=float, default=1, help="of television")
    arguments = parser.parse_args()
    actions[arguments.action](arguments)


if __name__ == "__main__":
    main()
