"""Who spoke when in made-up conversations and a real meeting, and false names from an hour of television."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scenes import across_room, chapters, parser, readers, recordings

from arasid import Home
from arasid.arrays import RATE, pick, seeded
from arasid.audio.files import encode_audio, read_audio
from arasid.rooms.noise import excerpt
from arasid.study.labels import read_labels

STEP = RATE // 100
MEETING_GUEST, MEETING_ENROLMENT_S = "MEE007", 20


def shares(home, audio, talking, scored, scratch):
    """Frames of speech named rightly, wrongly and not at all; members' first, then guests'. `talking` is by name."""
    (scratch / "talk.wav").write_bytes(encode_audio(audio))
    said = np.full(len(scored), "", object)
    for answer in home.identify(scratch / "talk.wav"):
        said[round(100 * answer.start) : round(100 * answer.end)] = answer.speaker or ""
    right = np.any([mask & (said == name) for name, mask in talking.items()], axis=0)
    members = np.any([mask for name, mask in talking.items() if name in home.list()], axis=0) & scored
    guests = np.any(list(talking.values()), axis=0) & scored & ~members
    return np.array(
        [[(m & right).sum(), (m & ~right & (said != "")).sum(), (m & (said == "")).sum()] for m in (members, guests)]
    )


def show(what, counts):
    parts = {"all speech": counts.sum(axis=0), "members": counts[0], "guest": counts[1]}
    rows = (f"{name} {' / '.join(f'{100 * n / row.sum():.1f}' for n in row)}" for name, row in parts.items())
    print(f"{what}: right / wrong / not named (%): {'; '.join(rows)}; {counts.sum() / 100:.0f} s", flush=True)


def conversation(people, responses, noise, rng):
    """Turns of 2-8 s from another day, each talker at a place of their own, with pauses of up to 0.8 s."""
    left = {folder.name: np.concatenate(chapters(folder)[1:] or chapters(folder))[: 45 * RATE] for folder in people}
    left, turns, position = {name: voice / voice.std() for name, voice in left.items()}, [], 0
    while len(able := [name for name in left if len(left[name]) >= 2 * RATE]) > 1:
        name = rng.choice([name for name in able if not turns or name != turns[-1][0]])
        part, left[name] = np.split(left[name], [round(rng.uniform(2, 8) * RATE)])
        turns.append((name, position, part))
        position += len(part) + round(rng.uniform(0, 0.8) * RATE)
    audio, talking = np.zeros(position, np.float32), {}
    for number, name in enumerate(left):
        dry, talking[name] = np.zeros(position, np.float32), np.zeros(position // STEP, bool)
        for _, start, part in (turn for turn in turns if turn[0] == name):
            dry[start : start + len(part)], talking[name][start // STEP : (start + len(part)) // STEP] = part, True
        wet = across_room(dry, responses[number % len(responses)], noise, rng, np.inf)
        audio += wet * dry.std() / wet.std()
    return across_room(audio, np.ones(1), noise, rng), talking


def meeting(corpus, scratch):
    """Each member enrols from their first 20 s of speaking alone, which is then left out of the scoring."""
    audio = read_audio(corpus / "ami/ES2002a.opus")
    talking, scored, home = {}, np.ones(len(audio) // STEP, bool), Home(scratch / "meeting")
    for start, end, name in read_labels(corpus / "ami/ES2002a.rttm"):
        talking.setdefault(name, np.zeros(len(scored), bool))[round(100 * start) : round(100 * end)] = True
    for name in talking.keys() - {MEETING_GUEST}:
        frames = np.flatnonzero(talking[name] & (np.sum(list(talking.values()), axis=0) == 1))[
            : 100 * MEETING_ENROLMENT_S
        ]
        home.enroll(name, audio[: len(scored) * STEP].reshape(-1, STEP)[frames].ravel())
        scored[frames] = False
    show("AMI ES2002a", shares(home, audio, talking, scored, scratch))


def television(corpus, strangers, responses, noises, rng):
    """An hour in half-minutes: forty minutes of strangers, ten of music and ten of appliances."""
    music = [
        read_audio(p)
        for p in (corpus / "noise/train").glob("*")
        if p.name.startswith(("hungarian", "karissa", "kevin"))
    ]
    for number in range(120):
        pool = music if number % 6 == 4 else noises if number % 6 == 5 else chapters(pick(rng, strangers))
        part = excerpt(pick(rng, pool), rng, 30 * RATE)
        yield (32767 * across_room(part, responses[0], noises[0], rng)).astype("<i2").tobytes()


def main():
    options = parser(__doc__)
    options.add_argument("--homes", type=int, default=5)
    arguments = options.parse_args()
    corpus = arguments.corpus
    (several, single), noises = readers(corpus), recordings(corpus / "noise/test")
    rooms = [recordings(folder) for folder in sorted((corpus / "rooms/far").iterdir())]
    with tempfile.TemporaryDirectory() as folder:
        scratch, total = Path(folder), 0
        for number in range(arguments.homes):
            rng, home, members = (
                seeded("home", number),
                Home(scratch / str(number)),
                several[4 * number : 4 * number + 4],
            )
            for member in members:
                home.enroll(member.name, chapters(member)[0][: 60 * RATE])
            room = rooms[2 * number % len(rooms)]
            audio, talking = conversation([*members, single[number]], room, noises[number], rng)
            total += (counts := shares(home, audio, talking, np.ones(len(audio) // STEP, bool), scratch))
            show(f"conversation {number}", counts)
            hour = b"".join(television(corpus, [r for r in several + single if r not in members], room, noises, rng))
            command = [Path(sys.executable).with_name("arasid"), "listen", "-", "--json", "--home", home.path]
            events = map(
                json.loads, subprocess.run(command, input=hour, stdout=subprocess.PIPE, check=True).stdout.splitlines()
            )
            print(
                f"television {number}: {sum(bool(event['speaker']) for event in events)} false names in an hour",
                flush=True,
            )
        show("all conversations", total)
        meeting(corpus, scratch)


if __name__ == "__main__":
    main()
