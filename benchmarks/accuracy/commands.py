"""What pooling a voice command with earlier ones gains for members, and what it gives a guest who speaks next.

The people of one home and their guests come from one corpus, and speak from one spot in one room, which is the hardest
case. None of them, nor the rooms or noises, are evaluation data. CORPORA holds an4/, arabic/, crema-d/ and
speechocean762/, as their makers lay them out."""

import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from arasid import Home
from arasid.audio.files import audio_files, read_audio
from arasid.frontend.quality import measure_quality, without_long_pauses
from arasid.service.wyoming.commands import MOST_POOLED, pooled_evidence
from arasid.systems.model import Scorer
from arasid.util.arrays import RATE, pick, seeded
from benchmarks.common.scenes import across_room, parser, recordings

PEOPLE, MEMBERS, HOMES, COMMANDS, SPOTS = 12, 4, 30, 6, 2
ENROLMENT = 15 * RATE
SPEAKER_OF = {
    "an4": lambda path: path.parent.name,
    "arabic": lambda path: path.name.split("_")[0],
    "crema-d": lambda path: path.name.split("_")[0],
    "speechocean762": lambda path: path.parent.name.removeprefix("SPEAKER"),
}


def people(corpus, folder, length):
    """Each one's enrolment, and commands of `length` samples from other files."""
    files, held_out = defaultdict(list), {path.name for path in corpus.glob("voices/*/*")}
    for path in audio_files(folder):
        files[SPEAKER_OF[folder.name](path)].append(path)
    for name in seeded(folder.name).permutation(sorted(set(files) - held_out)):
        takes = (read_audio(path) for path in seeded(name).permutation(files[name]))
        takes = (without_long_pauses(take, measure_quality(take).voiced) for take in takes)
        parts = [np.zeros(0, np.float32)] * 2
        for take in takes:
            part = int(len(parts[0]) >= ENROLMENT)
            parts[part] = np.concatenate([parts[part], take])
            if len(parts[1]) >= COMMANDS * length:
                yield parts[0], np.split(parts[1][: COMMANDS * length], COMMANDS)
                break


def embedded(model, corpus, folder, length):
    """Each person's speaker model, and their commands as heard from each spot."""
    rng, speakers, commands = seeded("spots", folder.name), [], []
    rooms, noises = audio_files(corpus / "rooms/train"), audio_files(corpus / "noise/train")
    spots = [(read_audio(pick(rng, rooms)), read_audio(pick(rng, noises))) for _ in range(SPOTS)]
    for _, (enrolment, said) in zip(range(PEOPLE), people(corpus, folder, length), strict=False):
        speakers.append(model.enroll([enrolment]))
        heard = ([model.embed(across_room(own, *spot, rng, 20)) for own in said] for spot in spots)
        commands.append([list(filter(None, own)) for own in heard])
    return speakers, commands


def trials(household, speakers, commands):
    """Yields the case, the home, the right member or None, a command, and those before it."""
    rng = seeded("homes")
    for _ in range(HOMES):
        members, spot = rng.permutation(len(speakers))[:MEMBERS].tolist(), rng.integers(SPOTS)
        home = replace(household, names=members, scorer=Scorer(household.model, [speakers[n] for n in members]))
        for person, own in enumerate(commands):
            for number, command in enumerate(own[spot]):
                before = (own[spot][number + 1 :] + own[spot][:number])[-MOST_POOLED:]
                if person in members:
                    yield "member after own", home, members.index(person), command, before
                else:
                    yield "guest after own", home, None, command, before
                    everyone = [said for member in members for said in commands[member][spot][:2]]
                    yield "guest after all members", home, None, command, everyone
                    likest = members[np.argmax(home.score(command).scores)]
                    yield "guest after likest member", home, None, command, commands[likest][spot][:MOST_POOLED]


def main():
    options = parser(__doc__)
    options.add_argument("corpora", type=Path)
    options.add_argument("--preset", default="builtin")
    options.add_argument("--model", help="as for `arasid enroll`")
    options.add_argument("--seconds", type=float, default=1.5, help="of each command")
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        anyone = np.concatenate(recordings(min((arguments.corpus / "LibriSpeech/train-clean-100").iterdir())))
        (home := Home(folder)).enroll("anyone", anyone[:ENROLMENT], preset=arguments.preset, model=arguments.model)
        household = home.household()
    print("percent named rightly (members) or at all (guests): alone -> pooled")
    for name in SPEAKER_OF:
        voices = embedded(household.model, arguments.corpus, arguments.corpora / name, round(arguments.seconds * RATE))
        counts = defaultdict(Counter)
        for case, home, right, command, before in trials(household, *voices):
            thresholds, own = home.thresholds(None), home.score(command)
            both = {"alone": own, "pooled": pooled_evidence(home, thresholds, own, command, before)}
            counts[case]["all"] += 1
            for way, evidence in both.items():
                named = thresholds.decide(evidence).member
                counts[case][way] += named is not None and right in (None, named)
        for case, count in sorted(counts.items()):
            alone, pooled = (100 * count[way] / count["all"] for way in ("alone", "pooled"))
            print(f"{name:15} {case:26} {alone:5.1f} -> {pooled:5.1f}  of {count['all']}", flush=True)


if __name__ == "__main__":
    main()
