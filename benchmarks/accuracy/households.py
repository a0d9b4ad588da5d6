"""LibriSpeech's readers, each with a microphone of their own, enrol from one chapter and are named in others.

error        a member's window scores highest for another member of a home of four, or has no score
eer          the equal error rate over all pairs of a window and a person
named_at_5   members named rightly, at the one threshold that names 5% of guests' windows
right, wrong, guest_named   the command's own decisions

All are percentages.
"""

import json
from contextlib import ExitStack

import numpy as np
from scipy.signal import butter, sosfilt

from benchmarks.common.conditions import COPIES, RATE, READERS, Acoustics, longest_first, save, sound_files, subfolders
from benchmarks.common.judging import Command, Naming, enrolled, homes_of, parsers, print_row, read_truth, write_figures
from benchmarks.common.timing import Stopwatch

TEST_SECONDS = 75  # of each reader, shared among their test chapters
DRAWN_HOMES, GUEST_SHARE = 2000, 0.05
GUEST_STRIDE = 5  # each real home hears one in this many of the others' windows


def phone_microphone(samples):
    """Passes 250 Hz to 6 kHz, with a presence peak."""

    def band(signal, order, edges_hz):
        return sosfilt(butter(order, edges_hz, "bandpass", output="sos", fs=RATE), signal)

    narrowed = band(samples, 2, (250, 6000))
    return narrowed + band(narrowed, 1, (2500, 4000))


def build(arguments):
    acoustics, truth = Acoustics(arguments.corpus), {}
    width = int(arguments.window_seconds * RATE)
    for reader in subfolders(arguments.corpus / READERS):
        tests = longest_first(map(sound_files, subfolders(reader)))
        if len(tests) > 1:  # the others can only be guests
            enrolment = tests.pop(0)[: int(arguments.enroll_seconds * RATE)]
            microphone = phone_microphone if arguments.phone else np.asarray
            save(arguments.set / f"enroll/{reader.name}.wav", microphone(enrolment))
        counts = [min(len(chapter), TEST_SECONDS * RATE // len(tests)) // width for chapter in tests]
        for dry in np.concatenate([c[: n * width] for c, n in zip(tests, counts, strict=True)]).reshape(-1, width):
            file = f"{len(truth):04}.wav"
            truth[file] = reader.name
            reverberant, peak = acoustics.reverberate(dry, room=len(truth) - 1), acoustics.random_peak()
            save(arguments.set / "close" / file, dry)
            for copy, noise in zip(COPIES[1:], acoustics.far_and_noisy(), strict=True):
                save(arguments.set / copy / file, noise(reverberant), peak)
    (arguments.set / "truth.json").write_text(json.dumps(truth))


def equal_error_rate(scores, targets):
    """Where misses and false alarms come closest, as the threshold passes each score in turn."""
    ascending = targets[np.argsort(scores, kind="stable")]
    misses, false_alarms = ascending.cumsum() / targets.sum(), 1 - (~ascending).cumsum() / (~targets).sum()
    nearest = np.abs(misses - false_alarms).argmin()
    return (misses[nearest] + false_alarms[nearest]) / 2


def ranking_figures(scores, targets):
    """The figures that need no decisions. Both arrays are shaped (windows, people)."""
    rng = np.random.default_rng(1)
    homes = np.array([rng.choice(scores.shape[1], 4, replace=False) for _ in range(DRAWN_HOMES)])
    at_home, own = scores[:, homes], targets[:, homes]  # (windows, homes, members)
    best, is_member = at_home.max(axis=2), own.any(axis=2)
    first = (at_home.argmax(axis=2) == own.argmax(axis=2)) & np.isfinite(best)
    passes = best > np.quantile(best[~is_member], 1 - GUEST_SHARE, method="higher")
    return {
        "error": 100 * np.mean(~first[is_member]),
        "eer": 100 * equal_error_rate(scores.ravel(), targets.ravel()),
        "named_at_5": 100 * np.mean((first & passes)[is_member]),
    }


def measure(folder, command, size):
    """One home of everybody gives the scores, and real homes of `size` the decisions."""
    truth, people, figures = read_truth(folder), enrolled(folder), {}
    targets = np.array([[talker == name for name in people] for talker in truth.values()])
    with ExitStack() as stack:
        with Stopwatch() as enrolling:
            home = stack.enter_context(command.home(folder, people))
        for copy in COPIES:
            answers = command.whole(home, [folder / copy / file for file in truth])
            scores = np.array([[answer["scores"].get(name, -np.inf) for name in people] for answer in answers])
            figures[copy] = ranking_figures(scores, targets)
    namings, spent, windows = {c: Naming() for c in COPIES}, {c: Stopwatch() for c in COPIES}, 0
    for number, members in enumerate(homes_of(people, size)):
        heard = {
            f: who for n, (f, who) in enumerate(truth.items()) if who in members or (n - number) % GUEST_STRIDE == 0
        }
        windows += len(heard)
        with command.home(folder, members) as home:
            for copy, naming in namings.items():
                with spent[copy]:
                    naming.add(members, heard.values(), command.whole(home, [folder / copy / f for f in heard]))
    for copy, row in figures.items():
        row |= namings[copy].figures()
        row |= {"window_ms": 1000 * spent[copy].seconds / windows, "enroll_s": enrolling.seconds / len(people)}
    return figures


def main():
    parser, building, running = parsers(__doc__)
    building.add_argument("--window-seconds", type=float, default=5)
    building.add_argument("--enroll-seconds", type=float, default=60)
    building.add_argument("--phone", action="store_true", help="enrol through another, coloured microphone")
    running.add_argument("--members", type=int, default=4, help="in each home whose decisions are counted (4)")
    arguments = parser.parse_args()
    if arguments.action == "build":
        build(arguments)
    else:
        figures = measure(arguments.set, Command.chosen_by(arguments), arguments.members)
        for copy, row in figures.items():
            print_row(copy, row)
        write_figures(arguments, figures)


if __name__ == "__main__":
    main()
