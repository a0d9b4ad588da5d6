"""Times enrolment, scoring, start-up and live listening. Each time is also given as a ratio to a peer timed in the
same run: this processor's float32 matrix product, as the number of 1000 x 1000 products that would take as long."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scenes import chapters, parser, readers

from arasid import Home
from arasid.arrays import RATE
from arasid.audio.files import encode_audio

ARASID = Path(sys.executable).with_name("arasid")


def processor_time():
    """Ours and our finished children's. Other programs on the machine hardly change it."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(work, repeats=2, clock=processor_time):
    """The best of a few runs, since other programs can only slow one down."""
    times = []
    for _ in range(repeats):
        began = clock()
        work()
        times.append(clock() - began)
    return min(times)


def listen(home, minute, minutes, *options):
    """Processor seconds, and peak megabytes after a tenth of the audio and at its end."""
    command = [ARASID, "listen", "-", "--home", home.path, "--json", *map(str, options)]
    process, peaks = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL), []
    for done in range(1, minutes + 1):
        process.stdin.write((minute * 32767).astype("<i2").tobytes())
        if done in (max(1, minutes // 10), minutes):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks.append(int(status.split("VmHWM:")[1].split()[0]) / 1024)
    process.stdin.close()
    _, _, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime, peaks


def main():
    options = parser(__doc__)
    options.add_argument("--hours", type=float, default=8, help="of piped audio, for the memory figure; 0 skips it")
    arguments = options.parse_args()
    voices = [np.concatenate(chapters(folder)) for folder in readers(arguments.corpus)[0][:7]]
    square = np.ones((1000, 1000), np.float32)
    peer = seconds(lambda: square @ square, 20)
    print(f"peer: one product takes {1000 * peer:.1f} ms ({2 / peer:.0f} GFLOP/s on one core)")

    def report(what, taken):
        print(f"{what}: {taken:.3f} s = {taken / peer:.1f} products", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        window, take = Path(scratch) / "window.wav", Path(scratch) / "take.wav"
        window.write_bytes(encode_audio(voices[0][-5 * RATE :]))
        for preset, length in (("paper", 120), ("builtin", 60)):
            home = Home(Path(scratch) / preset)
            for number, voice in enumerate(voices[1:4]):
                home.enroll(f"p{number}", voice[: 30 * RATE], preset=preset)
            take.write_bytes(encode_audio(voices[0][: length * RATE]))
            for what, command in (
                (f"enrol {length} s", ["enroll", "p", take, "--replace"]),
                ("answer a 5 s file", ["identify", window, "--whole"]),
            ):
                whole = [ARASID, *command, "--home", home.path]
                report(
                    f"{preset}: {what}, whole process",
                    seconds(
                        lambda c=whole: subprocess.run(c, check=True, capture_output=True), clock=time.perf_counter
                    ),
                )
            report(
                f"{preset}: a 5 s window against four people",
                seconds(lambda h=home: h.identify(window, whole=True), 20),
            )
        seven = np.column_stack([voice[: 60 * RATE] for voice in voices])
        used, _ = listen(home, seven, 2, "--channels", 7, "--per-channel")
        report(f"listen: 120 s of speech on seven channels ({100 * used / 120:.0f}% of one core)", used)
        if arguments.hours:
            used, peaks = listen(home, voices[0][: 60 * RATE], round(60 * arguments.hours))
            report(
                f"listen: {arguments.hours:g} hours piped (peak {peaks[0]:.0f} MB at a tenth, then {peaks[-1]:.0f})",
                used,
            )


main()
